// Submitting, reading and changing PRs.
#include <algorithm>

#include "common/api/names.h"
#include "common/base/git_repository.h"
#include "common/base/home.h"
#include "common/base/text.h"
#include "common/net/transfer.h"
#include "common/run/adapter_folder.h"
#include "common/run/run_folder.h"
#include "common/spec/recipe_identity.h"
#include "common/spec/submission.h"
#include "coordinator/schedule/submission.h"
#include "coordinator/service/call.h"
#include "coordinator/service/merging.h"
#include "coordinator/view/board.h"

namespace temper::coordinator {
namespace {

constexpr int kPrsAPage = 500;
constexpr size_t kMostChildren = 100;
constexpr size_t kMaxAuthorBytes = 100;

// Otherwise one submitter could bypass fair-share scheduling.
absl::Status MaySetPriority(const Call& call, int priority) {
  if (priority <= 0 || call.caller.is_admin()) return absl::OkStatus();
  return absl::PermissionDeniedError(
      "only an admin may give a priority above 0");
}

// Copies the commit and the proposal that the submitter claims for the recipe.
absl::Status TakeOrigins(const v1::SubmitRequest& request, v1::Pr& pr) {
  constexpr size_t kMaxOriginBytes = 16 << 10;
  if (request.commit().ByteSizeLong() + request.proposal().ByteSizeLong() >
      kMaxOriginBytes) {
    return BadInput("a PR's commit and proposal have at most ", kMaxOriginBytes,
                    " bytes");
  }
  if (request.has_proposal()) *pr.mutable_proposal() = request.proposal();
  if (!request.has_commit()) return absl::OkStatus();
  v1::Commit& commit = *pr.mutable_commit() = request.commit();
  commit.set_repository(WithoutCredentials(commit.repository()));
  commit.clear_fetched();
  return absl::OkStatus();
}

template <typename Request, typename Decide>
absl::Status ChangePr(const Call& call, const Request& request, v1::Pr& shown,
                      Decide decide) {
  RETURN_IF_ERROR(call.Change(request,
                              [&](Decision& decision, v1::Receipt&) {
                                ASSIGN_OR_RETURN(
                                    const v1::Pr* pr,
                                    call.OwnPr(decision.state, request.pr()));
                                return decide(*pr, decision);
                              })
                      .status());
  return call.ShowPr(request.pr(), shown);
}

}  // namespace

absl::Status Serve(const Call& call, const v1::SubmitRequest& request,
                   v1::SubmitResponse& reply) {
  RETURN_IF_ERROR(MaySetPriority(call, request.priority()));
  if (request.author().size() > kMaxAuthorBytes) {
    return BadInput("an author's name has at most ", kMaxAuthorBytes, " bytes");
  }
  // Parsed outside the lock. What it reads of a campaign never changes.
  v1::Campaign campaign;
  RETURN_IF_ERROR(call.ShowCampaign(request.campaign(), campaign));
  spec::Attachments attachments;
  v1::Pr pr;
  ASSIGN_OR_RETURN(*pr.mutable_recipe(),
                   spec::RecipeIn(request, campaign, attachments));
  pr.set_campaign(campaign.name());
  pr.set_hash(spec::RecipeHash(pr.recipe()));
  if (request.check_only()) {
    reply.set_hash(pr.hash());
    return call.Look([&](const View& view) {
      const v1::Pr* earlier = view.state().PrWithHash(pr.campaign(), pr.hash());
      if (earlier != nullptr) reply.set_existing(earlier->number());
      return absl::OkStatus();
    });
  }
  RETURN_IF_ERROR(TakeOrigins(request, pr));
  pr.set_author(call.caller.is_admin() && !request.author().empty()
                    ? Printable(request.author())
                    : call.caller.name);
  pr.set_parent(request.parent());
  pr.set_priority(request.priority());
  pr.set_heldout_runs(request.heldout_runs());
  pr.set_post_hoc(request.post_hoc());
  ASSIGN_OR_RETURN(
      const v1::Receipt receipt,
      call.Change(request, [&](Decision& decision, v1::Receipt& made) {
        RETURN_IF_ERROR(decision.state.StillHas(campaign));
        ASSIGN_OR_RETURN(const int number, SubmitPr(pr, decision));
        made.set_number(number);
        made.set_duplicate(decision.change.prs.empty());
        if (!made.duplicate()) {
          decision.change.attachments = attachments.by_digest;
        }
        return absl::OkStatus();
      }));
  reply.set_duplicate(receipt.duplicate());
  return call.ShowPr(receipt.number(), *reply.mutable_pr());
}

absl::Status Serve(const Call& call, const v1::GetPrRequest& request,
                   v1::GetPrResponse& reply) {
  if (request.with_detail()) call.service.ledger.Refit();
  return call.Look([&](const View& view) {
    const State& state = view.state();
    ASSIGN_OR_RETURN(const v1::Pr* pr, state.FindPr(request.pr()));
    *reply.mutable_pr() = view.Of(*pr);
    *reply.mutable_campaign() = view.Of(state.campaigns().at(pr->campaign()));
    if (!request.with_detail()) return absl::OkStatus();
    if (auto row = RowOf(view, *pr)) *reply.mutable_row() = *std::move(row);
    for (const int child : state.ChildrenOf(pr->number(), kMostChildren)) {
      reply.add_children(child);
    }
    const v1::Run& run = reply.pr().runs(0);
    if (run.state() == v1::RUN_STATE_SCORED) {
      ASSIGN_OR_RETURN(const v1::Detail detail,
                       call.service.ledger.store().DetailOf(run.id()));
      *reply.mutable_detail() = view.Of(run, detail);
    }
    return absl::OkStatus();
  });
}

absl::Status Serve(const Call& call, const v1::ListPrsRequest& request,
                   v1::ListPrsResponse& reply) {
  return call.LookAtCampaign(
      request.campaign(), [&](const View& view, const v1::Campaign& campaign) {
        const std::vector<int>& numbers =
            view.state().index(campaign.name()).prs;
        size_t bytes = 0;
        for (auto at = std::ranges::upper_bound(numbers, request.after());
             at != numbers.end() && reply.prs_size() < kPrsAPage &&
             bytes < kFullPageBytes;
             ++at) {
          bytes += (*reply.add_prs() = view.Of(view.state().prs().at(*at)))
                       .ByteSizeLong();
        }
        return absl::OkStatus();
      });
}

absl::Status Serve(const Call& call, const v1::CancelRequest& request,
                   v1::CancelResponse& reply) {
  return ChangePr(call, request, *reply.mutable_pr(),
                  call.caller.is_admin() ? CancelAnyOfPr : CancelPr);
}

absl::Status Serve(const Call& call, const v1::RetryRequest& request,
                   v1::RetryResponse& reply) {
  return ChangePr(call, request, *reply.mutable_pr(), RetryPr);
}

absl::Status Serve(const Call& call, const v1::PrioritizeRequest& request,
                   v1::PrioritizeResponse& reply) {
  RETURN_IF_ERROR(MaySetPriority(call, request.priority()));
  return ChangePr(call, request, *reply.mutable_pr(),
                  [&](const v1::Pr& pr, Decision& decision) {
                    return PrioritizePr(pr, request.priority(), decision);
                  });
}

absl::Status Serve(const Call& call, const v1::PlaceRequest& request,
                   v1::PlaceResponse& reply) {
  return call.ChangeRuns(
      request,
      [&](const v1::Campaign& campaign, Decision& decision) {
        return PlacePr(campaign, request.pr(), request.gpus(), decision);
      },
      [](const v1::Run& run) { return api::IsActive(run); },
      *reply.mutable_runs());
}

absl::Status Serve(const Call& call, const v1::GetWeightsRequest& request,
                   const SendChunk& send) {
  v1::Pr pr;
  RETURN_IF_ERROR(call.ShowPr(request.pr(), pr));
  if (request.whole() && !call.caller.is_admin()) {
    return absl::PermissionDeniedError(
        "weights that were trained on every row know the secret questions, so "
        "they need the admin token");
  }
  const auto shown = std::ranges::find(
      pr.runs(), request.whole() ? v1::SPLIT_WHOLE : v1::SPLIT_PUBLIC,
      &v1::Run::split);
  if (shown == pr.runs().end()) {
    return absl::FailedPreconditionError(
        absl::StrCat("PR ", pr.number(), " was not trained on every row"));
  }
  v1::Run run;
  RETURN_IF_ERROR(call.Look([&](const View& view) {
    ASSIGN_OR_RETURN(const auto* stored, view.state().FindRun(shown->id()));
    run = *stored;
    return absl::OkStatus();
  }));
  if (run.state() != v1::RUN_STATE_SCORED) {
    return absl::FailedPreconditionError(absl::StrCat(
        "PR ", pr.number(), " has no weights: its ", api::Name(run.split()),
        " run is ", api::Name(run.state())));
  }
  if (const auto folder = call.service.weight_store.Find(run)) {
    if (request.accept_adapter() || !run::IsAdapterFolder(*folder)) {
      return SendWeights(run, *folder, send);
    }
    RETURN_IF_ERROR(CheckWeights(run, *folder));
    v1::Campaign campaign;
    RETURN_IF_ERROR(call.ShowCampaign(pr.campaign(), campaign));
    ASSIGN_OR_RETURN(
        const ScratchFolder merged,
        MergeForCaller(run::MergeJob(campaign, pr.recipe(), *folder),
                       call.service.home / kScratchFolder));
    return net::SendFolder(merged.path() / run::kWeightsFolder, send);
  }
  return absl::FailedPreconditionError(
      absl::StrCat("the weights of PR ", pr.number(),
                   " made way for better PRs', or were deleted; `temper "
                   "run` with its recipe trains them again"));
}

}  // namespace temper::coordinator
