#include "coordinator/state/sealed_result.h"

#include <algorithm>
#include <cmath>

#include "common/api/names.h"
#include "coordinator/state/floor_check.h"
#include "coordinator/state/item_errors.h"

namespace temper::coordinator {

v1::Verdict JudgeHeat(const State& state, const v1::Campaign& campaign,
                      const v1::Final::Heat& heat) {
  const bool lower = campaign.task().lower_is_better();
  std::vector<SealedScores> finalists;
  std::optional<double> worst;
  for (const int pr : heat.prs()) {
    const std::vector<const v1::Run*> runs = state.RunsOf(campaign.name(), pr);
    SealedScores& own = finalists.emplace_back(
        pr, std::vector<double>(campaign.sealed_runs(), NAN),
        IsBelowFloor(campaign, runs, v1::SPLIT_SEALED),
        ItemErrorOf(state, campaign, pr, v1::SPLIT_SEALED));
    for (const v1::Run* run : runs) {
      if (run->split() != v1::SPLIT_SEALED) continue;
      v1::Outcome outcome = run->outcome();
      if (IsForfeited(*run)) outcome.set_failure(v1::FAILURE_FORFEITED);
      if (outcome.has_score()) outcome.set_score(Rounded(outcome.score()));
      const auto score = api::CountedScore(campaign.task(), outcome);
      if (!score) continue;
      own.scores[run->replicate()] = *score;
      if (!worst || (*score > *worst) == lower) worst = score;
    }
  }
  // Where a task has no failure score, a failure counts as the worst result.
  for (SealedScores& finalist : finalists) {
    std::ranges::replace_if(
        finalist.scores, [](double x) { return std::isnan(x); },
        worst.value_or(0));
  }
  v1::Verdict verdict = Judge(finalists, lower);
  verdict.set_group(heat.group());
  for (v1::Verdict::Finalist& finalist : *verdict.mutable_finalists()) {
    const v1::Recipe& recipe = state.prs().at(finalist.pr()).recipe();
    finalist.set_title(recipe.title());
    finalist.set_own_code(recipe.has_trainer());
    finalist.set_forfeited(std::ranges::count_if(
        state.RunsOf(campaign.name(), finalist.pr()),
        [](const v1::Run* run) { return IsForfeited(*run); }));
  }
  return verdict;
}

}  // namespace temper::coordinator
