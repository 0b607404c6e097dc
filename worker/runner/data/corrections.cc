#include "worker/runner/data/corrections.h"

#include <algorithm>
#include <set>
#include <string_view>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"

namespace temper::data {
namespace {

constexpr size_t kLettersInARun = 5;
constexpr size_t kMostWithARun = 100;
constexpr size_t kCandidatesOfAText = 8;

absl::flat_hash_set<std::string_view> RunsOf(std::string_view text) {
  absl::flat_hash_set<std::string_view> runs;
  for (size_t i = 0; i == 0 || i + kLettersInARun <= text.size(); ++i) {
    runs.insert(text.substr(i, kLettersInARun));
  }
  return runs;
}

}  // namespace

std::map<size_t, size_t> PairCorrections(const std::vector<std::string>& added,
                                         const std::vector<std::string>& gone) {
  absl::flat_hash_map<std::string_view, std::vector<int>> holders;
  for (int g = 0; g < std::ssize(gone); ++g) {
    for (const std::string_view run : RunsOf(gone[g])) {
      holders[run].push_back(g);
    }
  }
  using Pair = std::tuple<double, size_t, size_t>;  // Unlikeness, added, gone.
  std::vector<Pair> pairs;
  for (size_t a = 0; a < added.size() && !gone.empty(); ++a) {
    absl::flat_hash_map<int, int> shared;
    for (const std::string_view run : RunsOf(added[a])) {
      const auto found = holders.find(run);
      if (found == holders.end() || found->second.size() > kMostWithARun) {
        continue;
      }
      for (const int g : found->second) ++shared[g];
    }
    std::vector<Pair> own;
    own.reserve(shared.size());
    for (const auto [g, runs] : shared) {
      own.emplace_back(-1.0 * runs / (added[a].size() + gone[g].size() + 1), a,
                       g);
    }
    const auto best = own.begin() + static_cast<int>(std::min(
                                        own.size(), kCandidatesOfAText));
    std::ranges::nth_element(own, best);
    pairs.insert(pairs.end(), own.begin(), best);
  }
  std::ranges::sort(pairs);
  std::map<size_t, size_t> paired;
  std::set<size_t> taken;
  for (const auto& [unlikeness, a, g] : pairs) {
    if (!paired.contains(a) && taken.insert(g).second) paired[a] = g;
  }
  return paired;
}

}  // namespace temper::data
