// Where a model computes, and how it saves memory there.
#pragma once

#include "c10/core/Device.h"
#include "c10/core/ScalarType.h"

namespace temper {

struct Placement {
  c10::Device device = c10::kCPU;
  c10::ScalarType type = c10::kFloat;
  // None of these changes the maths.
  int halvings = 0;        // Of the size of a micro-batch.
  bool recompute = false;  // Each block's activations, in the backward pass.
  bool plain =
      false;  // Takes no short cut. Tests hold the fast path against it.
};

}  // namespace temper
