#include "worker/runner/model/base_weights.h"

#include "common/base/status.h"
#include "worker/runner/model/io/tensor_loader.h"

namespace temper::model {

BaseWeights::BaseWeights(Path folder, ProgressFn progress, bool room_for_both)
    : folder_(std::move(folder)),
      progress_(std::move(progress)),
      room_for_both_(room_for_both) {}

absl::Status BaseWeights::Open() {
  if (config_) return absl::OkStatus();
  ASSIGN_OR_RETURN(DecoderConfig config, ReadDecoderConfig(folder_));
  ASSIGN_OR_RETURN(stored_, IndexWeights(folder_));
  RETURN_IF_ERROR(
      Annotate(CheckTensors(config.shape, stored_), folder_.string()));
  config_ = std::move(config);
  return absl::OkStatus();
}

absl::StatusOr<BaseWeights::ByName> BaseWeights::Read(
    const std::vector<std::string>& names, const ops::Placement& placement,
    const ProgressFn& progress) {
  std::vector<StoredTensor> stored;
  stored.reserve(names.size());
  for (const std::string& name : names) stored.push_back(stored_.at(name));
  ASSIGN_OR_RETURN(const auto loaded, LoadTensors(stored, placement, progress));
  ByName values;
  for (size_t i = 0; i < names.size(); ++i) {
    const auto& [value, checksum] = loaded[i];
    if (checksums_.try_emplace(names[i], checksum).first->second != checksum) {
      return absl::DataLossError(stored[i].file.string() +
                                 " was damaged or changed during the run");
    }
    values[names[i]] = value;
  }
  return values;
}

absl::StatusOr<Weights> BaseWeights::Get(const ops::Placement& placement) {
  RETURN_IF_ERROR(Open());
  std::vector<std::string> lacking;
  for (const spec::WeightInfo& info : spec::ListWeights(config_->shape)) {
    if (!held_.contains(info.name)) lacking.push_back(info.name);
  }
  ASSIGN_OR_RETURN(ByName read, Read(lacking, placement, progress_));
  held_.merge(read);
  return Weights::From(*config_, placement, [&](const spec::WeightInfo& info) {
    return held_.at(info.name);
  });
}

absl::StatusOr<Weights> BaseWeights::Take(const ops::Placement& placement,
                                          const Selection& changes) {
  ASSIGN_OR_RETURN(Weights weights, Get(placement));
  for (const Weight& weight : weights.all()) {
    if (!changes(config_->shape, weight.info)) continue;
    held_.erase(weight.info.name);
    taken_.insert(weight.info.name);
  }
  return weights;
}

absl::StatusOr<Weights> BaseWeights::LoadTuned(
    const Path& folder, const ops::Placement& placement) {
  if (folder == folder_) return Get(placement);
  BaseWeights tuned(folder, progress_);
  if (taken_.empty()) held_.clear();
  tuned.held_ = held_;
  for (const std::string& name : taken_) {
    tuned.held_.erase(name);
    if (!room_for_both_) held_.erase(name);
  }
  return tuned.Get(placement);
}

absl::StatusOr<at::Tensor> BaseWeights::Original(
    const std::string& name, const ops::Placement& placement) {
  if (held_.contains(name)) return held_.at(name);
  RETURN_IF_ERROR(Open());
  ASSIGN_OR_RETURN(const ByName read, Read({name}, placement, IgnoreProgress));
  if (room_for_both_ && taken_.contains(name)) held_.insert(*read.begin());
  return read.at(name);
}

}  // namespace temper::model
