#include "worker/runner/ops/kernels/attention.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "worker/runner/ops/kernels/lanes.h"

namespace temper::ops {
namespace {

// Channels are taken `kPiece` at a time, so that they stay in registers.

// into = the sum of factors[j] times the row of node j.
template <int kPiece>
[[gnu::always_inline]] inline void Mix(const float* factors,
                                       const int32_t* nodes, int64_t count,
                                       const float* rows, int64_t stride,
                                       int64_t width, float* into) {
  for (int64_t first = 0; first < width; first += kPiece) {
    std::array<float, kPiece> sum{};
    for (int64_t j = 0; j < count; ++j) {
      AddScaled(sum.data(), factors[j], rows + nodes[j] * stride + first,
                kPiece);
    }
    std::ranges::copy(sum, into + first);
  }
}

template <int kPiece>
[[gnu::always_inline]] inline float DotInPieces(const float* a, const float* b,
                                                int64_t width) {
  float sum = 0;
  for (int64_t first = 0; first < width; first += kPiece) {
    sum += Dot(a + first, b + first, kPiece);
  }
  return sum;
}

template <int kPiece>
[[gnu::always_inline]] inline void AttendHead(const AttentionArrays& a,
                                              int64_t head, int64_t query,
                                              float* y) {
  const int64_t start = a.paths.starts[query];
  const int64_t count = a.paths.starts[query + 1] - start;
  const int32_t* nodes = &a.paths.nodes[start];
  const int64_t stride = a.key_heads * a.width;
  const int64_t key = head / (a.heads / a.key_heads) * a.width;
  const int64_t own = (query * a.heads + head) * a.width;
  const float scale = 1 / std::sqrt(static_cast<float>(a.width));
  float* p = a.weights + head * a.paths.nodes.size() + start;
  float most = -INFINITY;
  for (int64_t j = 0; j < count; ++j) {
    p[j] = scale * DotInPieces<kPiece>(a.q + own, a.k + nodes[j] * stride + key,
                                       a.width);
    most = std::max(most, p[j]);
  }
  float total = 0;
#pragma omp simd reduction(+ : total)
  for (int64_t j = 0; j < count; ++j) total += p[j] = Exp(p[j] - most);
#pragma omp simd
  for (int64_t j = 0; j < count; ++j) p[j] /= total;
  Mix<kPiece>(p, nodes, count, a.v + key, stride, a.width, y + own);
}

template <int kPiece>
[[gnu::always_inline]] inline void HeadBackward(const AttentionArrays& a,
                                                int64_t head, const float* dy,
                                                float* dq, float* dk,
                                                float* dv) {
  const int64_t stride = a.key_heads * a.width;
  const int64_t key = head / (a.heads / a.key_heads) * a.width;
  const float scale = 1 / std::sqrt(static_cast<float>(a.width));
  std::vector<float> ds(a.nodes);
  for (int64_t query = 0; query < a.paths.queries(); ++query) {
    const int64_t start = a.paths.starts[query];
    const int64_t count = a.paths.starts[query + 1] - start;
    const int32_t* nodes = &a.paths.nodes[start];
    const int64_t own = (query * a.heads + head) * a.width;
    const float* p = a.weights + head * a.paths.nodes.size() + start;
    for (int64_t j = 0; j < count; ++j) {
      ds[j] =
          DotInPieces<kPiece>(dy + own, a.v + nodes[j] * stride + key, a.width);
    }
    const float mean = Dot(ds.data(), p, count);
    for (int64_t j = 0; j < count; ++j) {
      ds[j] = scale * p[j] * (ds[j] - mean);
      const int64_t at = (head * a.nodes + nodes[j]) * a.width;
      for (int64_t first = 0; first < a.width; first += kPiece) {
        AddScaled(dk + at + first, ds[j], a.q + own + first, kPiece);
        AddScaled(dv + at + first, p[j], dy + own + first, kPiece);
      }
    }
    Mix<kPiece>(ds.data(), nodes, count, a.k + key, stride, a.width, dq + own);
  }
}

bool WorthThreads(const AttentionArrays& a) {
  return std::ssize(a.paths.nodes) * a.width > kWorthThreads;
}

}  // namespace

Paths Paths::Of(const std::vector<int64_t>& parents,
                const std::vector<int64_t>& queries, int64_t window) {
  Paths paths;
  for (int64_t node : queries) {
    for (int64_t seen = 0; node >= 0 && (window == 0 || seen < window);
         ++seen) {
      paths.nodes.push_back(node);
      node = parents[node];
    }
    paths.starts.push_back(paths.nodes.size());
  }
  return paths;
}

// RoPE requires an even head size, so pieces of 2 always fit.
TEMPER_KERNEL void AttentionForward(const AttentionArrays& a, float* y) {
  const int64_t queries = a.paths.queries();
#pragma omp parallel for schedule(static, 32) if (WorthThreads(a))
  for (int64_t i = 0; i < a.heads * queries; ++i) {
    if (a.width % 64 == 0) {
      AttendHead<64>(a, i / queries, i % queries, y);
    } else if (a.width % 16 == 0) {
      AttendHead<16>(a, i / queries, i % queries, y);
    } else {
      AttendHead<2>(a, i / queries, i % queries, y);
    }
  }
}

TEMPER_KERNEL void AttentionBackward(const AttentionArrays& a, const float* dy,
                                     float* dq, float* dk, float* dv) {
#pragma omp parallel for if (WorthThreads(a))
  for (int64_t head = 0; head < a.heads; ++head) {
    if (a.width % 64 == 0) {
      HeadBackward<64>(a, head, dy, dq, dk, dv);
    } else if (a.width % 16 == 0) {
      HeadBackward<16>(a, head, dy, dq, dk, dv);
    } else {
      HeadBackward<2>(a, head, dy, dq, dk, dv);
    }
  }
}

}  // namespace temper::ops
