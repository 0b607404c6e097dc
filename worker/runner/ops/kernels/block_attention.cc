// Scores are held transposed, a node to a row and a query to a lane, so that a
// softmax needs no sum across lanes.
#include "worker/runner/ops/kernels/block_attention.h"

#include <immintrin.h>
#include <omp.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "worker/runner/ops/kernels/bf16_lanes.h"
#include "worker/runner/ops/kernels/panel.h"

namespace temper::ops {
namespace {

using Run = AttentionBlocks::Run;
constexpr int64_t kLanes = AttentionBlocks::kQueries;
constexpr int64_t kKeys = AttentionBlocks::kMostKeys;
constexpr int64_t kVectors = kLanes / kVectorWords;
// A key-value head's blocks are shared among this many tasks, each with its own
// sums, so that the result does not depend on the threads.
constexpr int64_t kShards = 2;

// The lanes of one vector that see a run's node. None for one past its end.
TEMPER_BF16_INLINE __mmask16 Seers(const uint64_t* masks, const Run& run,
                                   int64_t key, int64_t vector) {
  if (key >= run.count) return 0;
  return run.masks < 0 ? 0xFFFF
                       : masks[run.masks + key] >> (vector * kVectorWords);
}

// The rows of one head, in an array of [rows, heads, head size].
Bf16Matrix HeadOf(const Bf16* cells, int64_t rows, int64_t heads, int64_t width,
                  int64_t head) {
  return {cells + head * width, rows, width, heads * width, 1};
}

// A matrix of any width as panels of 64 columns, one after another.
class Panels {
 public:
  static int64_t Words(int64_t rows, int64_t columns) {
    return PairsOf(rows) * ((columns + kLanes - 1) / kLanes) * kLanes;
  }

  Panels(uint32_t* words, int64_t rows, int64_t columns)
      : words_(words), pairs_(PairsOf(rows)), columns_(columns) {}

  // With `whole`, each has 4 vectors, as AddTransposedTimes needs.
  void Pack(const Bf16Matrix& matrix, bool whole) const {
    for (int64_t first = 0; first < columns_; first += kLanes) {
      const int64_t count = std::min(kLanes, columns_ - first);
      PackPanel(matrix.Columns(first, count),
                whole ? kVectors : VectorsOf(count), words_ + first * pairs_);
    }
  }

  // sums [columns, 64] += the transpose of the run's rows, times `panel`.
  void AddTransposedTimes(const Run& run, const uint32_t* panel,
                          float* sums) const {
    for (int64_t first = 0; first < columns_; first += kLanes) {
      const PanelTerm term{
          PairedRows::OfPanel(words_ + first * pairs_ + run.first / 2 * kLanes),
          panel, PairsOf(run.count)};
      float* own = sums + first * kLanes;
      MultiplyPanels({&term, 1}, std::min(kLanes, columns_ - first),
                     {.initial = own,
                      .initial_down = kLanes,
                      .wide = own,
                      .down = kLanes});
    }
  }

  // sums [rows, columns] += left [rows, 64] times this matrix.
  void AddTimesThis(const Bf16* left, int64_t rows, float* sums) const {
    for (int64_t first = 0; first < columns_; first += kLanes) {
      const PanelTerm term{PairedRows::Of({left, rows, kLanes, kLanes}),
                           words_ + first * pairs_, pairs_};
      MultiplyPanels({&term, 1}, rows,
                     {.columns = std::min(kLanes, columns_ - first),
                      .initial = sums + first,
                      .initial_down = columns_,
                      .wide = sums + first,
                      .down = columns_});
    }
  }

 private:
  uint32_t* words_;
  int64_t pairs_;
  int64_t columns_;
};

// scores [run's nodes, 64] = their rows times the panel of a block's transpose.
void Score(const Bf16Matrix& nodes, const Run& run, const uint32_t* panel,
           float* scores) {
  const PanelTerm term{PairedRows::Of(nodes.Rows(run.first, run.count)), panel,
                       nodes.columns / 2};
  MultiplyPanels({&term, 1}, run.count, {.wide = scores, .down = kLanes});
}

// One head's work on one block of queries.
class Block {
 public:
  // The words of scratch memory that it needs.
  static int64_t Words(int64_t width) {
    return 2 * Panels::Words(kLanes, width) + 2 * width * kLanes;
  }

  Block(const BlockAttentionArrays& a, int64_t head, int64_t block,
        uint32_t* scratch)
      : a_(a),
        head_(head),
        block_(block),
        queries_(std::min(kLanes, a.blocks.queries - block * kLanes)),
        scale_(1 / std::sqrt(static_cast<float>(a.width))),
        log_sums_(a.log_sums +
                  (head * std::ssize(a.blocks.runs) + block) * kLanes),
        flipped_q_(scratch),
        flipped_dy_(flipped_q_ + a.width / 2 * kLanes),
        sums_(reinterpret_cast<float*>(flipped_dy_ + a.width / 2 * kLanes)),
        rest_(scratch + 2 * a.width * kLanes) {
    PackPanel(Own(a.q).Transposed(), kVectors, flipped_q_);
    std::fill_n(sums_, a.width * kLanes, 0);
  }

  TEMPER_BF16_KERNEL void Forward(const Panels& values) {
    alignas(64) float scores[(kKeys + 1) * kLanes];
    alignas(64) uint32_t weights[kKeys / 2 * kLanes];
    __m512 most[kVectors];
    __m512 total[kVectors];
    for (int64_t j = 0; j < kVectors; ++j) {
      most[j] = _mm512_set1_ps(-1e30F);
      total[j] = _mm512_setzero_ps();
    }
    for (const Run& run : a_.blocks.runs[block_]) {
      Score(Nodes(a_.k), run, flipped_q_, scores);
      for (int64_t j = 0; j < kVectors; ++j) {
        Soften(run, j, scores, most[j], total[j], weights);
      }
      values.AddTransposedTimes(run, weights, sums_);
    }
    alignas(64) float lanes[2][kLanes];
    for (int64_t j = 0; j < kVectors; ++j) {
      _mm512_store_ps(lanes[0] + j * kVectorWords, most[j]);
      _mm512_store_ps(lanes[1] + j * kVectorWords, total[j]);
      total[j] = 1 / total[j];
    }
    for (int64_t lane = 0; lane < kLanes; ++lane) {
      log_sums_[lane] = lanes[0][lane] + std::log2(lanes[1][lane]);
    }
    WriteSums(total, a_.y);
  }

  // `dk` and `dv` are [nodes, head size], and are added to.
  TEMPER_BF16_KERNEL void Backward(const Panels& keys, const Bf16* dy, Bf16* dq,
                                   float* dk, float* dv) {
    alignas(64) float scores[(kKeys + 1) * kLanes];
    alignas(64) float slopes[(kKeys + 1) * kLanes];
    alignas(64) Bf16 weights[kKeys * kLanes];
    alignas(64) Bf16 changes[kKeys * kLanes];
    alignas(64) uint32_t paired_changes[kKeys / 2 * kLanes];
    alignas(64) float means[kLanes] = {};
    const Panels own_q(rest_, queries_, a_.width);
    const Panels own_dy(rest_ + Panels::Words(kLanes, a_.width), queries_,
                        a_.width);
    own_q.Pack(Own(a_.q), /*whole=*/false);
    own_dy.Pack(Own(dy), /*whole=*/false);
    PackPanel(Own(dy).Transposed(), kVectors, flipped_dy_);
    for (int64_t lane = 0; lane < queries_; ++lane) {
      const Bf16* y = Own(a_.y).Rows(lane, 1).cells;
      const Bf16* slope = Own(dy).Rows(lane, 1).cells;
      float mean = 0;
#pragma omp simd reduction(+ : mean)
      for (int64_t i = 0; i < a_.width; ++i) {
        mean += Wide(y[i]) * Wide(slope[i]);
      }
      means[lane] = mean;
    }
    const uint64_t* masks = a_.blocks.masks.data();
    const float scale = scale_;
    const float to_bits = scale * std::numbers::log2e_v<float>;
    for (const Run run : a_.blocks.runs[block_]) {
      Score(Nodes(a_.k), run, flipped_q_, scores);
      Score(Nodes(a_.v), run, flipped_dy_, slopes);
      for (int64_t j = 0; j < kVectors; ++j) {
        const __m512 log_sum = _mm512_loadu_ps(log_sums_ + j * kVectorWords);
        const __m512 mean = _mm512_load_ps(means + j * kVectorWords);
        for (int64_t pair = 0; pair < PairsOf(run.count); ++pair) {
          __m512 change[2];
          for (int64_t i = 0; i < 2; ++i) {
            const int64_t at = (2 * pair + i) * kLanes + j * kVectorWords;
            const __mmask16 seers = Seers(masks, run, 2 * pair + i, j);
            const __m512 weight = _mm512_maskz_mov_ps(
                seers, Exp2(_mm512_load_ps(scores + at) * to_bits - log_sum));
            change[i] = _mm512_maskz_mul_ps(seers, weight * scale,
                                            _mm512_load_ps(slopes + at) - mean);
            Store(weight, weights + at);
            Store(change[i], changes + at);
          }
          _mm512_store_si512(paired_changes + pair * kLanes + j * kVectorWords,
                             Paired(change[0], change[1]));
        }
      }
      keys.AddTransposedTimes(run, paired_changes, sums_);
      own_q.AddTimesThis(changes, run.count, dk + run.first * a_.width);
      own_dy.AddTimesThis(weights, run.count, dv + run.first * a_.width);
    }
    const __m512 one = _mm512_set1_ps(1);
    const __m512 ones[kVectors] = {one, one, one, one};
    WriteSums(ones, dq);
  }

 private:
  TEMPER_BF16_INLINE static void Store(__m512 x, Bf16* to) {
    _mm256_store_si256(reinterpret_cast<__m256i*>(to),
                       reinterpret_cast<__m256i>(_mm512_cvtneps_pbh(x)));
  }

  // This block's rows of an array shaped like the queries.
  Bf16Matrix Own(const Bf16* cells) const {
    return HeadOf(cells, a_.blocks.queries, a_.heads, a_.width, head_)
        .Rows(block_ * kLanes, queries_);
  }
  // This head's rows of the keys or the values.
  Bf16Matrix Nodes(const Bf16* cells) const {
    return HeadOf(cells, a_.nodes, a_.key_heads, a_.width,
                  head_ / (a_.heads / a_.key_heads));
  }

  // One step of the online softmax, for one vector of lanes. `most` is in bits.
  TEMPER_BF16_INLINE void Soften(const Run run, int64_t j, const float* scores,
                                 __m512& most, __m512& total,
                                 uint32_t* weights) {
    const uint64_t* masks = a_.blocks.masks.data();
    const float to_bits = scale_ * std::numbers::log2e_v<float>;
    scores += j * kVectorWords;
    __m512 highest[2] = {_mm512_set1_ps(-1e30F), _mm512_set1_ps(-1e30F)};
    for (int64_t key = 0; key < run.count; key += 2) {
      for (int64_t i = 0; i < 2; ++i) {
        highest[i] = _mm512_mask_max_ps(
            highest[i], Seers(masks, run, key + i, j), highest[i],
            _mm512_load_ps(scores + (key + i) * kLanes));
      }
    }
    const __m512 now =
        _mm512_max_ps(most, _mm512_max_ps(highest[0], highest[1]) * to_bits);
    if (_mm512_cmpneq_ps_mask(now, most) != 0) {
      const __m512 kept = Exp2(most - now);
      total *= kept;
      for (int64_t i = 0; i < a_.width; ++i) {
        float* sum = sums_ + i * kLanes + j * kVectorWords;
        _mm512_store_ps(sum, _mm512_load_ps(sum) * kept);
      }
      most = now;
    }
    __m512 added = _mm512_setzero_ps();
    for (int64_t key = 0; key < run.count; key += 2) {
      __m512 weight[2];
      for (int64_t i = 0; i < 2; ++i) {
        weight[i] = _mm512_maskz_mov_ps(
            Seers(masks, run, key + i, j),
            Exp2(_mm512_load_ps(scores + (key + i) * kLanes) * to_bits - now));
      }
      added += weight[0] + weight[1];
      _mm512_store_si512(weights + key / 2 * kLanes + j * kVectorWords,
                         Paired(weight[0], weight[1]));
    }
    total += added;
  }

  // Writes the transpose of the sums, each lane times its factor.
  TEMPER_BF16_KERNEL void WriteSums(const __m512* factors, Bf16* out) {
    for (int64_t i = 0; i < a_.width; i += 2) {
      for (int64_t j = 0; j < kVectors; ++j) {
        const float* sum = sums_ + i * kLanes + j * kVectorWords;
        _mm512_store_si512(flipped_q_ + i / 2 * kLanes + j * kVectorWords,
                           Paired(_mm512_load_ps(sum) * factors[j],
                                  _mm512_load_ps(sum + kLanes) * factors[j]));
      }
    }
    UnpackTransposed(flipped_q_, a_.width / 2, queries_,
                     out + (Own(out).cells - out), a_.heads * a_.width);
  }

  const BlockAttentionArrays& a_;
  int64_t head_;
  int64_t block_;
  int64_t queries_;
  float scale_;
  float* log_sums_;
  // In the scratch memory: two panels of [head size, queries], then the
  // output's or the query's gradient's sums, [head size, 64].
  uint32_t* flipped_q_;
  uint32_t* flipped_dy_;
  float* sums_;
  uint32_t* rest_;
};

// Packs each key-value head of `cells`.
std::vector<Panels> PackHeads(const BlockAttentionArrays& a,
                              const Bf16* cells) {
  thread_local Scratch scratch;
  const int64_t each = Panels::Words(a.nodes, a.width);
  auto* words = scratch.Take<uint32_t>(a.key_heads * each);
  std::vector<Panels> heads;
  heads.reserve(a.key_heads);
  for (int64_t head = 0; head < a.key_heads; ++head) {
    heads.emplace_back(words + head * each, a.nodes, a.width);
  }
#pragma omp parallel for
  for (int64_t head = 0; head < a.key_heads; ++head) {
    heads[head].Pack(HeadOf(cells, a.nodes, a.key_heads, a.width, head),
                     /*whole=*/true);
  }
  return heads;
}

uint32_t* ScratchOfThreads(int64_t width) {
  thread_local Scratch scratch;
  return scratch.Take<uint32_t>(Block::Words(width) * omp_get_max_threads());
}

// From [key-value heads, shards, nodes, head size] to the keys' own shape.
TEMPER_BF16_KERNEL void AddShards(const BlockAttentionArrays& a,
                                  const float* shards, int64_t node,
                                  Bf16* out) {
  const int64_t size = a.nodes * a.width;
  for (int64_t head = 0; head < a.key_heads; ++head) {
    const float* from = shards + head * kShards * size + node * a.width;
    Bf16* to = out + (node * a.key_heads + head) * a.width;
#pragma omp simd
    for (int64_t i = 0; i < a.width; ++i) {
      float sum = 0;
      for (int64_t shard = 0; shard < kShards; ++shard) {
        sum += from[shard * size + i];
      }
      to[i] = Rounded<Bf16>(sum);
    }
  }
}

}  // namespace

void BlockAttentionForward(const BlockAttentionArrays& a) {
  const std::vector<Panels> values = PackHeads(a, a.v);
  uint32_t* const scratch = ScratchOfThreads(a.width);
  const int64_t blocks = std::ssize(a.blocks.runs);
#pragma omp parallel for schedule(dynamic)
  for (int64_t task = 0; task < a.heads * blocks; ++task) {
    const int64_t head = task / blocks;
    Block(a, head, task % blocks,
          scratch + omp_get_thread_num() * Block::Words(a.width))
        .Forward(values[head / (a.heads / a.key_heads)]);
  }
}

void BlockAttentionBackward(const BlockAttentionArrays& a, const Bf16* dy,
                            Bf16* dq, Bf16* dk, Bf16* dv) {
  thread_local Scratch sums;
  const std::vector<Panels> keys = PackHeads(a, a.k);
  uint32_t* const scratch = ScratchOfThreads(a.width);
  const int64_t group = a.heads / a.key_heads;
  const int64_t size = a.nodes * a.width;
  const int64_t tasks = a.key_heads * kShards;
  auto* const of_keys = sums.Take<float>(2 * tasks * size);
  float* const of_values = of_keys + tasks * size;
#pragma omp parallel for schedule(dynamic)
  for (int64_t task = 0; task < tasks; ++task) {
    std::fill_n(of_keys + task * size, size, 0);
    std::fill_n(of_values + task * size, size, 0);
    for (int64_t i = task % kShards; i < group * std::ssize(a.blocks.runs);
         i += kShards) {
      Block(a, task / kShards * group + i % group, i / group,
            scratch + omp_get_thread_num() * Block::Words(a.width))
          .Backward(keys[task / kShards], dy, dq, of_keys + task * size,
                    of_values + task * size);
    }
  }
#pragma omp parallel for
  for (int64_t node = 0; node < a.nodes; ++node) {
    AddShards(a, of_keys, node, dk);
    AddShards(a, of_values, node, dv);
  }
}

}  // namespace temper::ops
