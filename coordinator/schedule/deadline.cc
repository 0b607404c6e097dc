#include "coordinator/schedule/deadline.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "common/api/names.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "coordinator/schedule/attempt.h"
#include "coordinator/schedule/forecast.h"

namespace temper::coordinator {
namespace {

// Smaller than the margin at which a campaign closes, which leaves time for the
// last replicates.
constexpr double kFinalMargin = 1.25;
// Fixed overhead for ticks, calls and runner startup. A proportional margin on
// short runs would not cover it.
constexpr absl::Duration kSlack = absl::Seconds(5);
// A newcomer that lengthens the final by less than this is as fast as the rest.
constexpr double kSameSpeed = 1.05;

}  // namespace

void FinalPlan::NoteDevices(int devices, bool settled, absl::Time steady) {
  settled_ = settled;
  if (devices >= peak_ || steady - peak_time_ > absl::Minutes(10)) {
    peak_ = devices;
    peak_time_ = steady;
  }
}

bool FinalPlan::KeepOutSlowNewcomer(const v1::Campaign& campaign,
                                    Decision& decision) {
  const State& state = decision.state;
  if (!campaign.has_deadline() || devices() == 0) return false;
  const std::vector<int> leaders = FinalistsOf(state, campaign);
  if (!finalists_) finalists_ = leaders;
  const auto time_for = [&](const std::vector<int>& prs) {
    return *TimeForFinal(state, campaign, prs, devices());
  };
  std::vector<int> newcomers = leaders;
  std::erase_if(newcomers, [&](int pr) {
    return std::ranges::count(*finalists_, pr) > 0;
  });
  const absl::Duration needed = time_for(leaders);
  const absl::Duration left = ToTime(campaign.deadline()) - decision.now;
  if (newcomers.empty() || kFinalMargin * needed + kSlack <= left ||
      needed <= kSameSpeed * time_for(*finalists_)) {
    finalists_ = leaders;
    return false;
  }
  const int slowest =
      std::ranges::max(newcomers, {}, [&](int pr) { return time_for({pr}); });
  decision.MakePostHoc(
      state.prs().at(slowest),
      absl::StrFormat(
          "with it the final needed %s, and %s were left",
          FormatSeconds(absl::ToDoubleSeconds(kFinalMargin * needed + kSlack)),
          FormatSeconds(std::max(absl::ToDoubleSeconds(left), 0.0))));
  return true;
}

bool FinalPlan::IsPressed(const v1::Campaign& campaign,
                          const Decision& decision) const {
  if (!campaign.has_deadline()) return false;
  const State& state = decision.state;
  const auto final =
      TimeForFinal(state, campaign, FinalistsOf(state, campaign), devices());
  const absl::Duration needed = !final ? absl::ZeroDuration()
                                : campaign.closed()
                                    ? kFinalMargin * *final + kSlack
                                    : kDeadlineMargin * *final + 2 * kSlack;
  return decision.now + needed >= ToTime(campaign.deadline());
}

void ForfeitDraggingTrainers(const v1::Campaign& campaign, Decision& decision) {
  const State& state = decision.state;
  for (const int number : FinalistsOf(state, campaign)) {
    const v1::Pr& pr = state.prs().at(number);
    if (!pr.recipe().has_trainer()) continue;
    const double longest =
        2 * SecondsOfRun(state, campaign.name(), pr).value_or(INFINITY) +
        absl::ToDoubleSeconds(kSlack);
    std::vector<const v1::Run*> open = state.RunsOf(campaign.name(), number);
    std::erase_if(open, [](const v1::Run* run) {
      return run->split() != v1::SPLIT_SEALED ||
             (!api::IsActive(*run) && !api::IsParked(*run));
    });
    if (std::ranges::none_of(open, [&](const v1::Run* run) {
          return run->outcome().failure() == v1::FAILURE_STALLED ||
                 RunningDeviceSeconds(*run) > longest * DevicesOf(*run);
        })) {
      continue;
    }
    for (const v1::Run* run : open) {
      v1::Run forfeited = Cancelled(*run);
      forfeited.clear_outcome();
      decision.Put(forfeited);
    }
  }
}

}  // namespace temper::coordinator
