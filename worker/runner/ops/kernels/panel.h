// The pieces that bf16 products and attention are made of, on one thread.
//
// AVX-512 multiplies bf16 numbers in pairs, and adds both products to a float.
// A *panel* is a right-hand matrix of up to 64 columns, laid out for that: for
// each two rows, one 32-bit word a column, in 1 to 4 vectors of 16 words.
#pragma once

#include <cstdint>
#include <span>

#include "worker/runner/ops/kernels/bf16.h"

namespace temper::ops {

inline constexpr int64_t kVectorWords = 16;
inline constexpr int64_t kPanelColumns = 64;

inline int64_t PairsOf(int64_t rows) { return (rows + 1) / 2; }
inline int64_t VectorsOf(int64_t columns) {
  return (columns + kVectorWords - 1) / kVectorWords;
}

// Writes PairsOf(b.rows) x `vectors` vectors, padded with zeros. `panel` must
// be aligned to 64 bytes.
void PackPanel(const Bf16Matrix& b, int64_t vectors, uint32_t* panel);

// The reverse, from a panel of 4 vectors to the rows of its transpose.
void UnpackTransposed(const uint32_t* panel, int64_t pairs, int64_t columns,
                      Bf16* out, int64_t down);

// A left-hand matrix as words: pair p of row i is at `i * down + p * along`
// bytes from `start`.
struct PairedRows {
  // Of a matrix whose rows are contiguous, and of an even length.
  static PairedRows Of(const Bf16Matrix& a) {
    return {reinterpret_cast<const char*>(a.cells), a.down * 2, 4};
  }
  // Of the transpose of a panel of 4 vectors.
  static PairedRows OfPanel(const uint32_t* panel) {
    return {reinterpret_cast<const char*>(panel), 4, 4 * kPanelColumns};
  }

  const char* start;
  int64_t down;
  int64_t along;
};

struct PanelTerm {
  PairedRows left;
  const uint32_t* panel;
  int64_t pairs;
};

// The result is `scale` x (`initial` + the products).
struct PanelResult {
  int64_t columns = kPanelColumns;  // VectorsOf(columns) is the panels' width.
  const float* initial = nullptr;   // Null for zeros. May be `wide`.
  int64_t initial_down = 0;
  float scale = 1;
  float* wide = nullptr;  // One of these two is set.
  Bf16* narrow = nullptr;
  int64_t down = 0;
};

// Sums the terms' products in float, in their order.
void MultiplyPanels(std::span<const PanelTerm> terms, int64_t rows,
                    const PanelResult& result);

// Memory aligned to 64 bytes, which a thread keeps from one call to the next.
class Scratch {
 public:
  Scratch() = default;
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  // What it held before may be lost.
  template <typename T>
  T* Take(int64_t count) {
    return static_cast<T*>(Bytes(count * sizeof(T)));
  }

 private:
  void* Bytes(int64_t bytes);

  void* memory_ = nullptr;
  int64_t bytes_ = 0;
};

}  // namespace temper::ops
