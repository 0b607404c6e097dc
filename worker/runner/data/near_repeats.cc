#include "worker/runner/data/near_repeats.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/digest.h"
#include "worker/runner/text/words.h"

namespace temper::data {
namespace {

constexpr size_t kBytesAtEachEnd = 500;
constexpr double kNearShare = 0.6;

// SplitMix64's finalizer.
constexpr uint64_t Mixed(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
  return x ^ (x >> 31);
}

std::vector<uint32_t> RunsOf(std::string_view key) {
  const std::string padded =
      absl::StrCat(" ", key, key.size() < 2 ? "   " : " ");
  std::vector<uint32_t> runs(padded.size() - 3);
  for (size_t i = 0; i < runs.size(); ++i) {
    std::memcpy(&runs[i], &padded[i], sizeof(uint32_t));
  }
  return runs;
}

}  // namespace

std::string RepeatKey(std::string_view text) {
  std::string key = absl::StrJoin(text::WordsOf(text), " ");
  if (key.size() <= 2 * kBytesAtEachEnd) return key;
  return key.erase(kBytesAtEachEnd, key.size() - 2 * kBytesAtEachEnd);
}

uint64_t StableHash(std::string_view bytes) {
  return std::stoull(Sha256Hex(bytes).substr(0, 16), nullptr, 16);
}

NearIndex::NearIndex(const std::vector<std::string>& keys,
                     bool discount_common) {
  absl::flat_hash_map<uint32_t, size_t> counts;
  for (size_t i = 0; discount_common && i < keys.size(); ++i) {
    const std::vector<uint32_t> runs = RunsOf(keys[i]);
    for (const uint32_t run :
         absl::flat_hash_set<uint32_t>(runs.begin(), runs.end())) {
      if (++counts[run] > std::max<size_t>(4, keys.size() / 20)) {
        common_.insert(run);
      }
    }
  }
  for (const std::string& key : keys) {
    const Signature& signature = signatures_.emplace_back(SignatureOf(key));
    for (int first = 0; first < kHashes; first += kBandHashes) {
      bands_[BandOf(signature, first)].push_back(signatures_.size() - 1);
    }
  }
}

NearIndex::Signature NearIndex::SignatureOf(std::string_view key) const {
  std::vector<uint32_t> runs = RunsOf(key);
  std::erase_if(runs, [&](uint32_t run) { return common_.contains(run); });
  if (runs.empty()) runs = {Crc32c(key)};
  static constexpr Signature kFactors = [] {
    Signature factors{};
    for (int i = 0; i < kHashes; ++i) factors[i] = Mixed(i + 1) | 1;
    return factors;
  }();
  Signature least;
  least.fill(std::numeric_limits<uint32_t>::max());
  for (const uint32_t run : runs) {
    const auto hash = static_cast<uint32_t>(Mixed(run));
    for (int i = 0; i < kHashes; ++i) {
      least[i] = std::min(least[i], hash * kFactors[i]);
    }
  }
  return least;
}

uint64_t NearIndex::BandOf(const Signature& signature, int first) {
  uint64_t band = first;
  for (int i = first; i < first + kBandHashes; ++i) {
    band = Mixed(band + signature[i]);
  }
  return band;
}

std::vector<int> NearIndex::Near(std::string_view key) const {
  const Signature own = SignatureOf(key);
  std::vector<bool> seen(signatures_.size());
  std::vector<int> near;
  for (int first = 0; first < kHashes; first += kBandHashes) {
    const auto band = bands_.find(BandOf(own, first));
    if (band == bands_.end()) continue;
    for (const int index : band->second) {
      if (seen[index]) continue;
      seen[index] = true;
      int equal = 0;
      for (int i = 0; i < kHashes; ++i) {
        equal += int{own[i] == signatures_[index][i]};
      }
      if (equal >= kNearShare * kHashes) near.push_back(index);
    }
  }
  std::ranges::sort(near);
  return near;
}

void NearIndex::Remove(int index) {
  for (int first = 0; first < kHashes; first += kBandHashes) {
    std::erase(bands_[BandOf(signatures_[index], first)], index);
  }
}

}  // namespace temper::data
