// Next-token loss of a decoder on rows of text.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "common/progress.h"
#include "temper/v1/recipe.pb.h"
#include "worker/model/prefix_tree.h"
#include "worker/model/weights.h"
#include "worker/text/rows.h"
#include "worker/train/anchor.h"
#include "worker/train/objective.h"

namespace temper {

// Rows for a share of each batch.
struct RowPool {
  double share = 1;
  std::vector<Sequence> rows;  // Drawn with replacement.
  // Or else the row for a place in the run, which counts through its batches.
  std::function<Sequence(int64_t place)> at;
};

// A pool for each of the recipe's formats. INVALID_ARGUMENT if a row is longer
// than the model allows.
absl::StatusOr<std::vector<RowPool>> EncodeRows(const Path& model_folder,
                                                const std::vector<Row>& rows,
                                                const v1::Recipe& recipe);

// The rows of the global batch of `step`.
std::vector<Sequence> DrawBatch(const std::vector<RowPool>& pools, int size,
                                uint64_t seed, int step);

struct LanguageData {
  std::vector<RowPool> pools;
  std::vector<Sequence> kl_transcripts;  // For a recipe with `kl`.
};

// The loss is the mean over every target token of the global batch, plus the
// recipe's KL term.
class LanguageObjective final : public Objective {
 public:
  // Marks what trains, and adds adapters. `model_folder` has the files that
  // Save puts beside the weights.
  LanguageObjective(Weights weights, Path model_folder, LanguageData data,
                    v1::Recipe recipe, uint64_t seed,
                    const ProgressFn& progress = IgnoreProgress);

  const Placement& placement() const override { return weights_.placement(); }
  std::vector<Parameter> Parameters() override { return parameters_; }
  std::vector<MicroBatch> Batch(int step, int ranks) override;
  int64_t BatchTokens() const override { return batch_tokens_; }
  // A model folder or, under LoRA, only the adapter.
  absl::Status Save(const Path& folder) const override;

  const Weights& weights() const { return weights_; }

 private:
  Weights weights_;
  std::optional<Anchor> anchor_;
  Path model_folder_;
  std::vector<RowPool> pools_;
  v1::Recipe recipe_;
  uint64_t seed_;
  int64_t batch_tokens_ = 0;
  std::vector<Parameter> parameters_;
};

}  // namespace temper
