// All that needs CUDA's own headers. cuda.cc implements it in a CUDA build, and
// no_cuda.cc in any other.
#pragma once

#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "common/base/files.h"
#include "temper/v1/resources.pb.h"

namespace c10d {
class Backend;
}

namespace temper::ops {

// The cards of CUDA_VISIBLE_DEVICES. None if there is no driver.
v1::Machine ListGpus();

// Makes that card current. FAILED_PRECONDITION if there is no such card.
absl::Status UseGpu(int gpu);

struct NcclOptions {
  int rank = 0;
  int size = 1;
  Path rendezvous;  // A file that does not exist yet, the same for every rank.
  absl::Duration timeout;   // Of one call. Past it, std::terminate is called.
  bool shares_gpu = false;  // Whether another rank may have the same card.
};

// libtorch's NCCL process group, kept on loopback. It connects at its first
// call, which throws NCCL's own message if that fails.
std::shared_ptr<c10d::Backend> MakeNcclBackend(const NcclOptions& options);

// Makes allocations on `gpu` beyond so many bytes fail as out of memory.
void LimitGpuMemory(int gpu, int64_t bytes);

// The most that this process has reserved on `gpu`.
int64_t PeakGpuBytes(int gpu);

}  // namespace temper::ops
