// The operations of a GPU in bf16.
#pragma once

#include "worker/runner/ops/fast_operation.h"
#include "worker/runner/ops/ops.h"

namespace temper::ops {

// Those in `left_out` are the portable ones. A CPU can run them all once
// RegisterStandIns has been called.
const Ops& GpuOps(FastOperations left_out = {});

}  // namespace temper::ops
