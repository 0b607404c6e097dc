// The optimizer's two passes over a tensor on the CPU. Clipping needs the whole
// gradient's norm, so they cannot be one.
#pragma once

#include <cstdint>

namespace temper {

// Adds `pull` times (weights - anchors) to the gradient, if there are anchors,
// and returns its squared norm.
double PullAndSquare(const float* weights, const float* anchors, float pull,
                     int64_t size, float* gradient);

struct AdamStep {
  int step = 1;  // From 1.
  double rate = 0;
  double weight_decay = 0;
  double clip_factor = 1;
  double first_beta = 0;
  double second_beta = 0;
  double epsilon = 0;
};

// Clips, decays and steps.
void StepAdam(const AdamStep& step, const float* gradient, int64_t size,
              float* weights, float* first, float* second);

}  // namespace temper
