// All that needs CUDA's own headers. cuda.cc implements it in a CUDA build, and
// no_cuda.cc in any other.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "temper/v1/resources.pb.h"
#include "worker/train/collective.h"

namespace temper {

// The cards of CUDA_VISIBLE_DEVICES. None if there is no driver.
v1::Machine ListGpus();

// Makes the card of this rank's number current, and returns a collective that
// carries tensors on it over NCCL and leaves the rest to `ranks`, which must
// outlive it.
absl::StatusOr<std::unique_ptr<Collective>> JoinGpus(Collective& ranks);

// The most that this process has reserved on `gpu`.
int64_t PeakGpuBytes(int gpu);

}  // namespace temper
