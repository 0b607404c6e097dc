#include "worker/runner/experiments/linearize/gated_layers.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "ATen/ops/ones.h"
#include "ATen/ops/silu.h"
#include "ATen/ops/softplus.h"
#include "absl/strings/str_cat.h"
#include "common/base/random.h"
#include "worker/runner/model/delta_rule.h"
#include "worker/runner/model/named_tensors.h"
#include "worker/runner/model/weights.h"
#include "worker/runner/ops/tensors.h"

namespace temper::experiments::linearize {
namespace {

using at::Tensor;

std::string Prefix(int layer) {
  return absl::StrCat("model.layers.", layer, ".linear_attn.");
}

// The paths from a tree's roots to its leaves, padded at their ends to one
// length.
struct Sequences {
  explicit Sequences(const std::vector<int64_t>& parents)
      : cell_of(parents.size(), -1) {
    std::vector<int64_t> depths(parents.size());
    for (size_t i = 0; i < parents.size(); ++i) {
      depths[i] = parents[i] < 0 ? 0 : depths[parents[i]] + 1;
    }
    length = std::ranges::max(depths) + 1;
    // Children come after their parents, so from the end, a node that is on no
    // path yet is a leaf.
    for (int64_t leaf = std::ssize(parents) - 1; leaf >= 0; --leaf) {
      if (cell_of[leaf] >= 0) continue;
      const int64_t first = nodes.size();
      nodes.resize(first + length);
      for (int64_t node = leaf; node >= 0; node = parents[node]) {
        nodes[cell_of[node] = first + depths[node]] = node;
      }
    }
  }

  int64_t length = 0;
  std::vector<int64_t> nodes;    // [paths x length]
  std::vector<int64_t> cell_of;  // By node: one of its indices in `nodes`.
};

}  // namespace

void AddGatedLayer(const model::Weights& teacher, int layer,
                   model::NamedTensors& tensors) {
  const v1::DecoderShape& shape = teacher.config().shape;
  const int64_t heads = shape.heads();
  const std::string own = Prefix(layer);
  for (const std::string name : {"q_proj", "k_proj", "v_proj", "o_proj"}) {
    const std::string theirs =
        absl::StrCat("model.layers.", layer, ".self_attn.", name);
    const Tensor& weight = teacher.Find(theirs + ".weight")->value;
    const model::Weight* bias = teacher.Find(theirs + ".bias");
    // Each head gets its own copy of the keys and values that its group shares.
    const auto expanded = [&](const Tensor& rows) {
      if (name == "o_proj") return rows;
      const Tensor groups = rows.unflatten(0, {-1, shape.head_width()});
      return groups.repeat_interleave(heads / groups.size(0), 0).flatten(0, 1);
    };
    tensors.Add(own + name + ".weight", expanded(weight),
                /*is_projection=*/true);
    tensors.Add(own + name + ".bias",
                expanded(bias != nullptr ? bias->value
                                         : weight.new_zeros({weight.size(0)})));
  }
  const double spread = 1 / std::sqrt(3.0 * shape.width());
  tensors.AddNormal(own + "g_proj", {heads * shape.head_width(), shape.width()},
                    spread, /*is_projection=*/true);
  for (const char* name : {"a_proj", "b_proj"}) {
    tensors.AddNormal(own + name, {heads, shape.width()}, spread);
  }
  tensors.Add(own + "A_log",
              tensors.Draw(own + "A_log", {heads}, [](Random& random) {
                return std::log(16 * (1 - random.Uniform()));
              }));
  tensors.Add(
      own + "dt_bias",
      tensors.Draw(own + "dt_bias", {heads}, [](Random& random) {
        return std::log(std::expm1(0.001 * std::pow(100, random.Uniform())));
      }));
  tensors.Add(own + "o_norm", at::ones({shape.head_width()}));
}

bool HasGatedLayer(const model::NamedTensors& tensors, int layer) {
  return tensors.contains(Prefix(layer) + "o_norm");
}

Tensor GatedLayer(const model::NamedTensors& tensors, int layer,
                  const Tensor& x, const std::vector<int64_t>& parents) {
  const std::string own = Prefix(layer);
  const int64_t heads = tensors[own + "A_log"].size(0);
  const Sequences paths(parents);
  const Tensor nodes = ops::ToTensor(paths.nodes, x.device());
  const Tensor wide = x.to(at::kFloat);
  const auto by_head = [&](const Tensor& y) {
    return y.view({y.size(0), heads, -1});
  };
  const auto project = [&](const char* name) {
    return by_head(tensors.Apply(own + name, wide));
  };
  // [nodes, heads, n] to [paths x heads, length, n]
  const auto along = [&](const Tensor& y) {
    return y.index_select(0, nodes)
        .unflatten(0, {-1, paths.length})
        .transpose(1, 2)
        .flatten(0, 1);
  };
  const Tensor queries = project("q_proj");
  const Tensor rates = at::softplus(
      tensors.Multiply(own + "a_proj", wide).add(tensors[own + "dt_bias"]));
  const Tensor read =
      model::DeltaRule(
          {.keys = along(model::L2Normalize(project("k_proj"))),
           .values = along(project("v_proj")),
           .beta =
               along(by_head(tensors.Multiply(own + "b_proj", wide).sigmoid()))
                   .squeeze(2),
           .log_alpha =
               along(by_head(rates.mul(tensors[own + "A_log"].exp().neg())))
                   .squeeze(2),
           .queries = along(
               model::L2Normalize(queries).div(std::sqrt(queries.size(2))))})
          .outputs.unflatten(0, {-1, heads})
          .transpose(1, 2)
          .flatten(0, 1)
          .index_select(0, ops::ToTensor(paths.cell_of, x.device()));
  const Tensor normed = read.mul(read.square().mean(-1, true).add(1e-5).rsqrt())
                            .mul(tensors[own + "o_norm"]);
  return tensors
      .Apply(own + "o_proj", normed.flatten(1).mul(at::silu(
                                 tensors.Multiply(own + "g_proj", wide))))
      .to(x.scalar_type());
}

model::Weights Hybrid(const model::Weights& teacher,
                      const model::NamedTensors& tensors,
                      model::Adapters adapters) {
  const auto mixer = [&tensors](int layer, const Tensor& x,
                                const std::vector<int64_t>& parents,
                                const std::function<Tensor()>& attention) {
    return HasGatedLayer(tensors, layer)
               ? GatedLayer(tensors, layer, x, parents)
               : attention();
  };
  return teacher.With({.adapters = std::move(adapters), .mixer = mixer});
}

}  // namespace temper::experiments::linearize
