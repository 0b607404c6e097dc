#include "coordinator/state/item_errors.h"

#include <algorithm>
#include <cmath>

namespace temper::coordinator {
namespace {

double VarianceOf(std::span<const double> folds) {
  return std::pow(stats::WithFolds({}, folds).error, 2);
}

}  // namespace

ItemError ItemErrorOf(const State& state, const v1::Campaign& campaign, int pr,
                      v1::Split split) {
  const v1::TaskSpec& task = campaign.task();
  ItemError error;
  if (task.has_lowest_score()) error.bounds.low = task.lowest_score();
  if (task.has_highest_score()) error.bounds.high = task.highest_score();
  if (!task.same_rows()) return error;
  std::vector<const v1::Run*> runs = state.RunsOf(campaign.name(), pr);
  std::erase_if(runs, [&](const v1::Run* run) {
    return run->split() != split || !run->outcome().has_score() ||
           !run->outcome().has_low();
  });
  double variance = 0;  // Of one run, by its folds.
  for (const v1::Run* run : runs) {
    const v1::Outcome& outcome = run->outcome();
    error.down +=
        (Rounded(outcome.score()) - Rounded(outcome.low())) / runs.size();
    error.up +=
        (Rounded(outcome.high()) - Rounded(outcome.score())) / runs.size();
    variance += VarianceOf({outcome.folds().data(),
                            static_cast<size_t>(outcome.folds_size())}) /
                runs.size();
    error.folds.resize(outcome.folds_size());
    for (int i = 0; i < outcome.folds_size(); ++i) {
      error.folds[i] += outcome.folds(i) / runs.size();
    }
  }
  if (variance == 0) return error;
  // Part of a run's variance is its own luck with each item, which averages
  // out.
  const double share =
      std::max(VarianceOf(error.folds) / variance, 1.0 / runs.size());
  error.down *= std::sqrt(share);
  error.up *= std::sqrt(share);
  return error;
}

}  // namespace temper::coordinator
