#include "worker/runner/experiments/ablation/network.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "ATen/ops/embedding.h"
#include "ATen/ops/gelu.h"
#include "ATen/ops/scaled_dot_product_attention.h"
#include "absl/strings/str_cat.h"

namespace temper::experiments::ablation {
namespace {

using at::Tensor;

constexpr int64_t kBytes = 256;
constexpr int64_t kRoutedOneIn = 8;
constexpr int kLatentPasses = 4;
constexpr int64_t kMemorySlots = 128;
constexpr int64_t kSlotsRead = 8;
constexpr double kEmbeddingSpread = 0.1;

std::string BlockName(int layer) { return absl::StrCat("block.", layer); }

}  // namespace

double Architecture::FlopsPerToken(double routed_share) const {
  const double w = width();
  // On average, a routed token attends to half of the routed tokens.
  const auto block = [&](double share) {
    return share * (12 * w * w + share * context * w);
  };
  double products = kBytes * w + (latent ? kLatentPasses * block(1) : 0) +
                    (memory ? (2 * kMemorySlots + 1) * w : 0);
  for (int layer = 0; layer < layers; ++layer) {
    products += Routes(layer) ? w + block(routed_share) : block(1);
  }
  return 2 * products;
}

void Network::AddBlock(const std::string& name) {
  const int64_t width = architecture_.width();
  tensors_.AddNorm(name + ".attention_norm", width);
  tensors_.AddLinear(name + ".qkv", 3 * width, width);
  tensors_.AddLinear(name + ".out", width, width);
  tensors_.AddNorm(name + ".mlp_norm", width);
  tensors_.AddLinear(name + ".up", 4 * width, width);
  tensors_.AddLinear(name + ".down", width, 4 * width);
}

void Network::Initialize() {
  const int64_t width = architecture_.width();
  tensors_.AddNormal("bytes", {kBytes, width}, kEmbeddingSpread);
  tensors_.AddNormal("positions", {architecture_.context, width},
                     kEmbeddingSpread);
  if (architecture_.memory) {
    tensors_.AddNormal("memory.keys", {kMemorySlots, width}, 1);
    tensors_.AddNormal("memory.values", {kMemorySlots, width},
                       kEmbeddingSpread);
    tensors_.AddLinear("memory.gate", 1, width);
  }
  for (int layer = 0; layer < architecture_.layers; ++layer) {
    if (architecture_.Routes(layer)) {
      tensors_.AddLinear(BlockName(layer) + ".router", 1, width);
    }
    AddBlock(BlockName(layer));
  }
  if (architecture_.latent) AddBlock("latent");
  tensors_.AddNorm("norm", width);
  tensors_.AddLinear("head", kBytes, width);
}

// A block's residual update to x. [rows, length, hidden size]
Tensor Network::Change(const std::string& block, const Tensor& x) const {
  const std::vector<Tensor> qkv =
      tensors_
          .Apply(block + ".qkv",
                 tensors_.Normalize(block + ".attention_norm", x))
          .view({x.size(0), x.size(1), 3, architecture_.heads, -1})
          .permute({2, 0, 3, 1, 4})
          .unbind();
  const Tensor seen = at::scaled_dot_product_attention(
      qkv[0], qkv[1], qkv[2], {}, 0, /*is_causal=*/true);
  const Tensor change =
      tensors_.Apply(block + ".out", seen.transpose(1, 2).flatten(2));
  const Tensor wide = tensors_.Apply(
      block + ".up", tensors_.Normalize(block + ".mlp_norm", x.add(change)));
  return change.add(tensors_.Apply(block + ".down", at::gelu(wide)));
}

Tensor Network::Routed(const std::string& block, const Tensor& x,
                       Routing routing) {
  const Tensor scores =
      tensors_.Apply(block + ".router", x).squeeze(2);  // [rows, length]
  Tensor gates = scores.sigmoid();
  Tensor chosen;  // Positions, in order. [rows, most routed in a row]
  if (routing == Routing::kTop) {
    chosen = std::get<0>(
        std::get<1>(
            scores.topk(std::max<int64_t>(x.size(1) / kRoutedOneIn, 1), 1))
            .sort(1));
  } else {
    if (routing == Routing::kCalibrate) {
      tensors_.Add(block + ".threshold",
                   scores.quantile(1 - 1.0 / kRoutedOneIn).view({1}));
    }
    const Tensor passes =
        scores.gt(tensors_[block + ".threshold"]).to(at::kFloat);
    met_ += passes.numel();
    passed_ += passes.sum().item<double>();
    // Rows with fewer routed tokens are padded with other tokens. These come
    // last, so causal attention hides them from the routed ones.
    chosen =
        passes.argsort(/*stable=*/true, 1, /*descending=*/true)
            .slice(1, 0,
                   std::max<int64_t>(passes.sum(1).max().item<int64_t>(), 1));
    gates = gates.mul(passes);
  }
  const Tensor cells = chosen.unsqueeze(2).expand({-1, -1, x.size(2)});
  return x.scatter_add(1, cells,
                       Change(block, x.gather(1, cells))
                           .mul(gates.gather(1, chosen).unsqueeze(2)));
}

Tensor Network::Recall(const Tensor& x) const {
  const Tensor scores = x.matmul(tensors_["memory.keys"].t());
  const auto [best, slots] = scores.topk(kSlotsRead, 2);
  const Tensor shares =
      scores.new_zeros(scores.sizes()).scatter(2, slots, best.softmax(2));
  return shares.matmul(tensors_["memory.values"])
      .mul(tensors_.Apply("memory.gate", x).sigmoid());
}

Tensor Network::Logits(const Tensor& bytes, Routing routing) {
  Tensor x = at::embedding(tensors_["bytes"], bytes)
                 .add(tensors_["positions"].slice(0, 0, bytes.size(1)));
  if (architecture_.memory) x = x.add(Recall(x));
  for (int layer = 0; layer < architecture_.layers; ++layer) {
    x = architecture_.Routes(layer) ? Routed(BlockName(layer), x, routing)
                                    : x.add(Change(BlockName(layer), x));
  }
  for (int pass = 0; architecture_.latent && pass < kLatentPasses; ++pass) {
    x = x.add(Change("latent", x));
  }
  return tensors_.Apply("head", tensors_.Normalize("norm", x));
}

}  // namespace temper::experiments::ablation
