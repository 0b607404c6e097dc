#include "coordinator/service/client_desk.h"

#include <algorithm>

#include "common/digest.h"
#include "common/input/campaign_file.h"
#include "common/input/recipe_file.h"
#include "common/input/recipe_identity.h"
#include "common/input/task_options.h"
#include "common/names.h"
#include "common/text.h"
#include "coordinator/ranking/board.h"
#include "coordinator/schedule/submission.h"

namespace temper {
namespace {

constexpr int kPrsAPage = 500;
constexpr int kRecordsAPage = 1000;
constexpr size_t kLogBytesAPage = 1 << 20;

}  // namespace

absl::Status ClientDesk::Look(
    const std::function<absl::Status(const View&)>& look) const {
  return ledger_.Read(
      [&](const State& state) { return look(View(state, role_)); });
}

absl::Status ClientDesk::ShowPr(int number, v1::Pr& shown) const {
  return Look([&](const View& view) {
    ASSIGN_OR_RETURN(const v1::Pr* pr, view.state().FindPr(number));
    shown = view.Of(*pr);
    return absl::OkStatus();
  });
}

absl::Status ClientDesk::ShowCampaign(const std::string& name,
                                      v1::Campaign& shown) const {
  return Look([&](const View& view) {
    ASSIGN_OR_RETURN(const auto* campaign, view.state().FindCampaign(name));
    shown = view.Of(*campaign);
    return absl::OkStatus();
  });
}

absl::Status ClientDesk::ChangePr(int number,
                                  absl::Status (*decide)(const v1::Pr&,
                                                         Decision&),
                                  v1::Pr& shown) {
  RETURN_IF_ERROR(ledger_.Update([&](Decision& decision) {
    ASSIGN_OR_RETURN(const v1::Pr* pr, decision.state.FindPr(number));
    return decide(*pr, decision);
  }));
  return ShowPr(number, shown);
}

absl::Status ClientDesk::Serve(const v1::CreateCampaignRequest& request,
                               v1::CreateCampaignResponse& reply) {
  v1::Campaign campaign = request.campaign();
  ASSIGN_OR_RETURN(*campaign.mutable_task(),
                   FindTask(tasks_, request.campaign().task().name()));
  if (campaign.task().has_base_model() ==
      campaign.model().content_hash().empty()) {
    return BadInput(
        "a campaign needs a model's content hash if, and only if, "
        "its task has a base model");
  }
  RETURN_IF_ERROR(CompleteCampaign(campaign));
  campaign.set_secret(RandomHex(32));
  RETURN_IF_ERROR(ledger_.Update(
      [&](Decision& decision) { return OpenCampaign(campaign, decision); }));
  return ShowCampaign(campaign.name(), *reply.mutable_campaign());
}

absl::Status ClientDesk::Serve(const v1::CloseCampaignRequest& request,
                               v1::CloseCampaignResponse& reply) {
  std::string name;
  RETURN_IF_ERROR(ledger_.Update([&](Decision& decision) {
    ASSIGN_OR_RETURN(const auto* campaign,
                     decision.state.FindCampaign(request.campaign()));
    name = campaign->name();
    CloseCampaign(*campaign, decision);
    return absl::OkStatus();
  }));
  return ShowCampaign(name, *reply.mutable_campaign());
}

absl::Status ClientDesk::Serve(const v1::ListCampaignsRequest& /*request*/,
                               v1::ListCampaignsResponse& reply) {
  return Look([&](const View& view) {
    for (const auto& [name, campaign] : view.state().campaigns()) {
      *reply.add_campaigns() = view.Of(campaign);
    }
    return absl::OkStatus();
  });
}

absl::Status ClientDesk::Serve(const v1::GetCampaignRequest& request,
                               v1::GetCampaignResponse& reply) {
  RETURN_IF_ERROR(ShowCampaign(request.campaign(), *reply.mutable_campaign()));
  return Look([&](const View& view) {
    for (const v1::Run* run : view.state().RunsOf(reply.campaign().name(), 0)) {
      *reply.add_base_runs() = view.Of(*run);
    }
    return absl::OkStatus();
  });
}

absl::Status ClientDesk::Serve(const v1::SubmitRequest& request,
                               v1::SubmitResponse& reply) {
  // Parsed outside the lock. What it reads of a campaign never changes.
  v1::Campaign campaign;
  RETURN_IF_ERROR(ShowCampaign(request.campaign(), campaign));
  Attachments attachments;
  for (const v1::InputFile& file : request.attachments()) {
    attachments.by_name[file.name()] = file.content();
  }
  v1::Pr pr;
  ASSIGN_OR_RETURN(
      *pr.mutable_recipe(),
      ParseRecipe(request.recipe(),
                  {request.overrides().begin(), request.overrides().end()},
                  campaign, &attachments));
  if (request.author().size() > 100) {
    return BadInput("an author's name has at most 100 bytes");
  }
  pr.set_campaign(campaign.name());
  pr.set_hash(RecipeHash(pr.recipe()));
  pr.set_author(Printable(request.author()));
  pr.set_parent(request.parent());
  int number = 0;
  RETURN_IF_ERROR(ledger_.Update([&](Decision& decision) {
    ASSIGN_OR_RETURN(number, SubmitPr(pr, decision));
    reply.set_duplicate(decision.change.prs.empty());
    if (!reply.duplicate()) decision.change.attachments = attachments.by_digest;
    return absl::OkStatus();
  }));
  return ShowPr(number, *reply.mutable_pr());
}

absl::Status ClientDesk::Serve(const v1::GetPrRequest& request,
                               v1::GetPrResponse& reply) {
  RETURN_IF_ERROR(ShowPr(request.pr(), *reply.mutable_pr()));
  RETURN_IF_ERROR(
      ShowCampaign(reply.pr().campaign(), *reply.mutable_campaign()));
  const v1::Run& run = reply.pr().runs(0);
  if (!request.with_detail() || run.state() != v1::RUN_STATE_SCORED) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const v1::Detail detail, ledger_.store().DetailOf(run.id()));
  return Look([&](const View& view) {
    *reply.mutable_detail() = view.Of(run, detail);
    return absl::OkStatus();
  });
}

absl::Status ClientDesk::Serve(const v1::ListPrsRequest& request,
                               v1::ListPrsResponse& reply) {
  return Look([&](const View& view) {
    ASSIGN_OR_RETURN(const auto* campaign,
                     view.state().FindCampaign(request.campaign()));
    const auto& prs = view.state().prs();
    for (auto at = prs.upper_bound(request.after());
         at != prs.end() && reply.prs_size() < kPrsAPage; ++at) {
      if (at->second.campaign() == campaign->name()) {
        *reply.add_prs() = view.Of(at->second);
      }
    }
    return absl::OkStatus();
  });
}

absl::Status ClientDesk::Serve(const v1::CancelRequest& request,
                               v1::CancelResponse& reply) {
  return ChangePr(request.pr(), CancelPr, *reply.mutable_pr());
}

absl::Status ClientDesk::Serve(const v1::RetryRequest& request,
                               v1::RetryResponse& reply) {
  return ChangePr(request.pr(), RetryPr, *reply.mutable_pr());
}

absl::Status ClientDesk::Serve(const v1::PlaceRequest& request,
                               v1::PlaceResponse& reply) {
  v1::Pr pr;
  pr.set_campaign(request.campaign());
  if (request.pr() != 0) RETURN_IF_ERROR(ShowPr(request.pr(), pr));
  v1::Campaign campaign;
  RETURN_IF_ERROR(ShowCampaign(pr.campaign(), campaign));
  RETURN_IF_ERROR(ledger_.Update([&](Decision& decision) {
    return PlacePr(campaign, request.pr(), request.gpus(), decision);
  }));
  return Look([&](const View& view) {
    for (const v1::Run* run :
         view.state().RunsOf(campaign.name(), request.pr())) {
      if (IsActive(*run)) *reply.add_runs() = view.Of(*run);
    }
    return absl::OkStatus();
  });
}

absl::Status ClientDesk::Serve(const v1::GetBoardRequest& request,
                               v1::GetBoardResponse& reply) {
  const v1::Split split = request.split() == v1::SPLIT_UNSPECIFIED
                              ? v1::SPLIT_HELDOUT
                              : request.split();
  return Look([&](const View& view) {
    ASSIGN_OR_RETURN(const auto* campaign,
                     view.state().FindCampaign(request.campaign()));
    *reply.mutable_board() = MakeBoard(view, *campaign, split);
    return absl::OkStatus();
  });
}

absl::Status ClientDesk::Serve(const v1::ListQueueRequest& /*request*/,
                               v1::ListQueueResponse& reply) {
  return Look([&](const View& view) {
    const State& state = view.state();
    const auto add = [&](int id) {
      if (reply.runs_size() == kRecordsAPage) return;
      *reply.add_runs() = view.Of(state.runs().at(id));
    };
    for (const int id : state.running()) add(id);
    for (const auto& [rank, id] : state.queued()) add(id);
    reply.set_total(state.running().size() + state.queued().size());
    return absl::OkStatus();
  });
}

absl::Status ClientDesk::Serve(const v1::ListWorkersRequest& /*request*/,
                               v1::ListWorkersResponse& reply) {
  return Look([&](const View& view) {
    for (const auto& [id, worker] : view.state().workers()) {
      *reply.add_workers() = view.Of(worker);
    }
    return absl::OkStatus();
  });
}

absl::Status ClientDesk::Serve(const v1::ListEventsRequest& request,
                               v1::ListEventsResponse& reply) {
  const int64_t latest = ledger_.cursor();
  if (request.since() > latest) {
    return BadInput("cursor ", request.since(), " is past the latest, ",
                    latest);
  }
  reply.set_cursor(request.since() < 0 ? latest : request.since());
  ledger_.AwaitEvent(reply.cursor(), absl::Milliseconds(std::clamp(
                                         request.wait_ms(), 0, 2000)));
  return Look([&](const View& view) {
    ASSIGN_OR_RETURN(const auto events,
                     ledger_.store().Events(reply.cursor(), kRecordsAPage));
    for (const v1::Event& event : events) {
      *reply.add_events() = view.Of(event);
      reply.set_cursor(event.cursor());
    }
    return absl::OkStatus();
  });
}

absl::Status ClientDesk::Serve(const v1::ReadLogRequest& request,
                               v1::ReadLogResponse& reply) {
  return Look([&](const View& view) {
    ASSIGN_OR_RETURN(const v1::Run* run, view.state().FindRun(request.run()));
    RETURN_IF_ERROR(view.MayReadLog(*run));
    reply.set_ended(!IsActive(*run));
    const int64_t offset =
        std::clamp<int64_t>(request.offset(), 0, run->log_bytes());
    ASSIGN_OR_RETURN(
        *reply.mutable_data(),
        ledger_.store().ReadLog(run->id(), offset, kLogBytesAPage));
    return absl::OkStatus();
  });
}

absl::StatusOr<Path> ClientDesk::FindWeights(int number) {
  v1::Pr pr;
  RETURN_IF_ERROR(ShowPr(number, pr));
  const v1::Run& run = pr.runs(0);
  if (run.state() != v1::RUN_STATE_SCORED) {
    return absl::FailedPreconditionError(
        absl::StrCat("PR ", number, " has no weights: its public run is ",
                     Name(run.state())));
  }
  Path folder = workers_.WeightsFolder(run.id(), run.attempt().number());
  if (Exists(folder)) return folder;
  return absl::FailedPreconditionError(absl::StrCat(
      "the weights of PR ", number, " could not be stored, or were deleted"));
}

}  // namespace temper
