#include "worker/runner/ops/kernels/decode_attention.h"

#include <omp.h>

#include <cmath>
#include <numbers>
#include <span>

#include "worker/runner/ops/kernels/bf16_lanes.h"
#include "worker/runner/ops/kernels/panel.h"

namespace temper::ops {
namespace {

constexpr int64_t kChannels = 2 * kVectorWords;  // In one vector of bf16.

// Lane i of the result is the sum of the lanes of `vectors[i]`.
TEMPER_BF16_INLINE __m512 SumsOf(__m512 (&vectors)[16]) {
  const __m512i even = _mm512_set_epi32(30, 28, 26, 24, 22, 20, 18, 16, 14, 12,
                                        10, 8, 6, 4, 2, 0);
  const __m512i odd = _mm512_add_epi32(even, _mm512_set1_epi32(1));
#pragma GCC unroll 4
  for (int64_t count = 8; count > 0; count /= 2) {
#pragma GCC unroll 8
    for (int64_t i = 0; i < count; ++i) {
      vectors[i] =
          _mm512_permutex2var_ps(vectors[2 * i], even, vectors[2 * i + 1]) +
          _mm512_permutex2var_ps(vectors[2 * i], odd, vectors[2 * i + 1]);
    }
  }
  return vectors[0];
}

// One head of one query, over the rows of `nodes`.
struct Head {
  // Fills `weights`, rounded up to whole vectors, and returns their sum.
  TEMPER_BF16_KERNEL float Weigh(const Bf16* query, const Bf16* keys,
                                 float* weights) const {
    const int64_t count = std::ssize(nodes);
    const float to_bits =
        std::numbers::log2e_v<float> / std::sqrt(static_cast<float>(width));
    __m512 most = _mm512_set1_ps(-INFINITY);
    for (int64_t first = 0; first < count; first += kVectorWords) {
      __m512 dots[16] = {};
      for (int64_t channel = 0; channel < width; channel += kChannels) {
        const uint32_t lanes = FirstLanes(width - channel);
        const __m512i own = _mm512_maskz_loadu_epi16(lanes, query + channel);
#pragma GCC unroll 16
        for (int64_t i = 0; i < 16; ++i) {
          const Bf16* key = keys + nodes[std::min(first + i, count - 1)] * down;
          dots[i] = _mm512_dpbf16_ps(
              dots[i], reinterpret_cast<__m512bh>(own),
              reinterpret_cast<__m512bh>(
                  _mm512_maskz_loadu_epi16(lanes, key + channel)));
        }
      }
      const __m512 scores = SumsOf(dots) * to_bits;
      most = _mm512_max_ps(most, scores);
      _mm512_store_ps(weights + first, scores);
    }
    const float highest = _mm512_reduce_max_ps(most);
    __m512 total = _mm512_setzero_ps();
    for (int64_t first = 0; first < count; first += kVectorWords) {
      const __m512 own =
          _mm512_maskz_mov_ps(FirstLanes(count - first),
                              Exp2(_mm512_load_ps(weights + first) - highest));
      _mm512_store_ps(weights + first, own);
      total += own;
    }
    return _mm512_reduce_add_ps(total);
  }

  // A word has an even channel in its low half, and an odd one in its high
  // half.
  TEMPER_BF16_KERNEL void Mix(const float* weights, float total,
                              const Bf16* values, Bf16* out) const {
    const __m512i high = _mm512_set1_epi32(~0xFFFF);
    for (int64_t channel = 0; channel < width; channel += 2 * kChannels) {
      __m512 sums[2][2] = {};
      const uint32_t lanes[2] = {FirstLanes(width - channel),
                                 FirstLanes(width - channel - kChannels)};
      for (size_t j = 0; j < nodes.size(); ++j) {
#pragma GCC unroll 2
        for (int64_t i = 0; i < 2; ++i) {
          const __m512i words = _mm512_maskz_loadu_epi16(
              lanes[i], values + nodes[j] * down + channel + i * kChannels);
          sums[i][0] +=
              weights[j] * _mm512_castsi512_ps(_mm512_slli_epi32(words, 16));
          sums[i][1] += weights[j] * _mm512_castsi512_ps(words & high);
        }
      }
      for (int64_t i = 0; i < 2; ++i) {
        _mm512_mask_storeu_epi16(
            out + channel + i * kChannels, lanes[i],
            Paired(sums[i][0] / total, sums[i][1] / total));
      }
    }
  }

  std::span<const int32_t> nodes;
  int64_t width;
  int64_t down;  // From one node's row to the next.
};

}  // namespace

void DecodeAttention(const DecodeArrays& a) {
  thread_local Scratch scratch;
  const std::vector<int64_t>& starts = a.paths.starts;
  int64_t room = 0;
  for (int64_t query = 0; query < a.paths.queries(); ++query) {
    room = std::max(
        room, VectorsOf(starts[query + 1] - starts[query]) * kVectorWords);
  }
  auto* const all_weights = scratch.Take<float>(room * omp_get_max_threads());
  const int64_t group = a.heads / a.key_heads;
#pragma omp parallel for schedule(static, group)
  for (int64_t task = 0; task < a.paths.queries() * a.heads; ++task) {
    const int64_t query = task / a.heads;
    const int64_t key = task % a.heads / group * a.width;
    const Head head{
        std::span(a.paths.nodes)
            .subspan(starts[query], starts[query + 1] - starts[query]),
        a.width, a.key_heads * a.width};
    float* weights = all_weights + room * omp_get_thread_num();
    const float total = head.Weigh(a.q + task * a.width, a.k + key, weights);
    head.Mix(weights, total, a.v + key, a.y + task * a.width);
  }
}

}  // namespace temper::ops
