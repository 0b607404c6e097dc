// Where a model computes, in which type, and how it saves memory there.
#pragma once

#include "c10/core/Device.h"
#include "c10/core/ScalarType.h"

namespace temper {

class Ops;

struct Placement {
  // The fused operations for fp32 on a CPU, and otherwise the portable ones.
  const Ops& ops() const;

  c10::Device device = c10::kCPU;
  c10::ScalarType type = c10::kFloat;

  // None of these changes the maths.
  int halvings = 0;        // Of the size of a training micro-batch.
  bool recompute = false;  // Each block's activations, in the backward pass.
  bool portable = false;   // Uses the portable operations wherever it is.
  // Also takes no other short cut. Tests hold the fast paths against it.
  bool plain = false;
};

}  // namespace temper
