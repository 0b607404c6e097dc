#include "worker/runner/data/corrections.h"

#include <algorithm>
#include <set>
#include <string_view>
#include <tuple>

#include "absl/container/flat_hash_set.h"

namespace temper::data {
namespace {

using Trigrams = absl::flat_hash_set<std::string_view>;

std::vector<Trigrams> TrigramsOf(const std::vector<std::string>& texts) {
  std::vector<Trigrams> all;
  for (const std::string_view text : texts) {
    Trigrams& own = all.emplace_back();
    for (size_t i = 0; i <= text.size(); ++i) own.insert(text.substr(i, 3));
  }
  return all;
}

double Jaccard(const Trigrams& a, const Trigrams& b) {
  const double shared = std::ranges::count_if(
      a, [&](std::string_view trigram) { return b.contains(trigram); });
  return shared / (a.size() + b.size() - shared);
}

}  // namespace

std::map<size_t, size_t> PairCorrections(const std::vector<std::string>& added,
                                         const std::vector<std::string>& gone) {
  std::map<size_t, size_t> paired;
  if (gone.empty() || added.size() * gone.size() > kMostCorrectionPairs) {
    return paired;
  }
  const std::vector<Trigrams> of_added = TrigramsOf(added);
  const std::vector<Trigrams> of_gone = TrigramsOf(gone);
  std::vector<std::tuple<double, size_t, size_t>> pairs;
  for (size_t a = 0; a < added.size(); ++a) {
    for (size_t g = 0; g < gone.size(); ++g) {
      pairs.emplace_back(-Jaccard(of_added[a], of_gone[g]), a, g);
    }
  }
  std::ranges::sort(pairs);
  std::set<size_t> taken;
  for (const auto& [unlikeness, a, g] : pairs) {
    if (!paired.contains(a) && taken.insert(g).second) paired[a] = g;
  }
  return paired;
}

}  // namespace temper::data
