#include "coordinator/schedule/submission.h"

#include "common/api/names.h"
#include "common/base/clock.h"
#include "common/base/limits.h"
#include "common/base/status.h"
#include "common/spec/recipe_identity.h"
#include "common/spec/task_options.h"
#include "coordinator/schedule/admission.h"
#include "coordinator/schedule/attempt.h"

namespace temper::coordinator {
namespace {

std::string GroupOf(const v1::Campaign& campaign, v1::Recipe recipe) {
  if (campaign.group_by().empty()) return "";
  spec::CompleteOptions(campaign.task().recipe_options(),
                        *recipe.mutable_options())
      .IgnoreError();  // They were checked as the recipe was read.
  const std::string value = spec::RecipeSettings(recipe)[campaign.group_by()];
  return value.empty() ? "none" : value;
}

absl::Status CheckPriority(int priority) {
  if (priority >= -kMaxPriority && priority <= kMaxPriority) {
    return absl::OkStatus();
  }
  return BadInput("a priority is from ", -kMaxPriority, " to ", kMaxPriority);
}

// Whether `pr` is post-hoc, or why it is refused.
absl::StatusOr<bool> Admit(const v1::Pr& pr, const Decision& decision) {
  const State& state = decision.state;
  if (pr.heldout_runs() < 0 || pr.heldout_runs() > kMaxTopologies) {
    return BadInput("a PR has from 1 to ", kMaxTopologies, " held-out runs");
  }
  const int runs = 1 + std::max(1, pr.heldout_runs());
  RETURN_IF_ERROR(CheckPriority(pr.priority()));
  RETURN_IF_ERROR(CheckPrQuota(state, pr));
  RETURN_IF_ERROR(CheckComputeQuota(state, pr.campaign(), pr.author(),
                                    Load::Of(pr.recipe(), runs)));
  const absl::Status in_time = CheckDeadline(decision, pr, runs);
  if (in_time.ok()) return state.campaigns().at(pr.campaign()).closed();
  if (pr.post_hoc()) return true;
  return absl::FailedPreconditionError(absl::StrCat(
      in_time.message(), "; --post-hoc runs it outside the contest"));
}

}  // namespace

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
  ASSIGN_OR_RETURN(const bool post_hoc, Admit(pr, decision));
  pr.set_post_hoc(post_hoc);
  pr.set_group(GroupOf(campaign, pr.recipe()));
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
    return absl::FailedPreconditionError(absl::StrCat(
        "PR ", pr.number(), " has already ended: ", api::Name(state)));
  }
  for (const v1::Run* run : decision.state.RunsOf(pr.campaign(), pr.number())) {
    if (api::IsActive(*run) && api::IsAuthors(*run)) {
      decision.Put(Cancelled(*run, decision.now));
    }
  }
  return absl::OkStatus();
}

absl::Status CancelAnyOfPr(const v1::Pr& pr, Decision& decision) {
  absl::Status own = CancelPr(pr, decision);
  for (const v1::Run* run : decision.state.RunsOf(pr.campaign(), pr.number())) {
    if (run->origin() == v1::ORIGIN_HYPOTHESIS
            ? !api::IsActive(*run)
            : run->origin() != v1::ORIGIN_FINAL || !api::IsParked(*run)) {
      continue;
    }
    v1::Run cancelled = Cancelled(*run, decision.now);
    cancelled.clear_outcome();
    decision.Put(cancelled);
    own = absl::OkStatus();
  }
  return own;
}

absl::Status PrioritizePr(v1::Pr pr, int priority, Decision& decision) {
  RETURN_IF_ERROR(CheckPriority(priority));
  pr.set_priority(priority);
  decision.Record(v1::EVENT_KIND_PR_PRIORITIZED, pr.campaign(), pr.number());
  decision.change.prs.push_back(std::move(pr));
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
    if (api::IsActive(*run)) {
      decision.change.runs.emplace_back(*run).set_forced_gpus(gpus);
    }
  }
  if (!decision.change.runs.empty()) return absl::OkStatus();
  return absl::FailedPreconditionError("none of its runs is queued or running");
}

absl::Status RetryPr(const v1::Pr& pr, Decision& decision) {
  const State& state = decision.state;
  std::string why = "it is " + api::Name(StateOfPr(state, pr));
  std::set<int> again;
  int cancelled = 0;
  for (const v1::Run* run : state.RunsOf(pr.campaign(), pr.number())) {
    const bool withdrawn =
        run->state() == v1::RUN_STATE_CANCELLED && PayerOf(*run, pr) != nullptr;
    if (withdrawn || api::IsParked(*run)) {
      cancelled += withdrawn ? 1 : 0;
      again.insert(run->id());
      const v1::Run* base = state.BaselineFor(*run);
      if (base != nullptr && base->state() == v1::RUN_STATE_FAILED) {
        again.insert(base->id());
      }
    } else if (run->origin() == v1::ORIGIN_UNSPECIFIED &&
               run->state() == v1::RUN_STATE_FAILED) {
      why = absl::StrCat(api::Explain(run->outcome().failure()),
                         ", and would again; submit a changed recipe");
    }
  }
  // Retrying a parked run is free. A cancelled run must pass admission again.
  if (cancelled > 0) {
    if (!pr.post_hoc() && !state.campaigns().at(pr.campaign()).has_final()) {
      RETURN_IF_ERROR(CheckDeadline(decision, pr, cancelled));
    }
    RETURN_IF_ERROR(CheckPrQuota(state, pr));
    RETURN_IF_ERROR(CheckComputeQuota(state, pr.campaign(), pr.author(),
                                      Load::Of(pr.recipe(), cancelled)));
  }
  for (const int id : again) decision.Put(Requeued(state.runs().at(id)));
  if (!again.empty()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("PR ", pr.number(), " has nothing to retry: ", why));
}

}  // namespace temper::coordinator
