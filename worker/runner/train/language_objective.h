// Next-token loss of a decoder on rows of text.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "common/base/progress.h"
#include "temper/v1/recipe.pb.h"
#include "worker/runner/model/prefix_tree.h"
#include "worker/runner/model/weights.h"
#include "worker/runner/text/rows.h"
#include "worker/runner/train/kl_anchor.h"
#include "worker/runner/train/objective.h"

namespace temper::train {

// Rows for a share of each batch.
struct RowPool {
  double share = 1;
  std::vector<text::Sequence> rows;  // Drawn with replacement.
  // If set, replaces `rows`: gives the sequences of the row at index `place`,
  // which counts on across the run's batches.
  std::function<std::vector<text::Sequence>(int64_t place)> at;
};

// A pool for each of the recipe's formats. INVALID_ARGUMENT if a row is longer
// than the model allows.
absl::StatusOr<std::vector<RowPool>> EncodeRows(
    const Path& model_folder, const std::vector<text::Row>& rows,
    const v1::Recipe& recipe, const text::ChatOptions& chat = {});

// The sequences of the `size` rows of the global batch of `step`.
std::vector<text::Sequence> DrawBatch(const std::vector<RowPool>& pools,
                                      int size, uint64_t seed, int step);

struct LanguageData {
  std::vector<RowPool> pools;
  std::vector<text::Sequence> kl_transcripts;  // For a recipe with `kl`.
};

// The loss is the mean over every target token of the global batch, plus the
// recipe's KL term.
class LanguageObjective final : public Objective {
 public:
  // Marks what trains, and adds adapters. `model_folder` has the files that
  // Save puts beside the weights.
  LanguageObjective(model::Weights weights, Path model_folder,
                    LanguageData data, v1::Recipe recipe, uint64_t seed,
                    const ProgressFn& progress = IgnoreProgress);

  const ops::Placement& placement() const override {
    return weights_.placement();
  }
  std::vector<model::Parameter> Parameters() override { return parameters_; }
  std::vector<MicroBatch> Batch(int step, int ranks) override;
  int64_t BatchTokens() const override { return batch_tokens_; }
  // A model folder or, under LoRA, only the adapter.
  absl::Status Save(const Path& folder) const override;

  const model::Weights& weights() const { return weights_; }

 private:
  model::Weights weights_;
  std::optional<KlAnchor> anchor_;
  Path model_folder_;
  std::vector<RowPool> pools_;
  v1::Recipe recipe_;
  uint64_t seed_;
  int64_t batch_tokens_ = 0;
  std::vector<model::Parameter> parameters_;
};

}  // namespace temper::train
