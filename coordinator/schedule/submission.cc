#include "coordinator/schedule/submission.h"

#include "common/clock.h"
#include "common/names.h"
#include "common/status.h"
#include "coordinator/schedule/attempt.h"

namespace temper {
namespace {

void Requeue(v1::Run run, Decision& decision) {
  run.set_state(v1::RUN_STATE_QUEUED);
  run.clear_outcome();
  run.clear_lost_attempts();
  decision.Put(run);
}

}  // namespace

absl::Status OpenCampaign(v1::Campaign campaign, Decision& decision) {
  const std::string& name = campaign.name();
  if (decision.state.campaigns().contains(name)) {
    return BadInput("there is already a campaign '", name,
                    "'; give this one another name");
  }
  *campaign.mutable_create_time() = ToTimestamp(decision.now);
  campaign.set_closed(false);
  decision.change.campaigns.push_back(campaign);
  decision.Record(v1::EVENT_KIND_CAMPAIGN_CREATED, name, 0);
  if (campaign.task().has_base_model()) {
    decision.Queue(name, 0, v1::SPLIT_PUBLIC);
    decision.Queue(name, 0, v1::SPLIT_HELDOUT);
  }
  return absl::OkStatus();
}

void CloseCampaign(v1::Campaign campaign, Decision& decision) {
  if (campaign.closed()) return;
  campaign.set_closed(true);
  decision.Record(v1::EVENT_KIND_CAMPAIGN_CLOSED, campaign.name(), 0);
  decision.change.campaigns.push_back(std::move(campaign));
}

absl::StatusOr<int> SubmitPr(v1::Pr pr, Decision& decision) {
  const State& state = decision.state;
  const v1::Campaign& campaign = state.campaigns().at(pr.campaign());
  if (pr.parent() != 0) {
    ASSIGN_OR_RETURN(const v1::Pr* parent,
                     Annotate(state.FindPr(pr.parent()), "--parent"));
    if (parent->campaign() != pr.campaign()) {
      return BadInput("--parent: PR ", pr.parent(), " is in campaign ",
                      parent->campaign(), ", not ", pr.campaign());
    }
  }
  if (const v1::Pr* earlier = state.PrWithHash(pr.campaign(), pr.hash())) {
    return earlier->number();
  }
  if (campaign.closed()) {
    return absl::FailedPreconditionError(
        absl::StrCat("campaign ", campaign.name(), " is closed"));
  }
  if (campaign.has_deadline() && decision.now >= ToTime(campaign.deadline())) {
    return absl::FailedPreconditionError(
        absl::StrCat("the deadline of campaign ", campaign.name(), " was ",
                     FormatTime(campaign.deadline())));
  }
  pr.set_number(state.prs().size() + 1);
  *pr.mutable_create_time() = ToTimestamp(decision.now);
  decision.change.prs.push_back(pr);
  decision.Record(v1::EVENT_KIND_PR_SUBMITTED, pr.campaign(), pr.number());
  decision.Queue(pr.campaign(), pr.number(), v1::SPLIT_PUBLIC);
  return pr.number();
}

absl::Status CancelPr(const v1::Pr& pr, Decision& decision) {
  const v1::PrState state = StateOfPr(decision.state, pr);
  if (state == v1::PR_STATE_SCORED || state == v1::PR_STATE_FAILED) {
    return absl::FailedPreconditionError(
        absl::StrCat("PR ", pr.number(), " has already ended: ", Name(state)));
  }
  for (const v1::Run* run : decision.state.RunsOf(pr.campaign(), pr.number())) {
    if (IsActive(*run)) decision.Put(Ended(*run, v1::RUN_STATE_CANCELLED));
  }
  return absl::OkStatus();
}

absl::Status PlacePr(const v1::Campaign& campaign, int pr, int gpus,
                     Decision& decision) {
  const int fewest = std::min(campaign.gpus(), 1);
  if (gpus < fewest || gpus > campaign.gpus()) {
    return BadInput("a run of ", campaign.name(), " takes from ", fewest,
                    " to ", campaign.gpus(), " GPUs");
  }
  for (const v1::Run* run : decision.state.RunsOf(campaign.name(), pr)) {
    if (IsActive(*run)) {
      decision.change.runs.emplace_back(*run).set_forced_gpus(gpus);
    }
  }
  if (!decision.change.runs.empty()) return absl::OkStatus();
  return absl::FailedPreconditionError("nothing of it is queued or running");
}

absl::Status RetryPr(const v1::Pr& pr, Decision& decision) {
  const State& state = decision.state;
  std::string why = "it is " + Name(StateOfPr(state, pr));
  std::set<const v1::Run*> again;
  for (const v1::Run* run : state.RunsOf(pr.campaign(), pr.number())) {
    if (IsActive(*run) || run->state() == v1::RUN_STATE_SCORED) continue;
    if (IsRecipeFault(run->outcome().failure())) {
      why = absl::StrCat(Explain(run->outcome().failure()),
                         ", and would again; submit a changed recipe");
      continue;
    }
    const v1::Run* base = state.BaselineFor(*run);
    if (base != nullptr && base->state() == v1::RUN_STATE_FAILED) {
      if (again.insert(base).second) Requeue(*base, decision);
    }
    again.insert(run);
    Requeue(*run, decision);
  }
  if (!again.empty()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("PR ", pr.number(), " has nothing to retry: ", why));
}

}  // namespace temper
