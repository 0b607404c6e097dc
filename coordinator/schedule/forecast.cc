#include "coordinator/schedule/forecast.h"

#include <algorithm>
#include <cmath>

#include "common/base/clock.h"
#include "coordinator/ranking/replication.h"
#include "coordinator/schedule/placement.h"

namespace temper::coordinator {
namespace {

bool OnGpus(const v1::Campaign& campaign) { return campaign.gpus() > 0; }

const Pace& PaceOf(const State& state, const std::string& campaign) {
  return state.index(campaign).meter.pace;
}

// The wall-clock seconds of one run.
std::optional<double> WallSeconds(const Pace& pace, const v1::Recipe& recipe) {
  const auto seconds = pace.Seconds(Load::Of(recipe));
  return seconds ? std::optional(*seconds / pace.width()) : std::nullopt;
}

// When each of the fleet's GPUs, or of its CPU workers, comes free.
class Timeline {
 public:
  explicit Timeline(int devices) {
    for (int i = 0; i < devices; ++i) free_.insert(0);
  }

  // Books the first `width` devices to come free. Returns the start.
  std::optional<double> Book(int width, std::optional<double> seconds) {
    if (free_.empty() || !std::isfinite(*free_.begin())) return std::nullopt;
    width = std::min<int>(width, free_.size());
    const auto last = std::next(free_.begin(), width - 1);
    const double start = *last;
    free_.erase(free_.begin(), std::next(last));
    for (int i = 0; i < width; ++i) {
      free_.insert(start + seconds.value_or(INFINITY));
    }
    return std::isfinite(start) ? std::optional(start) : std::nullopt;
  }

 private:
  std::multiset<double> free_;
};

}  // namespace

std::optional<absl::Duration> TimeForBacklog(const State& state,
                                             const v1::Campaign& campaign,
                                             absl::Time now,
                                             const v1::Recipe& recipe,
                                             int more) {
  const Pace& pace = PaceOf(state, campaign.name());
  // About half of the runs are secret.
  const Capacity capacity = CapacityFor(state, campaign, now);
  const int devices = std::min(capacity.devices, 2 * capacity.for_secrets);
  std::optional<double> seconds = pace.Seconds(Load::Of(recipe, more));
  if (!seconds || devices == 0) return std::nullopt;
  for (const auto& [name, other] : state.campaigns()) {
    if (OnGpus(other) != OnGpus(campaign) ||
        (other.paused() && name != campaign.name())) {
      continue;
    }
    *seconds += PaceOf(state, name)
                    .Seconds(state.index(name).meter.backlog)
                    .value_or(0);
  }
  // However many devices there are, a held-out run follows its public run.
  return absl::Seconds(std::max(
      *seconds / devices, std::min(more, 2) * *WallSeconds(pace, recipe)));
}

std::optional<absl::Duration> TimeForFinal(const State& state,
                                           const v1::Campaign& campaign,
                                           int devices) {
  const CampaignIndex& index = state.index(campaign.name());
  const Pace& pace = index.meter.pace;
  const auto base = WallSeconds(pace, v1::Recipe::default_instance());
  if (!base || devices == 0) return std::nullopt;
  double total = 0;
  double longest = 0;
  for (const auto& [group, contest] : index.contests) {
    for (const int pr : Finalists(contest, campaign.finalists())) {
      const double seconds = *WallSeconds(pace, state.prs().at(pr).recipe());
      total += seconds * campaign.sealed_runs();
      longest = std::max(longest, seconds);
    }
  }
  const double slots = std::max(1.0, std::floor(devices / pace.width()));
  // The base model runs first. The last term bounds the wait for a straggler.
  return absl::Seconds((campaign.task().has_base_model() ? *base : 0) +
                       total / slots + longest * (1 - 1 / slots));
}

std::vector<std::optional<double>> WaitsOf(
    const State& state, const std::vector<const v1::Run*>& order,
    absl::Time now) {
  std::map<bool, Timeline> timelines;
  const auto book = [&](const v1::Run& run, absl::Duration done) {
    const v1::Campaign& campaign = state.campaigns().at(run.campaign());
    if (!timelines.contains(OnGpus(campaign))) {
      timelines.emplace(OnGpus(campaign),
                        CapacityFor(state, campaign, now).devices);
    }
    const Pace& pace = PaceOf(state, run.campaign());
    auto seconds = WallSeconds(pace, state.PrOf(run).recipe());
    // Its held-out run will go ahead of whatever waits now.
    const int runs = run.pr() != 0 && run.split() == v1::SPLIT_PUBLIC ? 2 : 1;
    if (seconds) {
      seconds = std::max(runs * *seconds - absl::ToDoubleSeconds(done),
                         (runs - 1) * *seconds);
    }
    return timelines.at(OnGpus(campaign))
        .Book(std::lround(pace.width()), seconds);
  };
  for (const auto& [end, id] : state.leases()) {
    const v1::Run& run = state.runs().at(id);
    book(run, now - ToTime(run.attempt().start_time()));
  }
  std::vector<std::optional<double>> waits;
  for (const v1::Run* run : order) {
    std::optional<double>& wait = waits.emplace_back();
    if (!ObstacleTo(state, *run, now)) wait = book(*run, absl::ZeroDuration());
    if (wait) {
      wait = std::max(*wait,
                      absl::ToDoubleSeconds(ToTime(run->retry_time()) - now));
    }
  }
  return waits;
}

}  // namespace temper::coordinator
