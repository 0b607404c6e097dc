#include "worker/runner/splits/fact_keeper.h"

#include <algorithm>
#include <cmath>

namespace temper::splits {
namespace {

constexpr size_t kMostWordsOfAFact = 40;
// Without some slack, the words that every reply has would hold back the last
// rows.
constexpr double kSlack = 1.25;

}  // namespace

FactKeeper::FactKeeper(const score::Quiz& rows,
                       const std::vector<std::vector<int>>& wordings,
                       double share) {
  for (const std::vector<int>& wording : wordings) {
    data::Words& words = words_.emplace_back();
    for (const int row : wording) {
      const data::Words own = data::Wording(rows[row].answers[0]).words;
      if (rows[row].is_document() || own.size() > kMostWordsOfAFact) continue;
      words.insert(words.end(), own.begin(), own.end());
    }
    std::ranges::sort(words);
    words.erase(std::ranges::unique(words).begin(), words.end());
    for (const uint32_t word : words) ++spare_[word];
  }
  for (auto& [word, count] : spare_) {
    count = std::clamp<int>(std::ceil(kSlack * share * count), 1,
                            std::max(count - 1, 1));
  }
}

bool FactKeeper::Spare(size_t wording) {
  const data::Words& words = words_[wording];
  if (std::ranges::any_of(words,
                          [&](uint32_t word) { return spare_[word] == 0; })) {
    return false;
  }
  for (const uint32_t word : words) --spare_[word];
  return true;
}

}  // namespace temper::splits
