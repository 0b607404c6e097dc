#include "worker/runner/ops/kernels/update.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "worker/runner/ops/kernels/lanes.h"

namespace temper::ops {
namespace {

template <typename T>
TEMPER_TEMPLATE_KERNEL double PullAndMeasure(const float* weights,
                                             const T* initial_weights,
                                             float l2_sp, int64_t size,
                                             float* gradient) {
  constexpr int64_t kBlock = 4096;
  std::vector<float> squares((size + kBlock - 1) / kBlock);
#pragma omp parallel for if (size > kWorthThreads)
  for (int64_t first = 0; first < size; first += kBlock) {
    const int64_t end = std::min(first + kBlock, size);
    if (initial_weights != nullptr) {
#pragma omp simd
      for (int64_t i = first; i < end; ++i) {
        gradient[i] += l2_sp * (weights[i] - Wide(initial_weights[i]));
      }
    }
    squares[first / kBlock] =
        Dot(gradient + first, gradient + first, end - first);
  }
  return std::accumulate(squares.begin(), squares.end(), 0.0);
}

}  // namespace

double AddL2SpAndSquaredNorm(const float* weights, const float* initial_weights,
                             float l2_sp, int64_t size, float* gradient) {
  return PullAndMeasure(weights, initial_weights, l2_sp, size, gradient);
}

double AddL2SpAndSquaredNorm(const float* weights, const Bf16* initial_weights,
                             float l2_sp, int64_t size, float* gradient) {
  return PullAndMeasure(weights, initial_weights, l2_sp, size, gradient);
}

TEMPER_KERNEL void AdamWUpdate(const AdamStep& step, const float* gradient,
                               int64_t size, float* weights, float* first,
                               float* second) {
  const float clip = step.clip_factor;
  const float kept = 1 - step.rate * step.weight_decay;
  const float first_share = 1 - step.first_beta;
  const float second_beta = step.second_beta;
  const float second_share = 1 - step.second_beta;
  const float rate = step.rate / (1 - std::pow(step.first_beta, step.step));
  const float unbias = 1 / std::sqrt(1 - std::pow(step.second_beta, step.step));
  const float epsilon = step.epsilon;
#pragma omp parallel for simd if (parallel : size > kWorthThreads)
  for (int64_t i = 0; i < size; ++i) {
    const float g = clip * gradient[i];
    first[i] += first_share * (g - first[i]);
    second[i] = second_beta * second[i] + second_share * g * g;
    weights[i] = kept * weights[i] -
                 rate * first[i] / (std::sqrt(second[i]) * unbias + epsilon);
  }
}

}  // namespace temper::ops
