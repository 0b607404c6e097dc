// Finding texts that are nearly the same, by MinHash.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"

namespace temper::data {

// A text's words, without case or punctuation, and cut to its two ends if long.
// Texts with the same key are repeats.
std::string RepeatKey(std::string_view text);

// The same on every machine.
uint64_t StableHash(std::string_view bytes);

// Two keys are near if they share about 60% of their runs of four letters.
class NearIndex {
 public:
  // With `discount_common`, runs that many of the keys have do not count, so
  // that texts from one form are not all near each other.
  NearIndex(const std::vector<std::string>& keys, bool discount_common);

  // The indices of those of the keys that are near `key`, ascending.
  std::vector<int> Near(std::string_view key) const;

  // Leaves a key out of later answers, which makes them quicker.
  void Remove(int index);

 private:
  static constexpr int kHashes = 128;
  static constexpr int kBandHashes = 4;
  using Signature = std::array<uint32_t, kHashes>;

  Signature SignatureOf(std::string_view key) const;
  static uint64_t BandOf(const Signature& signature, int first);

  absl::flat_hash_set<uint32_t> common_;
  std::vector<Signature> signatures_;
  absl::flat_hash_map<uint64_t, std::vector<int>> bands_;
};

}  // namespace temper::data
