#include "worker/device/gpu.h"

namespace temper {

v1::Machine ListGpus() { return {}; }

absl::StatusOr<std::unique_ptr<Collective>> JoinGpus(Collective& /*ranks*/) {
  return absl::FailedPreconditionError(
      "this runner was built without CUDA; run `./run build cuda`");
}

int64_t PeakGpuBytes(int /*gpu*/) { return 0; }

}  // namespace temper
