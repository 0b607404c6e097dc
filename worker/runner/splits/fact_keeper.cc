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

FactKeeper::FactKeeper(const score::Quiz& rows, double share) {
  for (const score::QuizItem& row : rows) {
    data::Words& words =
        words_.emplace_back(data::Wording(row.answers[0]).words);
    if (row.is_document() || words.size() > kMostWordsOfAFact) words.clear();
    std::ranges::sort(words);
    words.erase(std::ranges::unique(words).begin(), words.end());
    for (const uint32_t word : words) ++spare_[word];
  }
  for (auto& [word, count] : spare_) {
    count = std::clamp<int>(std::ceil(kSlack * share * count), 1,
                            std::max(count - 1, 1));
  }
}

bool FactKeeper::Spare(const std::vector<int>& rows) {
  absl::flat_hash_map<uint32_t, int> wanted;
  for (const int row : rows) {
    for (const uint32_t word : words_[row]) {
      if (++wanted[word] > spare_[word]) return false;
    }
  }
  for (const auto& [word, count] : wanted) spare_[word] -= count;
  return true;
}

}  // namespace temper::splits
