// Training rows, and the batches that are drawn from them.
#pragma once

#include <functional>
#include <vector>

#include "absl/status/statusor.h"
#include "temper/v1/recipe.pb.h"
#include "worker/runner/text/rows.h"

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

}  // namespace temper::train
