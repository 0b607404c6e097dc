// The optimizer's two passes over a tensor on the CPU. Clipping needs the
// global gradient norm first, so they cannot be fused.
#pragma once

#include <cstdint>

#include "worker/runner/ops/kernels/bf16.h"
#include "worker/runner/ops/kernels/formulas.h"

namespace temper::ops {

// Adds l2_sp * (weights - initial_weights) to the gradient, unless
// `initial_weights` is null. Returns the squared gradient norm.
double AddL2SpAndSquaredNorm(const float* weights, const float* initial_weights,
                             float l2_sp, int64_t size, float* gradient);
double AddL2SpAndSquaredNorm(const float* weights, const Bf16* initial_weights,
                             float l2_sp, int64_t size, float* gradient);

struct AdamStep {
  AdamFactors Factors() const;

  int step = 1;  // From 1.
  double rate = 0;
  double weight_decay = 0;
  double clip_factor = 1;
  double first_beta = 0;
  double second_beta = 0;
  double epsilon = 0;
};

// One AdamW step, with gradient clipping and weight decay. `first` and `second`
// are the moments.
void AdamWUpdate(const AdamStep& step, const float* gradient, int64_t size,
                 float* weights, float* first, float* second);

}  // namespace temper::ops
