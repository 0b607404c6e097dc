#include "worker/runner/device_setup.h"

#include <malloc.h>
#include <sys/resource.h>

#include <set>

#include "ATen/Context.h"
#include "ATen/Parallel.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "common/base/home.h"
#include "common/run/machine.h"
#include "common/spec/estimate.h"
#include "worker/runner/ops/device/gpu.h"
#include "worker/runner/ops/gpu/trials.h"

namespace temper::runner {
namespace {

// Of the rank that has least.
int64_t DeviceBytes(c10::Device device, ops::Collective& ranks) {
  const int64_t own = device.is_cuda()
                          ? ops::ListGpus().gpus(device.index()).memory_bytes()
                          : run::MainMemoryBytes() / ranks.size();
  int64_t least = own;
  for (int rank = 0; rank < ranks.size(); ++rank) {
    least = std::min<int64_t>(least, ranks.Sum(rank == ranks.rank() ? own : 0));
  }
  return least;
}

}  // namespace

void PrepareProcess(int threads) {
  // Each step frees and allocates the same large blocks. Handing them back to
  // the kernel in between costs a page fault for every page.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 1 << 30);
  // Sharp attention gives subnormal gradients, which are too small to move a
  // weight, and many times slower to compute with. New threads inherit this.
  at::globalContext().setFlushDenormal(true);
  at::set_num_threads(threads);
}

std::map<std::string, std::string> LeaveOutFaultyOperations(
    ops::Placement& placement, ops::Collective& ranks) {
  if (!placement.uses_gpu_ops()) return {};
  const std::set<std::string> named =
      absl::StrSplit(Env("TEMPER_PLAIN_OPERATIONS"), absl::ByAnyChar(", "));
  const auto is_named = [&](int i) {
    return named.contains("all") ||
           named.contains(std::string(ops::kFastOperationNames[i]));
  };
  // These are not even tried, since a faulty kernel can end the process.
  for (int i = 0; i < ops::kFastOperationCount; ++i) {
    placement.left_out[i] = is_named(i);
  }
  const auto faults = ops::FindFaultyOperations(placement);
  std::map<std::string, std::string> reasons;
  for (int i = 0; i < ops::kFastOperationCount; ++i) {
    const auto fault = faults.find(static_cast<ops::FastOperation>(i));
    const bool own = is_named(i) || fault != faults.end();
    if (ranks.Sum(own ? 1 : 0) == 0) continue;
    placement.left_out.set(i);
    const std::string name(ops::kFastOperationNames[i]);
    reasons[name] = is_named(i) ? "TEMPER_PLAIN_OPERATIONS names it"
                    : own       ? fault->second
                                : "it failed on another rank";
    if (own) {
      absl::FPrintF(stderr, "not using the fast %s: %s\n", name, reasons[name]);
    }
  }
  return reasons;
}

MemoryPlan PlanMemory(const v1::Job& job, const ops::Placement& placement,
                      ops::Collective& ranks) {
  const int64_t room = DeviceBytes(placement.device, ranks);
  const bool on_gpus = placement.as_gpu || !placement.device.is_cpu();
  spec::Layout layout{on_gpus ? ranks.size() : 0, placement.recompute,
                      /*reduce_once=*/true};
  // Not once the run has run out of memory.
  layout.reduce_once =
      ranks.size() > 1 && placement.halvings == 0 &&
      spec::EstimateRun(job.campaign(), job.recipe(), layout).memory_bytes <=
          room;
  // The estimate counts on every fast operation.
  if (!placement.uses_gpu_ops() || placement.left_out.any()) {
    return {0, layout.reduce_once};
  }
  return {spec::FitMicroBatch(job.campaign(), job.recipe(), layout, room),
          layout.reduce_once};
}

int64_t PeakBytes(c10::Device device) {
  if (!device.is_cpu()) return ops::PeakGpuBytes(device.index());
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss * 1024;
}

}  // namespace temper::runner
