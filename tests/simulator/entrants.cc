#include "tests/simulator/entrants.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/api/names.h"

namespace temper::coordinator {

absl::Status Entrants::Check(const State& state, bool by_client) {
  const v1::Campaign& campaign = state.campaigns().at(kContested);
  if (!campaign.closed()) return absl::OkStatus();
  for (const auto& [id, run] : state.runs()) {
    if (!api::IsActive(run)) {
      active_runs_.erase(id);
      late_runs_.erase(id);
    } else if (active_runs_.insert(id).second && prs_ && by_client) {
      late_runs_.insert(id);
    }
  }
  const std::vector<int>& all = state.index(kContested).prs;
  if (!prs_) prs_.emplace(all.begin(), all.end());
  for (const int number : all) {
    const v1::Pr& pr = state.prs().at(number);
    if (!state.HasHeldOutScore(pr)) {
      if (std::ranges::none_of(
              state.RunsOf(kContested, number), [&](const v1::Run* run) {
                return api::IsActive(*run) && !late_runs_.contains(run->id());
              })) {
        prs_->erase(number);
      }
      continue;
    }
    const bool finalist =
        std::ranges::any_of(campaign.final().heats(), [&](const auto& heat) {
          return std::ranges::count(heat.prs(), number) > 0;
        });
    if ((finalist || !pr.post_hoc()) && !prs_->contains(number)) {
      return absl::InternalError(absl::StrCat(
          "PR ", number, " was first run after the close, and can win"));
    }
  }
  return absl::OkStatus();
}

}  // namespace temper::coordinator
