// How a GPU kernel reads and writes its arrays: eight numbers at a time, which
// is one memory transaction. NVRTC compiles this file too.
#pragma once

#include <bit>
#include <cstdint>

#include "worker/runner/ops/kernels/bf16.h"

namespace temper::ops {

inline constexpr int kGroup = 8;

// How many groups hold `size` numbers.
constexpr int64_t GroupsIn(int64_t size) {
  return (size + kGroup - 1) / kGroup;
}

// A thread's numbers. Those past the end of the array are 0.
struct Group {
  float& operator[](int i) { return cells[i]; }
  float operator[](int i) const { return cells[i]; }

  float cells[kGroup];
};

// Contiguous numbers in fp32 or bf16. Each call takes the group that starts at
// `first`, but no more than `left` numbers.
class Array {
 public:
  Array() = default;
  Array(void* cells, bool bf16) : cells_(cells), bf16_(bf16) {}

  bool is_null() const { return cells_ == nullptr; }
  bool is_bf16() const { return bf16_; }

  Group Load(int64_t first, int64_t left) const {
    return bf16_ ? Read(static_cast<const Bf16*>(cells_) + first, left)
                 : Read(static_cast<const float*>(cells_) + first, left);
  }

  void Store(int64_t first, int64_t left, const Group& group) const {
    if (bf16_) return Write(static_cast<Bf16*>(cells_) + first, left, group);
    Write(static_cast<float*>(cells_) + first, left, group);
  }

 private:
  template <typename T>
  struct alignas(16) Packed {
    T cells[kGroup];
  };

  static bool IsWhole(const void* first, int64_t left) {
    return left >= kGroup && reinterpret_cast<uint64_t>(first) % 16 == 0;
  }

  template <typename T>
  static Group Read(const T* from, int64_t left) {
    Group group;
    if (IsWhole(from, left)) {
      const Packed<T> packed = *reinterpret_cast<const Packed<T>*>(from);
      for (int i = 0; i < kGroup; ++i) group[i] = Wide(packed.cells[i]);
    } else {
      for (int i = 0; i < kGroup; ++i) group[i] = i < left ? Wide(from[i]) : 0;
    }
    return group;
  }

  template <typename T>
  static void Write(T* to, int64_t left, const Group& group) {
    Packed<T> packed;
    for (int i = 0; i < kGroup; ++i) packed.cells[i] = Rounded<T>(group[i]);
    if (IsWhole(to, left)) {
#ifdef __CUDACC_RTC__
      // NVRTC would merge an assignment with the loop below, into eight stores.
      for (int i = 0; i < sizeof(packed) / sizeof(uint4); ++i) {
        __stwb(reinterpret_cast<uint4*>(to) + i,
               reinterpret_cast<const uint4*>(&packed)[i]);
      }
#else
      *reinterpret_cast<Packed<T>*>(to) = packed;
#endif
      return;
    }
    for (int i = 0; i < kGroup; ++i) {
      if (i < left) to[i] = packed.cells[i];
    }
  }

  void* cells_ = nullptr;
  bool bf16_ = false;
};

// The group that a thread has of a matrix with `columns` columns.
struct GroupOfRow {
  GroupOfRow(uint32_t thread, int64_t columns) {
    const auto groups = static_cast<uint32_t>(GroupsIn(columns));
    row = thread / groups;
    column = int64_t{thread % groups} * kGroup;
    left = columns - column;
  }

  int64_t row;
  int64_t column;
  int64_t left;
};

// One of the two bf16 numbers around `x`, by the low 16 bits of `random`, so
// that the mean is `x`. Rounding to the nearest would drop every small change.
inline float RoundedAtRandom(float x, uint32_t random) {
  const auto bits = std::bit_cast<uint32_t>(x);
  if ((bits & 0x7FFFFFFF) > 0x7F800000) return x;  // NaN.
  return std::bit_cast<float>((bits + (random & 0xFFFF)) & 0xFFFF0000);
}

}  // namespace temper::ops
