#include "worker/runner/model/weights.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_join.h"
#include "common/base/random.h"
#include "common/base/status.h"
#include "common/spec/batch_sizes.h"
#include "worker/runner/model/io/tensor_file.h"
#include "worker/runner/model/streams.h"
#include "worker/runner/ops/kernels/host_loop.h"
#include "worker/runner/ops/tensors.h"

namespace temper::model {
namespace {

absl::Status CheckNames(const v1::DecoderShape& shape,
                        const StoredTensors& stored) {
  std::set<std::string> known = {shape.tensors().head().name()};
  for (const spec::WeightInfo& weight : spec::ListWeights(shape)) {
    known.insert(weight.name);
    const auto found = stored.find(weight.name);
    if (found == stored.end()) return BadInput(weight.name, " is missing");
    if (found->second.shape != weight.shape) {
      return BadInput(
          weight.name, " has shape ", absl::StrJoin(found->second.shape, " x "),
          "; config.json implies ", absl::StrJoin(weight.shape, " x "));
    }
  }
  for (const auto& [name, tensor] : stored) {
    // Some checkpoints keep a copy of a tied head.
    if (!known.contains(name)) {
      return BadInput(name, " is no part of the architecture in config.json");
    }
  }
  return absl::OkStatus();
}

absl::Status CheckTiedHead(const v1::TensorList& list,
                           const StoredTensors& stored) {
  const std::string& head_name = list.head().name();
  const std::string& embedding_name = list.before(0).name();
  const auto copy = stored.find(head_name);
  if (copy == stored.end()) return absl::OkStatus();
  if (copy->second.shape != stored.at(embedding_name).shape) {
    return BadInput(head_name,
                    " has another shape than the embedding that it is tied to");
  }
  ASSIGN_OR_RETURN(const at::Tensor head, ReadTensor(copy->second));
  ASSIGN_OR_RETURN(const at::Tensor embedding,
                   ReadTensor(stored.at(embedding_name)));
  if (head.equal(embedding)) return absl::OkStatus();
  return BadInput("tie_word_embeddings is set, but ", head_name,
                  " differs from the embedding; set it to false");
}

}  // namespace

absl::Status CheckTensors(const v1::DecoderShape& shape,
                          const StoredTensors& stored) {
  RETURN_IF_ERROR(CheckNames(shape, stored));
  return shape.tied_head() ? CheckTiedHead(shape.tensors(), stored)
                           : absl::OkStatus();
}

Weights::Weights(DecoderConfig config) : config_(std::move(config)) {
  for (spec::WeightInfo& info : spec::ListWeights(config_.shape)) {
    index_[info.name] = all_.size();
    all_.push_back({.info = std::move(info)});
  }
}

Weights Weights::From(
    DecoderConfig config, ops::Placement placement,
    const std::function<at::Tensor(const spec::WeightInfo&)>& make) {
  Weights weights(std::move(config));
  weights.Place(placement);
  for (Weight& weight : weights.all_) weight.value = make(weight.info);
  return weights;
}

Weights Weights::Random(DecoderConfig config, uint64_t seed, double spread) {
  uint32_t index = 0;
  return From(std::move(config), {}, [&](const spec::WeightInfo& info) {
    temper::Random random(seed, kWeightStream, index++);
    std::vector<float> values(info.size(), 1);
    if (info.module != "norms") {
      for (float& value : values) value = spread * random.Normal();
    }
    return ops::ToTensor(values).view(info.shape).clone();
  });
}

absl::Status Weights::Save(const Path& folder, at::ScalarType type) const {
  std::vector<TensorToWrite> tensors;
  tensors.reserve(all_.size());
  for (const Weight& weight : all_) {
    tensors.push_back({weight.info.name, weight.info.shape, type,
                       [&weight] { return weight.value; }});
  }
  return WriteTensors(folder / kWeightsFile, tensors);
}

void Weights::RoundToBf16() {
  if (head().scalar_type() == at::kBFloat16) return;
  for (const Weight& weight : all_) {
    weight.value.copy_(weight.value.to(at::kBFloat16));
  }
}

bool Weights::has_adapters() const {
  return std::ranges::any_of(
      all_, [](const Weight& weight) { return weight.adapter.has_value(); });
}

bool Weights::Trains(int layer) const {
  return std::ranges::any_of(all_, [&](const Weight& weight) {
    return weight.info.layer == layer &&
           (weight.adapter || weight.value.requires_grad());
  });
}

void Weights::Place(ops::Placement placement) {
  if (!spec::SuitsFlashAttention(config_.shape)) {
    placement.left_out.set(ops::kFastAttention);
  }
  if (!placement.Uses(ops::kFastAttention)) placement.micro_batch_tokens = 0;
  placement_ = placement;
}

int64_t Weights::tree_budget() const {
  return spec::TreeBudget(config_.shape) >> placement_.halvings;
}

int64_t Weights::scoring_budget() const {
  return placement_.Uses(ops::kFastAttention) && !mixer
             ? spec::kFlashScoringTokens >> placement_.halvings
             : tree_budget();
}

int64_t Weights::training_budget() const {
  const int64_t planned = placement_.micro_batch_tokens;
  if (planned == 0) return tree_budget() * placement_.ops().tree_scale();
  // The plan may be for far more tokens than a step has, and halving that would
  // change nothing.
  return placement_.halvings == 0
             ? planned
             : std::min(planned >> placement_.halvings, 2 * tree_budget());
}

int64_t Weights::most_tokens_kept() const {
  return placement_.micro_batch_tokens > 0 ? training_budget()
                                           : 2 * training_budget();
}

const Weight* Weights::Find(std::string_view name) const {
  const auto found = index_.find(name);
  return found == index_.end() ? nullptr : &all_[found->second];
}

void AddAdapters(const v1::Recipe& recipe, uint64_t seed, Weights& weights) {
  std::vector<Weight*> adapted;
  for (Weight& weight : weights.all()) {
    if (spec::IsTrained(recipe, weights.config().shape, weight.info)) {
      adapted.push_back(&weight);
    }
  }
  // A large model's adapters take a second to draw on one thread.
  ops::ParallelFor(std::ssize(adapted), [&](int64_t id) {
    adapted[id]->adapter = Adapter::For(adapted[id]->value, recipe, seed, id);
  });
}

}  // namespace temper::model
