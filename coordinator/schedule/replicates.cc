#include "coordinator/schedule/replicates.h"

#include <algorithm>
#include <cmath>

#include "common/api/names.h"
#include "common/base/limits.h"
#include "common/base/status.h"
#include "coordinator/ranking/replication.h"
#include "coordinator/schedule/admission.h"
#include "coordinator/schedule/attempt.h"
#include "coordinator/schedule/placement.h"

namespace temper::coordinator {
namespace {

// Queues the PR on the first `count` topologies that it lacks. A cancelled run
// counts as lacking, so that no one can cherry-pick topologies. But the PR's
// first run is requeued only if someone asked for it.
void QueueNext(const std::string& campaign, int pr, int count,
               v1::Origin origin, bool late, Decision& decision) {
  const auto runs = HeldOutRuns(decision.state, campaign, pr);
  for (int topology = 0; count > 0 && topology < kMaxTopologies; ++topology) {
    const auto found = runs.find(topology);
    if (found != runs.end() &&
        (found->second->state() != v1::RUN_STATE_CANCELLED ||
         (topology == 0 && origin != v1::ORIGIN_ASKED))) {
      continue;
    }
    QueueHeldOut(campaign, pr, topology,
                 topology == 0 ? v1::ORIGIN_UNSPECIFIED : origin, late,
                 decision);
    --count;
  }
}

std::vector<int> DueRound(const v1::Campaign& campaign,
                          const CampaignIndex& index,
                          const std::string& group) {
  const Spending& spending = index.meter.spending.at(group);
  const bool field_is_in =
      campaign.closed() && index.meter.active_entrants == 0;
  // With no deadline, wait until the remaining PRs are scored.
  if (campaign.closed() && !field_is_in && !campaign.has_deadline()) return {};
  Budget budget =
      Budget::Earned(campaign.replicate_share(), spending.first_runs,
                     campaign.finalists() * campaign.sealed_runs());
  // Leaders that are slow to train get fewer replicates for the same share.
  budget.spent = spending.first_seconds > 0
                     ? spending.share_seconds / spending.first_seconds *
                           spending.first_runs
                     : spending.share_runs;
  budget.closing = field_is_in;
  return PlanRound(index.contests.at(group), budget);
}

int IdleSlots(const State& state, const v1::Campaign& campaign,
              absl::Time now) {
  // Queued runs that can start have first claim on the free devices.
  const bool wanted =
      std::ranges::any_of(state.queue(), [&](const auto& entry) {
        return !ObstacleTo(state, state.runs().at(*entry.second.begin()), now);
      });
  if (wanted || campaign.closed()) return 0;
  return CapacityFor(state, campaign, now).free_for_secrets /
         std::round(state.index(campaign.name()).meter.pace.width());
}

}  // namespace

std::map<int, const v1::Run*> HeldOutRuns(const State& state,
                                          const std::string& campaign, int pr) {
  std::map<int, const v1::Run*> runs;
  for (const v1::Run* run : state.RunsOf(campaign, pr)) {
    if (run->split() == v1::SPLIT_HELDOUT) runs[run->replicate()] = run;
  }
  return runs;
}

int CountHeldOutRuns(const State& state, const std::string& campaign, int pr,
                     bool of_others) {
  return std::ranges::count_if(
      HeldOutRuns(state, campaign, pr), [&](const auto& entry) {
        const v1::Run& run = *entry.second;
        const bool others =
            !run.payer().empty() && run.payer() != state.PrOf(run).author();
        return run.state() != v1::RUN_STATE_CANCELLED && others == of_others;
      });
}

v1::Run& QueueHeldOut(const std::string& campaign, int pr, int topology,
                      v1::Origin origin, bool late, Decision& decision) {
  const auto runs = HeldOutRuns(decision.state, campaign, pr);
  if (const auto found = runs.find(topology); found != runs.end()) {
    v1::Run run = Requeued(*found->second, late);
    run.set_origin(origin);
    run.clear_payer();
    if (const v1::Pr& own = decision.state.PrOf(run);
        PayerOf(*found->second, own) != PayerOf(run, own)) {
      // The next payer is not charged for an attempt that another asked for.
      run.set_lost_device_seconds(run.lost_device_seconds() +
                                  run.device_seconds());
      run.clear_device_seconds();
    }
    decision.Put(run);
  } else {
    decision.Queue(campaign, pr, v1::SPLIT_HELDOUT, topology, origin)
        .set_late(late);
  }
  return decision.change.runs.back();
}

void QueueFirstHeldOutRuns(const v1::Run& scored, Decision& decision) {
  const v1::Pr& pr = decision.state.PrOf(scored);
  // A hypothesis can put a PR on the board early, and so get it its first run.
  const auto runs = HeldOutRuns(decision.state, pr.campaign(), pr.number());
  const bool has_first =
      runs.contains(0) && runs.at(0)->state() != v1::RUN_STATE_CANCELLED;
  QueueNext(pr.campaign(), pr.number(),
            std::max(1, pr.heldout_runs()) - (has_first ? 1 : 0),
            v1::ORIGIN_ASKED, scored.late(), decision);
}

absl::Status AskForReplicates(const v1::Campaign& campaign, int number,
                              int runs, bool in_all, Decision& decision) {
  const State& state = decision.state;
  const std::string& name = campaign.name();
  if (number == 0 && !campaign.task().has_base_model()) {
    return BadInput(campaign.task().name(), " has no base model");
  }
  const v1::Run& first = *state.RunsOf(name, number).front();
  const v1::Pr& pr = state.PrOf(first);
  const bool later = number != 0 && api::IsActive(first);
  if (number != 0 && !later && first.state() != v1::RUN_STATE_SCORED) {
    return absl::FailedPreconditionError(absl::StrCat(
        "PR ", number, " gets no held-out run, since its public run is ",
        api::Name(first.state())));
  }
  const int own = later ? std::max(1, pr.heldout_runs())
                        : CountHeldOutRuns(state, name, number, false);
  const int has =
      own + (later ? 0 : CountHeldOutRuns(state, name, number, true));
  if (runs < 1 || runs > kMaxHeldOutRuns - (in_all ? 0 : own)) {
    return BadInput("--runs must be 1 or more, and a PR has at most ",
                    kMaxHeldOutRuns, " held-out runs; this one has ", own);
  }
  const int more = in_all ? runs - has : runs;
  if (more <= 0) return absl::OkStatus();
  if (later && campaign.closed() && !pr.post_hoc()) {
    return absl::FailedPreconditionError(absl::StrCat(
        name,
        " is closed, and its final would have to wait for these runs; "
        "ask again once the public run of PR ",
        number, " has ended"));
  }
  RunRequest request{
      .campaign = name, .items = {{&pr, more}}, .for_author = true};
  if (number != 0) request.payer = pr.author();
  ASSIGN_OR_RETURN(const bool late, Admit(request, decision));
  if (later) {
    decision.change.prs.emplace_back(pr).set_heldout_runs(has + more);
  } else {
    QueueNext(name, number, more, v1::ORIGIN_ASKED, late, decision);
  }
  return absl::OkStatus();
}

void PlanReplicates(const v1::Campaign& campaign, Decision& decision) {
  if (campaign.replicate_share() == 0 || campaign.paused() ||
      campaign.has_final()) {
    return;
  }
  const CampaignIndex& index = decision.state.index(campaign.name());
  std::optional<int> idle;
  for (const auto& [group, spending] : index.meter.spending) {
    if (spending.share_active > 0) continue;
    const Contest& contest = index.contests.at(group);
    std::vector<int> prs = DueRound(campaign, index, group);
    const v1::Origin origin = prs.empty() ? v1::ORIGIN_IDLE : v1::ORIGIN_SHARE;
    if (prs.empty()) {
      if (!idle) idle = IdleSlots(decision.state, campaign, decision.now);
      if (*idle > 0) prs = PlanIdleRound(contest, *idle);
      *idle -= prs.size();
    }
    for (const int pr : prs) {
      QueueNext(campaign.name(), pr, 1, origin, /*late=*/false, decision);
    }
  }
}

bool ReplicatesRemain(const State& state, const v1::Campaign& campaign) {
  const CampaignIndex& index = state.index(campaign.name());
  return std::ranges::any_of(index.meter.spending, [&](const auto& entry) {
    const auto& [group, spending] = entry;
    return spending.share_active + spending.idle_active > 0 ||
           !DueRound(campaign, index, group).empty();
  });
}

}  // namespace temper::coordinator
