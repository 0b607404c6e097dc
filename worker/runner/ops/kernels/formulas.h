// The arithmetic for one element, which the CPU's loops and the GPU's kernels
// share. NVRTC compiles this file too, and has only those few parts of the
// standard library that device/nvrtc.cc gives it.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace temper::ops {

// exp(x) to a relative error of 2e-7, in a form that vectorises. NaN stays NaN.
[[gnu::always_inline]] inline float Exp(float x) {
  constexpr float kRounder =
      12582912;  // Adding it leaves a whole number in the low bits.
  x = x < -87 ? -87 : x;
  x = x > 88 ? 88 : x;
  const float shifted = x * 1.44269504F + kRounder;
  const float twos = shifted - kRounder;
  const float r = x - twos * 0.693359375F + twos * 2.12194440e-4F;
  const float series =
      1 +
      r * (1 + r * (0.5F +
                    r * (1.F / 6 +
                         r * (1.F / 24 +
                              r * (1.F / 120 + r * (1.F / 720 + r / 5040))))));
  return series *
         std::bit_cast<float>((std::bit_cast<uint32_t>(shifted) + 127) << 23);
}

// silu(gate) * up
[[gnu::always_inline]] inline float SwiGluOf(float gate, float up) {
  return gate / (1 + Exp(-gate)) * up;
}

struct SwiGluGradients {
  float gate;
  float up;
};

[[gnu::always_inline]] inline SwiGluGradients SwiGluGradientsOf(float gate,
                                                                float up,
                                                                float dy) {
  const float sigmoid = 1 / (1 + Exp(-gate));
  return {dy * up * sigmoid * (1 + gate * (1 - sigmoid)), dy * gate * sigmoid};
}

// Channel i of a head, and channel i + half.
struct RopePair {
  float low;
  float high;
};

[[gnu::always_inline]] inline RopePair Rotated(float low, float high, float cos,
                                               float sin) {
  return {low * cos - high * sin, high * cos + low * sin};
}

inline constexpr uint32_t kHashMultipliers[] = {0x7FEB352D, 0x046CA68B,
                                                0x2C1B3C6D};

struct HashKeys {
  uint32_t rounds[3];
};

// Random bits for each `x`, which are the same on every device.
[[gnu::always_inline]] inline uint32_t Hash(uint32_t x, const HashKeys& keys) {
  x = (x + keys.rounds[0]) * kHashMultipliers[0];
  x ^= x >> 16;
  x = (x + keys.rounds[1]) * kHashMultipliers[1];
  x ^= x >> 16;
  x = (x + keys.rounds[2]) * kHashMultipliers[2];
  return x ^ x >> 16;
}

// L2-SP's part of a gradient.
[[gnu::always_inline]] inline float L2SpPull(float l2_sp, float weight,
                                             float initial_weight) {
  return l2_sp * (weight - initial_weight);
}

// What all the elements of one AdamW step share.
struct AdamFactors {
  float clip;
  float kept;  // By weight decay.
  float first_share;
  float second_beta;
  float second_share;
  float rate;    // With the first moment's bias correction.
  float unbias;  // Of the second moment's square root.
  float epsilon;
};

// `first` and `second` are the moments.
[[gnu::always_inline]] inline void AdamWOf(const AdamFactors& f, float gradient,
                                           float& weight, float& first,
                                           float& second) {
  const float g = f.clip * gradient;
  first += f.first_share * (g - first);
  second = f.second_beta * second + f.second_share * g * g;
  weight = f.kept * weight -
           f.rate * first / (std::sqrt(second) * f.unbias + f.epsilon);
}

}  // namespace temper::ops
