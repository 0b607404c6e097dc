#include "coordinator/ranking/verdict.h"

#include <algorithm>

#include "common/stats/sample.h"

namespace temper::coordinator {

v1::Verdict Judge(const std::vector<SealedScores>& finalists,
                  bool lower_is_better) {
  const auto beats = [&](const SealedScores& a, const SealedScores& b) {
    if (a.below_floor || b.below_floor) return !a.below_floor;
    return stats::MeanOf(lower_is_better
                             ? stats::Differences(a.scores, b.scores)
                             : stats::Differences(b.scores, a.scores))
               .PositiveP() < 0.05;
  };
  v1::Verdict verdict;
  for (const SealedScores& own : finalists) {
    const stats::Statistic mean = stats::MeanOf(own.scores);
    v1::Verdict::Finalist& finalist = *verdict.add_finalists();
    finalist.set_pr(own.pr);
    finalist.set_mean(mean.value);
    finalist.mutable_interval()->set_low(mean.value - mean.HalfWidth());
    finalist.mutable_interval()->set_high(mean.value + mean.HalfWidth());
    finalist.set_below_floor(own.below_floor);
    finalist.set_beaten(own.below_floor ||
                        std::ranges::any_of(finalists, [&](const auto& other) {
                          return beats(other, own);
                        }));
    if (!own.below_floor &&
        std::ranges::all_of(finalists, [&](const auto& other) {
          return &other == &own || beats(own, other);
        })) {
      verdict.set_winner(own.pr);
      verdict.set_selected(own.pr != finalists[0].pr);
    }
  }
  return verdict;
}

}  // namespace temper::coordinator
