// Seeded random numbers that are the same on every machine.
#pragma once

#include <cstdint>
#include <random>
#include <utility>
#include <vector>

namespace temper {

// Draws exactly as CPython's `random.Random` does.
class Random {
 public:
  // random.Random(seed)
  explicit Random(uint64_t seed);
  // random.Random(seed << 64 | stream << 32 | index): one of many independent
  // generators from one seed.
  Random(uint64_t seed, uint32_t stream, uint32_t index);

  // randrange(n)
  int Below(int n);
  // random()
  double Uniform();
  // A standard normal, from two uniform draws. Unlike gauss(), keeps no spare.
  double Normal();
  // sample(range(n), count)
  std::vector<int> Sample(int n, int count);

  template <typename T>
  void Shuffle(std::vector<T>& things) {
    for (int i = static_cast<int>(things.size()) - 1; i > 0; --i) {
      std::swap(things[i], things[Below(i + 1)]);
    }
  }

  template <typename T>
  const T& Choice(const std::vector<T>& things) {
    return things[Below(things.size())];
  }

 private:
  explicit Random(std::vector<uint32_t> key);

  std::mt19937 engine_;
};

}  // namespace temper
