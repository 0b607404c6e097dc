// Opening, reading, closing and unsealing campaigns.
#include <algorithm>
#include <cmath>

#include "common/base/digest.h"
#include "common/run/data_files.h"
#include "common/spec/campaign_file.h"
#include "common/spec/seeds.h"
#include "common/spec/task_options.h"
#include "common/spec/weight_list.h"
#include "coordinator/schedule/campaign.h"
#include "coordinator/schedule/forecast.h"
#include "coordinator/schedule/placement.h"
#include "coordinator/service/call.h"
#include "coordinator/state/meter.h"

namespace temper::coordinator {
namespace {

template <typename Request, typename Decide>
absl::Status ChangeCampaign(const Call& call, const Request& request,
                            v1::Campaign& shown, Decide decide) {
  ASSIGN_OR_RETURN(
      const v1::Receipt receipt,
      call.Change(request, [&](Decision& decision, v1::Receipt& made) {
        ASSIGN_OR_RETURN(const auto* campaign,
                         decision.state.FindCampaign(request.campaign()));
        made.set_campaign(campaign->name());
        return decide(*campaign, decision);
      }));
  return call.ShowCampaign(receipt.campaign(), shown);
}

absl::Status RequireData(const Store& store, const v1::Campaign& campaign) {
  for (const auto& [option, value] : campaign.options()) {
    const auto& pieces = value.data().pieces();
    const auto stored = [&](const std::string& piece) {
      return store.Attachment(piece).ok();
    };
    if ((!pieces.empty() || value.data().name().empty()) &&
        pieces.size() <= run::kMaxPieces &&
        std::ranges::all_of(pieces, stored)) {
      continue;
    }
    return BadInput("options.", option,
                    " names a file that PutData has not stored");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Serve(const Call& call, const v1::CreateCampaignRequest& request,
                   v1::CreateCampaignResponse& reply) {
  v1::Campaign campaign = request.campaign();
  ASSIGN_OR_RETURN(
      *campaign.mutable_task(),
      spec::FindTask(call.service.tasks, request.campaign().task().name()));
  RETURN_IF_ERROR(spec::CheckTensorList(campaign.model().shape()));
  if (campaign.task().has_base_model() ==
      campaign.model().content_hash().empty()) {
    return BadInput(
        "a campaign needs a model's content hash if, and only if, its task has "
        "a base model");
  }
  RETURN_IF_ERROR(spec::CompleteCampaign(campaign));
  RETURN_IF_ERROR(RequireData(call.service.ledger.store(), campaign));
  campaign.set_secret(RandomHex(32));
  RETURN_IF_ERROR(call.Change(request,
                              [&](Decision& decision, v1::Receipt&) {
                                return OpenCampaign(campaign, decision);
                              })
                      .status());
  return call.ShowCampaign(campaign.name(), *reply.mutable_campaign());
}

absl::Status Serve(const Call& call, const v1::PutDataRequest& request,
                   v1::PutDataResponse& /*reply*/) {
  if (request.piece().size() > run::kPieceBytes) {
    return BadInput("a piece has at most ", run::kPieceBytes >> 20, " MiB");
  }
  const std::string name = Sha256Hex(request.piece());
  if (call.service.ledger.store().Attachment(name).ok()) {
    return absl::OkStatus();
  }
  return call.service.ledger.Update([&](Decision& decision) {
    decision.change.attachments[name] = request.piece();
    return absl::OkStatus();
  });
}

absl::Status Serve(const Call& call, const v1::CloseCampaignRequest& request,
                   v1::CloseCampaignResponse& reply) {
  return ChangeCampaign(call, request, *reply.mutable_campaign(),
                        [](const v1::Campaign& campaign, Decision& decision) {
                          CloseCampaign(campaign, decision);
                          return absl::OkStatus();
                        });
}

absl::Status Serve(const Call& call, const v1::PauseCampaignRequest& request,
                   v1::PauseCampaignResponse& reply) {
  return ChangeCampaign(call, request, *reply.mutable_campaign(),
                        [&](const v1::Campaign& campaign, Decision& decision) {
                          PauseCampaign(campaign, request.paused(), decision);
                          return absl::OkStatus();
                        });
}

// The only call that bypasses View, and so can reveal secrets.
absl::Status Serve(const Call& call, const v1::UnsealRequest& request,
                   v1::UnsealResponse& reply) {
  v1::Campaign& shown = *reply.mutable_campaign();
  RETURN_IF_ERROR(ChangeCampaign(call, request, shown, UnsealCampaign));
  return call.LookAtCampaign(
      shown.name(), [&](const View& view, const v1::Campaign& campaign) {
        shown.set_secret(campaign.secret());
        const auto& runs = view.state().runs();
        size_t bytes = 0;
        for (auto at = runs.upper_bound(request.after());
             at != runs.end() && bytes < kFullPageBytes; ++at) {
          const v1::Run& run = at->second;
          if (run.campaign() != campaign.name()) continue;
          v1::UnsealedRun& open = *reply.add_runs();
          *open.mutable_run() = run;
          *open.mutable_seeds() = spec::DeriveSeeds(
              campaign.secret(), run.split(), run.replicate());
          if (run.state() == v1::RUN_STATE_SCORED) {
            ASSIGN_OR_RETURN(*open.mutable_detail(),
                             call.service.ledger.store().DetailOf(run.id()));
          }
          bytes += open.ByteSizeLong();
        }
        return absl::OkStatus();
      });
}

absl::Status Serve(const Call& call,
                   const v1::ListCampaignsRequest& /*request*/,
                   v1::ListCampaignsResponse& reply) {
  return call.Look([&](const View& view) {
    for (const auto& [name, campaign] : view.state().campaigns()) {
      *reply.add_campaigns() = view.Of(campaign);
    }
    return absl::OkStatus();
  });
}

absl::Status Serve(const Call& call, const v1::GetCampaignRequest& request,
                   v1::GetCampaignResponse& reply) {
  return call.LookAtCampaign(
      request.campaign(), [&](const View& view, const v1::Campaign& campaign) {
        const State& state = view.state();
        *reply.mutable_campaign() = view.Of(campaign);
        for (const v1::Run* run : state.RunsOf(campaign.name(), 0)) {
          *reply.add_base_runs() = view.Of(*run);
        }
        const Meter& meter = state.index(campaign.name()).meter;
        reply.set_used_seconds(
            std::round(UsedSeconds(state, campaign.name(), nullptr)));
        reply.set_own_seconds(
            std::round(UsedSeconds(state, campaign.name(), &call.caller.name)));
        if (const auto own = meter.accounts.find(call.caller.name);
            own != meter.accounts.end()) {
          reply.set_own_active_prs(own->second.active_prs);
        }
        reply.set_slots(CapacityFor(state, campaign, view.now()).devices /
                        meter.pace.width());
        return absl::OkStatus();
      });
}

}  // namespace temper::coordinator
