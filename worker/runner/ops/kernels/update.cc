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
        gradient[i] += L2SpPull(l2_sp, weights[i], Wide(initial_weights[i]));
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

AdamFactors AdamStep::Factors() const {
  AdamFactors factors;
  factors.clip = clip_factor;
  factors.kept = 1 - rate * weight_decay;
  factors.first_share = 1 - first_beta;
  factors.second_beta = second_beta;
  factors.second_share = 1 - second_beta;
  factors.rate = rate / (1 - std::pow(first_beta, step));
  factors.unbias = 1 / std::sqrt(1 - std::pow(second_beta, step));
  factors.epsilon = epsilon;
  return factors;
}

TEMPER_KERNEL void AdamWUpdate(const AdamStep& step, const float* gradient,
                               int64_t size, float* weights, float* first,
                               float* second) {
  const AdamFactors factors = step.Factors();
#pragma omp parallel for simd if (parallel : size > kWorthThreads) \
    firstprivate(factors)
  for (int64_t i = 0; i < size; ++i) {
    AdamWOf(factors, gradient[i], weights[i], first[i], second[i]);
  }
}

}  // namespace temper::ops
