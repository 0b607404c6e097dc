#include "worker/runner/ops/kernels/panel.h"

#include <immintrin.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <new>

#include "worker/runner/ops/kernels/bf16_lanes.h"

namespace temper::ops {
namespace {

constexpr std::align_val_t kLine{64};

// Four perfect shuffles transpose 16 x 16 words.
TEMPER_BF16_INLINE void TransposeWords(__m512i (&block)[16]) {
  const __m512i low =
      _mm512_set_epi32(23, 7, 22, 6, 21, 5, 20, 4, 19, 3, 18, 2, 17, 1, 16, 0);
  const __m512i high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
#pragma GCC unroll 4
  for (int round = 0; round < 4; ++round) {
    __m512i next[16];
#pragma GCC unroll 8
    for (int64_t i = 0; i < 8; ++i) {
      next[2 * i] = _mm512_permutex2var_epi32(block[i], low, block[i + 8]);
      next[2 * i + 1] = _mm512_permutex2var_epi32(block[i], high, block[i + 8]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < 16; ++i) block[i] = next[i];
  }
}

// For a matrix whose columns are contiguous, and so in pairs already.
TEMPER_BF16_KERNEL void PackColumns(const Bf16Matrix& b, int64_t vectors,
                                    __m512i* panel) {
  const int64_t pairs = PairsOf(b.rows);
  for (int64_t vector = 0; vector < vectors; ++vector) {
    const int64_t columns = b.columns - vector * kVectorWords;
    const Bf16* first = b.cells + vector * kVectorWords * b.across;
    for (int64_t pair = 0; pair < pairs; pair += kVectorWords) {
      const uint32_t rows = FirstLanes(b.rows - 2 * pair);
      __m512i block[16];
#pragma GCC unroll 16
      for (int64_t i = 0; i < 16; ++i) {
        const Bf16* from = first + i * b.across + 2 * pair;
        block[i] = _mm512_maskz_loadu_epi16(i < columns ? rows : 0, from);
        __builtin_prefetch(from + kVectorWords * b.across, 0, 2);
      }
      TransposeWords(block);
#pragma GCC unroll 16
      for (int64_t i = 0; i < 16; ++i) {
        if (pair + i < pairs) panel[(pair + i) * vectors + vector] = block[i];
      }
    }
  }
}

// For a matrix whose rows are contiguous.
TEMPER_BF16_KERNEL void PackRows(const Bf16Matrix& b, int64_t vectors,
                                 __m512i* panel) {
  constexpr int64_t kRowsAhead = 32;
  for (int64_t row = 0; row < b.rows; row += 2) {
    for (int64_t vector = 0; vector < vectors; ++vector) {
      const __mmask16 lanes = FirstLanes(b.columns - vector * kVectorWords);
      const Bf16* from = b.cells + row * b.down + vector * kVectorWords;
      const __m512i even =
          _mm512_cvtepu16_epi32(_mm256_maskz_loadu_epi16(lanes, from));
      const __m512i odd = _mm512_cvtepu16_epi32(_mm256_maskz_loadu_epi16(
          row + 1 < b.rows ? lanes : 0, from + b.down));
      *panel++ = _mm512_or_si512(even, _mm512_slli_epi32(odd, 16));
      __builtin_prefetch(from + (kRowsAhead + vector % 2) * b.down, 0, 2);
    }
  }
}

// kRows x kVectors sums stay in registers.
template <int64_t kRows, int64_t kVectors>
TEMPER_BF16_INLINE void Tile(std::span<const PanelTerm> terms, int64_t row,
                             const PanelResult& result) {
  const __mmask16 last =
      FirstLanes(result.columns - (kVectors - 1) * kVectorWords);
  __m512 sums[kRows][kVectors];
#pragma GCC unroll 32
  for (int64_t cell = 0; cell < kRows * kVectors; ++cell) {
    const int64_t i = cell / kVectors;
    const int64_t j = cell % kVectors;
    sums[i][j] = result.initial == nullptr
                     ? _mm512_setzero_ps()
                     : _mm512_maskz_loadu_ps(
                           j + 1 < kVectors ? 0xFFFF : last,
                           result.initial + (row + i) * result.initial_down +
                               j * kVectorWords);
  }
  for (const PanelTerm& term : terms) {
    const int64_t down = term.left.down;
    const int64_t along = term.left.along;
    const char* left = term.left.start + row * down;
    const char* ahead = left + kRows * down;  // The next tile's rows.
    const auto* right = reinterpret_cast<const __m512i*>(term.panel);
    for (const __m512i* end = right + term.pairs * kVectors; right != end;
         right += kVectors, left += along, ahead += 4 * kRows) {
      __builtin_prefetch(ahead, 0, 3);
      __m512bh columns[kVectors];
#pragma GCC unroll 4
      for (int64_t j = 0; j < kVectors; ++j) {
        columns[j] = reinterpret_cast<__m512bh>(right[j]);
      }
#pragma GCC unroll 12
      for (int64_t i = 0; i < kRows; ++i) {
        int32_t pair = 0;
        std::memcpy(&pair, left + i * down, sizeof(pair));
        const auto factor = reinterpret_cast<__m512bh>(_mm512_set1_epi32(pair));
#pragma GCC unroll 4
        for (int64_t j = 0; j < kVectors; ++j) {
          sums[i][j] = _mm512_dpbf16_ps(sums[i][j], columns[j], factor);
        }
      }
    }
  }
  const __m512 scale = _mm512_set1_ps(result.scale);
  float* const wide = result.wide;
  Bf16* const narrow = result.narrow;
  const int64_t down = result.down;
#pragma GCC unroll 32
  for (int64_t cell = 0; cell < kRows * kVectors; ++cell) {
    const int64_t i = cell / kVectors;
    const int64_t j = cell % kVectors;
    const __mmask16 lanes = j + 1 < kVectors ? 0xFFFF : last;
    const int64_t at = (row + i) * down + j * kVectorWords;
    const __m512 sum = _mm512_mul_ps(sums[i][j], scale);
    if (wide != nullptr) {
      _mm512_mask_storeu_ps(wide + at, lanes, sum);
    } else {
      _mm256_mask_storeu_epi16(
          narrow + at, lanes,
          reinterpret_cast<__m256i>(_mm512_cvtneps_pbh(sum)));
    }
  }
}

template <int64_t kVectors>
TEMPER_BF16_KERNEL void Tiles(std::span<const PanelTerm> terms, int64_t rows,
                              const PanelResult& result) {
  int64_t row = 0;
  if constexpr (kVectors <= 2) {
    for (; row + 12 <= rows; row += 12) Tile<12, kVectors>(terms, row, result);
  }
  for (; row + 6 <= rows; row += 6) Tile<6, kVectors>(terms, row, result);
  for (; row + 4 <= rows; row += 4) Tile<4, kVectors>(terms, row, result);
  for (; row < rows; ++row) Tile<1, kVectors>(terms, row, result);
}

TEMPER_BF16_KERNEL void Unpack(const __m512i* panel, int64_t pairs,
                               int64_t columns, Bf16* out, int64_t down) {
  constexpr int64_t kVectors = kPanelColumns / kVectorWords;
  for (int64_t column = 0; column < columns; column += kVectorWords) {
    for (int64_t pair = 0; pair < pairs; pair += kVectorWords) {
      __m512i block[16];
      for (int64_t i = 0; i < 16; ++i) {
        block[i] = panel[std::min(pair + i, pairs - 1) * kVectors +
                         column / kVectorWords];
      }
      TransposeWords(block);
      for (int64_t i = 0; i < std::min(kVectorWords, columns - column); ++i) {
        _mm512_mask_storeu_epi32(out + (column + i) * down + 2 * pair,
                                 FirstLanes(pairs - pair), block[i]);
      }
    }
  }
}

}  // namespace

void PackPanel(const Bf16Matrix& b, int64_t vectors, uint32_t* panel) {
  (b.across == 1 ? PackRows : PackColumns)(b, vectors,
                                           reinterpret_cast<__m512i*>(panel));
}

void UnpackTransposed(const uint32_t* panel, int64_t pairs, int64_t columns,
                      Bf16* out, int64_t down) {
  Unpack(reinterpret_cast<const __m512i*>(panel), pairs, columns, out, down);
}

void MultiplyPanels(std::span<const PanelTerm> terms, int64_t rows,
                    const PanelResult& result) {
  constexpr std::array kByWidth = {Tiles<1>, Tiles<2>, Tiles<3>, Tiles<4>};
  kByWidth[VectorsOf(result.columns) - 1](terms, rows, result);
}

Scratch::~Scratch() { ::operator delete(memory_, kLine); }

void* Scratch::Bytes(int64_t bytes) {
  if (bytes > bytes_) {
    void* larger = ::operator new(bytes, kLine);
    ::operator delete(memory_, kLine);
    memory_ = larger;
    bytes_ = bytes;
  }
  return memory_;
}

}  // namespace temper::ops
