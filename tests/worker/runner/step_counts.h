// Counts what some work asks of a GPU, with no card.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

namespace temper {

// Only operations that our code or autograd calls count, and not those that
// they call in turn.
struct OperationCounts {
  int64_t operations = 0;
  // Calls that reach a device's own kernel and are neither views nor
  // allocations, and launches of ours. benchmarks/gpu_counts.py has the same
  // rule for Transformers.
  int64_t kernels = 0;
  int64_t in_optimizer = 0;  // Those of Optimizer::Step.
  // Reads of a value, copies between devices that block, and solvers' checks.
  int64_t host_waits = 0;
  std::map<std::string, int64_t> by_name;
  std::map<std::string, int64_t> kernels_by_name;
};

// Of what `work` does on this thread.
OperationCounts CountOperations(const std::function<void()>& work);

// Those since the last call, from inside that work.
OperationCounts TakeOperationCounts();

struct StepSetup {
  std::string recipe;  // Its keys, less `lr` and `steps`.
  int layers = 4;
  int halvings = 0;
  int ranks = 1;
  bool reduce_once = true;
};

// Of the first rank.
struct StepCounts : OperationCounts {
  int64_t micro_batches = 0;  // Of all the ranks.
  int64_t trained_bytes = 0;  // Of what trains, in fp32.
  int64_t reduced_bytes = 0;
  int64_t broadcasts = 0;
};

// One step, in bf16, of a small model.
StepCounts CountStep(const StepSetup& setup);

}  // namespace temper
