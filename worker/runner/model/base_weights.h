// A model folder's tensors, read once and shared by all the stages of a run.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "worker/runner/model/weights.h"

namespace temper::model {

// Reads nothing until it is asked to. Every call must name the same device and
// type. INVALID_ARGUMENT if a folder fails CheckTensors, and DATA_LOSS if a
// tensor that is read again differs from the first time. Not thread-safe.
class BaseWeights {
 public:
  using Selection =
      std::function<bool(const v1::DecoderShape&, const spec::WeightInfo&)>;

  // With `room_for_both`, the memory that trained some tensors can afterwards
  // hold their tuned and their base values together.
  explicit BaseWeights(Path folder, ProgressFn progress = IgnoreProgress,
                       bool room_for_both = false);

  // The caller must not change the tensors.
  absl::StatusOr<Weights> Get(const ops::Placement& placement);

  // The same, but the caller may change those that `changes` selects. They are
  // read again if they are needed again.
  absl::StatusOr<Weights> Take(const ops::Placement& placement,
                               const Selection& changes);

  // The whole model in `folder`. After Take, that must be what became of those
  // weights, and the tensors that were not taken are shared. Otherwise the base
  // model's are freed first.
  absl::StatusOr<Weights> LoadTuned(const Path& folder,
                                    const ops::Placement& placement);

  // One of the base model's tensors. If it has to be read, it is kept only if
  // there is room.
  absl::StatusOr<at::Tensor> Original(const std::string& name,
                                      const ops::Placement& placement);

  // Frees all its tensors, as before another program needs the memory.
  void Release() { held_.clear(); }

 private:
  using ByName = std::map<std::string, at::Tensor>;

  absl::Status Open();
  absl::StatusOr<ByName> Read(const std::vector<std::string>& names,
                              const ops::Placement& placement,
                              const ProgressFn& progress);

  Path folder_;
  ProgressFn progress_;
  bool room_for_both_;
  std::optional<DecoderConfig> config_;
  StoredTensors stored_;
  ByName held_;
  std::set<std::string> taken_;
  std::map<std::string, uint32_t> checksums_;
};

// For a model that is needed once.
inline absl::StatusOr<Weights> LoadWeights(
    const Path& folder, const ops::Placement& placement = {}) {
  return BaseWeights(folder).Get(placement);
}

}  // namespace temper::model
