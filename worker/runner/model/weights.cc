#include "worker/runner/model/weights.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_join.h"
#include "common/base/random.h"
#include "common/base/status.h"
#include "worker/runner/model/io/tensor_file.h"
#include "worker/runner/model/streams.h"
#include "worker/runner/ops/tensors.h"

namespace temper::model {
namespace {

absl::Status CheckNames(const v1::DecoderShape& shape,
                        const StoredTensors& stored) {
  std::set<std::string> known = {spec::TensorsOf(shape).head().name()};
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
  return shape.tied_head() ? CheckTiedHead(spec::TensorsOf(shape), stored)
                           : absl::OkStatus();
}

Weights::Weights(DecoderConfig config) : config_(std::move(config)) {
  for (spec::WeightInfo& info : spec::ListWeights(config_.shape)) {
    index_[info.name] = all_.size();
    all_.push_back({.info = std::move(info)});
  }
}

absl::StatusOr<Weights> Weights::Load(const Path& folder,
                                      ops::Placement placement,
                                      const ProgressFn& progress) {
  ASSIGN_OR_RETURN(DecoderConfig config, ReadDecoderConfig(folder));
  ASSIGN_OR_RETURN(const StoredTensors stored, IndexWeights(folder));
  Weights weights(std::move(config));
  weights.placement_ = placement;
  RETURN_IF_ERROR(
      Annotate(CheckTensors(weights.config_.shape, stored), folder.string()));
  int64_t done = 0;
  for (Weight& weight : weights.all_) {
    ASSIGN_OR_RETURN(const at::Tensor tensor,
                     ReadTensor(stored.at(weight.info.name)));
    weight.value = tensor.to(placement.device, placement.type);
    progress({"load", ++done, std::ssize(weights.all_)});
  }
  return weights;
}

Weights Weights::From(
    DecoderConfig config, ops::Placement placement,
    const std::function<at::Tensor(const spec::WeightInfo&)>& make) {
  Weights weights(std::move(config));
  weights.placement_ = placement;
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

const Weight* Weights::Find(std::string_view name) const {
  const auto found = index_.find(name);
  return found == index_.end() ? nullptr : &all_[found->second];
}

}  // namespace temper::model
