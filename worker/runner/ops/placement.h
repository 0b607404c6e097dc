// Where a model computes, in which type, and how it saves memory there.
#pragma once

#include "c10/core/Device.h"
#include "c10/core/ScalarType.h"

namespace temper::ops {

class Ops;

struct Placement {
  // The fused operations on a CPU that has them for `type`, and otherwise the
  // portable ones.
  const Ops& ops() const;

  c10::Device device = c10::kCPU;
  c10::ScalarType type = c10::kFloat;

  // None of these changes the maths.
  int halvings = 0;        // Times to halve the training micro-batch.
  bool recompute = false;  // Activation checkpointing of each block.
  bool portable = false;   // Uses the portable operations even on a CPU.
  // The reference path: portable operations and no other optimization. Tests
  // compare the fast paths with it.
  bool plain = false;
};

}  // namespace temper::ops
