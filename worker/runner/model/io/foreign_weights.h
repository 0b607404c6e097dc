// Converting folders of weights: those that Temper did not train, and adapters
// that a user wants merged.
#pragma once

#include "absl/status/status.h"
#include "c10/core/ScalarType.h"
#include "common/base/files.h"
#include "common/base/progress.h"

namespace temper::model {

// Writes the weights in `from` to `to` as a run would have: a whole model in
// `type`, with the config and tokenizer of `base`, or else a PEFT adapter. Only
// their tensors are read. INVALID_ARGUMENT names one that is missing, unknown,
// misshapen or not finite.
absl::Status ImportWeights(const Path& from, const Path& base, const Path& to,
                           at::ScalarType type, const ProgressFn& progress);

// Writes the model folder `to`: `base` in `type`, with the adapter in `from`
// added. It holds one tensor of the model at a time.
absl::Status MergeAdapter(const Path& from, const Path& base, const Path& to,
                          at::ScalarType type, const ProgressFn& progress);

}  // namespace temper::model
