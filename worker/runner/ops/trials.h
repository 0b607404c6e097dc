// Small trials of each fast operation, which take milliseconds. A runner holds
// them against the portable ones before it uses a card, and so does the
// self-test.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "worker/runner/ops/fast_operation.h"
#include "worker/runner/ops/ops.h"
#include "worker/runner/ops/placement.h"

namespace temper::ops {

struct TrialSetup {
  const Ops& ops;
  at::TensorOptions like;  // Every type starts from the same values.
  bool wrong = false;      // Makes the mistake that `control` names.
};

struct OperationTrial {
  FastOperation operation;
  std::string name;
  double tolerance;  // Of WorstError, from bf16 to fp32.
  std::string control;
  // Its outputs and gradients.
  std::function<Tensors(const TrialSetup&)> run;
};

std::vector<OperationTrial> OperationTrials();

// The largest |found - expected| / |expected| of any one tensor, or NaN.
double WorstError(const Tensors& found, const Tensors& expected);

// Why each of the placement's fast operations that throws, or disagrees with
// the portable one in fp32 on the same device, cannot be used.
std::map<FastOperation, std::string> FindFaultyOperations(
    const Placement& placement);

}  // namespace temper::ops
