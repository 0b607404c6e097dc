#include "coordinator/schedule/studies.h"

#include <algorithm>

#include "common/api/rule.h"
#include "common/base/clock.h"
#include "common/base/limits.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/schedule/admission.h"
#include "coordinator/schedule/replicates.h"

namespace temper::coordinator {
namespace {

constexpr size_t kMaxRecordBytes = 1 << 20;

absl::StatusOr<const v1::Pr*> FindIn(const State& state,
                                     const std::string& campaign, int number) {
  ASSIGN_OR_RETURN(const v1::Pr* pr, state.FindPr(number));
  if (pr->campaign() == campaign) return pr;
  return BadInput("PR ", number, " is in campaign ", pr->campaign(), ", not ",
                  campaign);
}

absl::StatusOr<const v1::Pr*> FindArm(const State& state,
                                      const std::string& campaign,
                                      const v1::Hypothesis::Arm& arm) {
  if (arm.hash().empty()) return FindIn(state, campaign, arm.pr());
  if (const v1::Pr* pr = state.PrWithHash(campaign, arm.hash())) return pr;
  return absl::NotFoundError(absl::StrCat(
      "no PR of ", campaign, " has the recipe ", arm.hash().substr(0, 40)));
}

absl::Status CheckSuccession(const State& state, const v1::Hypothesis& later) {
  if (later.supersedes() == 0) return absl::OkStatus();
  const auto earlier = state.hypotheses().find(later.supersedes());
  if (earlier == state.hypotheses().end() ||
      earlier->second.campaign() != later.campaign()) {
    return absl::NotFoundError(absl::StrCat(
        later.campaign(), " has no hypothesis ", later.supersedes()));
  }
  for (const auto& [number, other] : state.hypotheses()) {
    if (other.supersedes() != later.supersedes()) continue;
    return BadInput("hypothesis ", later.supersedes(),
                    " is already superseded; supersede ", number, " instead");
  }
  return absl::OkStatus();
}

// An author's own runs of a PR and others' hypotheses each have their own half
// of the topologies, so neither can use up the other's.
absl::Status CheckRoom(const State& state, const v1::Hypothesis& hypothesis,
                       const v1::Pr& pr) {
  const bool others = hypothesis.author() != pr.author();
  const int has = CountHeldOutRuns(state, pr.campaign(), pr.number(), others);
  if (has + hypothesis.seeds() <= kMaxHeldOutRuns) return absl::OkStatus();
  return BadInput("seeds: PR ", pr.number(), " already has ", has,
                  others ? " held-out runs for other authors' hypotheses"
                         : " held-out runs",
                  ", and may have ", kMaxHeldOutRuns, ", which leaves too few");
}

// The start of the first `seeds` consecutive topologies that no arm has met. A
// cancelled run showed nothing, so its topology is free.
absl::StatusOr<int> FreeTopologies(const State& state,
                                   const RunRequest& request, int seeds) {
  std::set<int> met;
  for (const auto& [pr, runs] : request.items) {
    // Its first held-out runs may not be queued yet.
    for (int i = 0; i < std::max(1, pr->heldout_runs()); ++i) met.insert(i);
    for (const auto& [topology, run] :
         HeldOutRuns(state, request.campaign, pr->number())) {
      if (run->state() != v1::RUN_STATE_CANCELLED) met.insert(topology);
    }
  }
  int first = 0;
  for (const int topology : met) {
    if (topology < first + seeds) first = topology + 1;
  }
  if (first + seeds <= kMaxTopologies) return first;
  return BadInput("seeds: the arms have already run on ", met.size(),
                  " of the campaign's ", kMaxTopologies,
                  " held-out topologies, which leaves too few");
}

}  // namespace

absl::Status CreateStudy(v1::Study study, Decision& decision) {
  RETURN_IF_ERROR(CheckName(study.name(), "a study"));
  if (study.conditions().empty() || study.conditions_size() > kMaxConditions ||
      study.ByteSizeLong() > kMaxRecordBytes) {
    return BadInput("a study has from 1 to ", kMaxConditions,
                    " conditions, in at most 1 MiB");
  }
  for (const v1::Study::Condition& condition : study.conditions()) {
    RETURN_IF_ERROR(
        FindIn(decision.state, study.campaign(), condition.pr()).status());
    if (condition.values_size() != study.factors_size()) {
      return BadInput(
          "each condition of a study needs a value for each factor");
    }
  }
  const auto& studies = decision.state.index(study.campaign()).studies;
  if (const auto found = studies.find(study.name()); found != studies.end()) {
    *study.mutable_create_time() = found->second.create_time();
    if (study.SerializeAsString() == found->second.SerializeAsString()) {
      return absl::OkStatus();
    }
    return BadInput("there is already another study '", study.name(),
                    "'; choose a name with --study");
  }
  *study.mutable_create_time() = ToTimestamp(decision.now);
  decision.change.studies.push_back(std::move(study));
  return absl::OkStatus();
}

absl::StatusOr<int> RegisterHypothesis(v1::Hypothesis hypothesis,
                                       Decision& decision) {
  const State& state = decision.state;
  const v1::Campaign& campaign = state.campaigns().at(hypothesis.campaign());
  const int seeds = hypothesis.seeds();
  RETURN_IF_ERROR(api::CheckRule(hypothesis, campaign.task()));
  RETURN_IF_ERROR(CheckSuccession(state, hypothesis));
  if (campaign.unsealed()) {
    return absl::FailedPreconditionError(
        campaign.name() +
        " is unsealed, so it has no secret topologies left to test on");
  }
  std::set<int> prs;
  RunRequest request{.campaign = campaign.name(), .payer = hypothesis.author()};
  for (v1::Hypothesis::Arm& arm : *hypothesis.mutable_arms()) {
    ASSIGN_OR_RETURN(
        const v1::Pr* pr,
        Annotate(FindArm(state, campaign.name(), arm), "arm " + arm.name()));
    arm.set_pr(pr->number());
    arm.set_hash(pr->hash());
    const v1::Run& open = *state.RunsOf(campaign.name(), pr->number()).front();
    if (open.state() == v1::RUN_STATE_CANCELLED ||
        open.outcome().failure() == v1::FAILURE_TIME_LIMIT) {
      return absl::FailedPreconditionError(absl::StrCat(
          "arm ", arm.name(), ": the public run of PR ", pr->number(),
          " was cancelled, or outlasted the time limit"));
    }
    if (!prs.insert(pr->number()).second) {
      return BadInput("two arms have the recipe of PR ", pr->number());
    }
    RETURN_IF_ERROR(CheckRoom(state, hypothesis, *pr));
    request.items.push_back({pr, seeds});
  }
  ASSIGN_OR_RETURN(const int first, FreeTopologies(state, request, seeds));
  ASSIGN_OR_RETURN(const bool late, Admit(request, decision));
  hypothesis.set_number(state.counters().hypotheses() + 1);
  hypothesis.set_first_replicate(first);
  *hypothesis.mutable_create_time() = ToTimestamp(decision.now);
  decision.change.hypotheses.push_back(hypothesis);
  decision.Record(v1::EVENT_KIND_HYPOTHESIS_REGISTERED, campaign.name(), 0);
  for (int topology = first; topology < first + seeds; ++topology) {
    for (const int pr : prs) {
      QueueHeldOut(campaign.name(), pr, topology, v1::ORIGIN_HYPOTHESIS, late,
                   decision)
          .set_payer(hypothesis.author());
    }
  }
  return hypothesis.number();
}

}  // namespace temper::coordinator
