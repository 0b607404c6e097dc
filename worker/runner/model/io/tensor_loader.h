// Reads many tensors onto a device at once.
#pragma once

#include <cstdint>
#include <vector>

#include "ATen/core/Tensor.h"
#include "common/base/progress.h"
#include "worker/runner/model/io/safetensors.h"
#include "worker/runner/ops/placement.h"

namespace temper::model {

struct LoadedTensor {
  at::Tensor value;   // On the placement's device, and in its type.
  uint32_t checksum;  // Of its stored bytes.
};

// All of libtorch's threads read, a piece at a time. For a GPU, the pieces pass
// through pinned memory. Calls to `progress` may come from any thread, but
// never overlap.
absl::StatusOr<std::vector<LoadedTensor>> LoadTensors(
    const std::vector<StoredTensor>& stored, const ops::Placement& placement,
    const ProgressFn& progress);

}  // namespace temper::model
