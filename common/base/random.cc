#include "common/base/random.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>
#include <set>

#include "absl/log/absl_check.h"

namespace temper {
namespace {

// The Mersenne Twister's initialisation by array, as a seed sequence.
struct ArraySeed {
  using result_type = uint32_t;

  template <typename Words>
  void generate(Words state, Words end) const {
    const uint32_t size = end - state;
    const auto spread = [&](uint32_t i) {
      return static_cast<uint32_t>(state[i - 1] ^ (state[i - 1] >> 30));
    };
    state[0] = 19650218;
    for (uint32_t i = 1; i < size; ++i) state[i] = 1812433253U * spread(i) + i;
    uint32_t i = 1;
    const auto advance = [&] {
      if (++i < size) return;
      state[0] = state[size - 1];
      i = 1;
    };
    for (uint32_t k = 0; k < size; ++k, advance()) {
      const uint32_t j = k % key.size();
      state[i] = (state[i] ^ (spread(i) * 1664525U)) + key[j] + j;
    }
    for (uint32_t k = 1; k < size; ++k, advance()) {
      state[i] = (state[i] ^ (spread(i) * 1566083941U)) - i;
    }
    state[0] = 0x80000000U;
  }

  std::vector<uint32_t> key;
};

uint32_t Low(uint64_t value) { return static_cast<uint32_t>(value); }

}  // namespace

Random::Random(uint64_t seed)
    : Random(std::vector{Low(seed), Low(seed >> 32)}) {}

Random::Random(uint64_t seed, uint32_t stream, uint32_t index)
    : Random(std::vector{index, stream, Low(seed), Low(seed >> 32)}) {}

// NOLINTNEXTLINE(bugprone-random-generator-seed): seeded in the body.
Random::Random(std::vector<uint32_t> key) {
  while (key.size() > 1 && key.back() == 0) key.pop_back();
  ArraySeed seed{std::move(key)};
  engine_.seed(seed);
}

int Random::Below(int n) {
  ABSL_CHECK_GT(n, 0);
  const int shift = std::countl_zero(static_cast<uint32_t>(n));
  while (true) {
    const int draw = static_cast<int>(engine_() >> shift);
    if (draw < n) return draw;
  }
}

double Random::Uniform() {
  const uint64_t high = engine_() >> 5;
  const uint64_t low = engine_() >> 6;
  return static_cast<double>(high << 26 | low) * 0x1p-53;
}

double Random::Normal() {
  const double radius = std::sqrt(-2 * std::log(1 - Uniform()));
  return radius * std::cos(2 * std::numbers::pi * Uniform());
}

std::vector<int> Random::Sample(int n, int count) {
  ABSL_CHECK_LE(count, n);
  // CPython samples from a list or by rejection, whichever takes less memory.
  int table = 1;
  while (table < 3 * count) table *= 4;
  std::vector<int> result;
  if (n <= 21 + (count > 5 ? table : 0)) {
    std::vector<int> pool(n);
    std::iota(pool.begin(), pool.end(), 0);
    for (int i = 0; i < count; ++i) {
      const int slot = Below(n - i);
      result.push_back(pool[slot]);
      pool[slot] = pool[n - i - 1];
    }
    return result;
  }
  for (std::set<int> seen; std::ssize(result) < count;) {
    const int draw = Below(n);
    if (seen.insert(draw).second) result.push_back(draw);
  }
  return result;
}

}  // namespace temper
