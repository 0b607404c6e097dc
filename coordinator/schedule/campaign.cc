#include "coordinator/schedule/campaign.h"

#include "common/api/names.h"
#include "common/base/clock.h"
#include "common/base/status.h"
#include "coordinator/ranking/replication.h"
#include "coordinator/schedule/attempt.h"
#include "coordinator/schedule/forecast.h"
#include "coordinator/schedule/replicates.h"

namespace temper::coordinator {
namespace {

// Smaller than the margin at which a campaign closes, which leaves time for the
// last replicates.
constexpr double kFinalMargin = 1.25;
// Fixed overhead for ticks, calls and runner startup. A proportional margin on
// short runs would not cover it.
constexpr absl::Duration kSlack = absl::Seconds(5);

bool DeadlineNears(const v1::Campaign& campaign, int devices,
                   const Decision& decision) {
  if (!campaign.has_deadline()) return false;
  const auto final = TimeForFinal(decision.state, campaign, devices);
  const absl::Duration needed = !final ? absl::ZeroDuration()
                                : campaign.closed()
                                    ? kFinalMargin * *final + kSlack
                                    : kDeadlineMargin * *final + 2 * kSlack;
  return decision.now + needed >= ToTime(campaign.deadline());
}

void StartFinal(v1::Campaign campaign, Decision& decision) {
  const State& state = decision.state;
  const std::string& name = campaign.name();
  v1::Final& final = *campaign.mutable_final();
  *final.mutable_start_time() = ToTimestamp(decision.now);
  for (const auto& [group, contest] : state.index(name).contests) {
    const std::vector<int> prs = Finalists(contest, campaign.finalists());
    if (prs.empty()) continue;
    v1::Final::Heat& heat = *final.add_heats();
    heat.set_group(group);
    heat.mutable_prs()->Assign(prs.begin(), prs.end());
  }
  decision.Put(campaign, v1::EVENT_KIND_FINAL_STARTED);
  // Cancel queued replicates, which can no longer change the finalists.
  for (const auto& [lane, ids] : state.queue()) {
    if (lane.campaign != name ||
        (lane.tier != Tier::kReserved && lane.tier != Tier::kIdle)) {
      continue;
    }
    for (const int id : ids) {
      decision.Put(Cancelled(state.runs().at(id), decision.now));
    }
  }
  if (campaign.task().has_base_model() && !final.heats().empty()) {
    decision.Queue(name, 0, v1::SPLIT_SEALED);
  }
  for (int topology = 0; topology < campaign.sealed_runs(); ++topology) {
    for (const v1::Final::Heat& heat : final.heats()) {
      for (const int pr : heat.prs()) {
        decision.Queue(name, pr, v1::SPLIT_SEALED, topology, v1::ORIGIN_FINAL);
      }
    }
  }
}

// A parked run blocks the final until it is retried: dropping its topology
// could bias the result.
bool SealedScoresAreIn(const State& state, const v1::Campaign& campaign) {
  for (const v1::Final::Heat& heat : campaign.final().heats()) {
    for (const int pr : heat.prs()) {
      for (const v1::Run* run : state.RunsOf(campaign.name(), pr)) {
        if (run->split() == v1::SPLIT_SEALED &&
            (api::IsActive(*run) || api::IsParked(*run))) {
          return false;
        }
      }
    }
  }
  return true;
}

}  // namespace

absl::Status OpenCampaign(v1::Campaign campaign, Decision& decision) {
  const std::string& name = campaign.name();
  if (decision.state.campaigns().contains(name)) {
    return BadInput("there is already a campaign '", name,
                    "'; give this one another name");
  }
  *campaign.mutable_create_time() = ToTimestamp(decision.now);
  campaign.clear_closed();
  campaign.clear_final();
  campaign.clear_unsealed();
  decision.Put(campaign, v1::EVENT_KIND_CAMPAIGN_CREATED);
  if (campaign.task().has_base_model()) {
    decision.Queue(name, 0, v1::SPLIT_PUBLIC);
    decision.Queue(name, 0, v1::SPLIT_HELDOUT);
  }
  return absl::OkStatus();
}

void CloseCampaign(v1::Campaign campaign, Decision& decision) {
  if (campaign.closed()) return;
  campaign.set_closed(true);
  decision.Put(campaign, v1::EVENT_KIND_CAMPAIGN_CLOSED);
}

void PauseCampaign(v1::Campaign campaign, bool paused, Decision& decision) {
  if (campaign.paused() == paused) return;
  campaign.set_paused(paused);
  decision.Put(campaign, paused ? v1::EVENT_KIND_CAMPAIGN_PAUSED
                                : v1::EVENT_KIND_CAMPAIGN_RESUMED);
}

absl::Status UnsealCampaign(v1::Campaign campaign, Decision& decision) {
  if (!campaign.final().has_end_time()) {
    return absl::FailedPreconditionError(
        absl::StrCat("the final of ", campaign.name(), " has not ended; ",
                     campaign.closed() ? "`temper board` says where it stands"
                                       : "`temper campaign close` starts it"));
  }
  if (campaign.unsealed()) return absl::OkStatus();
  campaign.set_unsealed(true);
  decision.Put(campaign, v1::EVENT_KIND_CAMPAIGN_UNSEALED);
  return absl::OkStatus();
}

void AdvanceCampaign(const v1::Campaign& campaign, int devices,
                     Decision& decision) {
  const State& state = decision.state;
  if (campaign.final().has_end_time()) return;
  if (campaign.has_final()) {
    if (!SealedScoresAreIn(state, campaign)) return;
    v1::Campaign ended = campaign;
    *ended.mutable_final()->mutable_end_time() = ToTimestamp(decision.now);
    decision.Put(ended, v1::EVENT_KIND_FINAL_ENDED);
    return;
  }
  const bool hurried = DeadlineNears(campaign, devices, decision);
  if (!campaign.closed() && hurried) {
    CloseCampaign(campaign, decision);
  } else if (campaign.closed() &&
             (hurried ||
              (state.index(campaign.name()).meter.active_entrants == 0 &&
               !ReplicatesRemain(state, campaign)))) {
    StartFinal(campaign, decision);
  } else {
    PlanReplicates(campaign, decision);
  }
}

}  // namespace temper::coordinator
