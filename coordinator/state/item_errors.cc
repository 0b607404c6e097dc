#include "coordinator/state/item_errors.h"

namespace temper::coordinator {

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
  for (const v1::Run* run : runs) {
    const v1::Outcome& outcome = run->outcome();
    error.down +=
        (Rounded(outcome.score()) - Rounded(outcome.low())) / runs.size();
    error.up +=
        (Rounded(outcome.high()) - Rounded(outcome.score())) / runs.size();
    error.folds.resize(outcome.folds_size());
    for (int i = 0; i < outcome.folds_size(); ++i)
      error.folds[i] += outcome.folds(i) / runs.size();
  }
  return error;
}

}  // namespace temper::coordinator
