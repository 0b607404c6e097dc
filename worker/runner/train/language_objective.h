// Trains a tuning of a decoder on the losses that its recipe asks for.
#pragma once

#include <memory>
#include <vector>

#include "worker/runner/train/loss/loss.h"
#include "worker/runner/train/objective.h"

namespace temper::train {

class LanguageObjective final : public Objective {
 public:
  // The errors are those of loading the base model and the losses' text.
  static absl::StatusOr<LanguageObjective> Make(
      model::ModelCache& models, const ops::Placement& placement,
      const LanguageData& data, const v1::Recipe& recipe, uint64_t seed,
      const ProgressFn& progress = IgnoreProgress);

  const ops::Placement& placement() const override {
    return weights_.placement();
  }
  std::vector<model::Parameter> Parameters() override;
  std::vector<MicroBatch> Batch(int step, int ranks) override;
  int64_t BatchTokens() const override { return batch_tokens_; }
  // A model folder or, under LoRA, only the adapter.
  absl::Status Save(const Path& folder) const override;

  // As trained so far. They may be scored between steps.
  const model::Weights& weights() const { return weights_; }

 private:
  explicit LanguageObjective(model::Weights weights)
      : weights_(std::move(weights)) {}

  model::Weights weights_;
  std::vector<Loss> losses_;
  Path model_folder_;
  bool rounded_ = false;
  uint64_t seed_ = 0;
  int64_t batch_tokens_ = 0;
};

}  // namespace temper::train
