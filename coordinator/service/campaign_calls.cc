// Reading, editing, closing, unsealing and deleting campaigns.
#include <cmath>

#include "common/spec/seeds.h"
#include "coordinator/schedule/campaign.h"
#include "coordinator/schedule/deletion.h"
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

}  // namespace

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

absl::Status Serve(const Call& call, const v1::EditCampaignRequest& request,
                   v1::EditCampaignResponse& reply) {
  return ChangeCampaign(
      call, request, *reply.mutable_campaign(),
      [&](const v1::Campaign& campaign, Decision& decision) {
        return EditCampaign(
            campaign, {request.changes().begin(), request.changes().end()},
            call.caller.name, decision);
      });
}

absl::Status Serve(const Call& call, const v1::DeleteCampaignRequest& request,
                   v1::DeleteCampaignResponse& reply) {
  if (request.campaign().empty()) {
    return BadInput("name the campaign to delete");
  }
  bool deleted = false;
  ASSIGN_OR_RETURN(
      const v1::Receipt receipt,
      call.Change(request, [&](Decision& decision, v1::Receipt& made) {
        ASSIGN_OR_RETURN(const auto* campaign,
                         decision.state.FindCampaign(request.campaign()));
        made.set_number(decision.state.index(campaign->name()).prs.size());
        DeleteCampaign(*campaign, call.caller.name, decision);
        deleted = true;
        return absl::OkStatus();
      }));
  reply.set_prs(receipt.number());
  reply.set_weight_bytes(call.service.weight_store.Sweep(call.service.ledger));
  if (!deleted) return absl::OkStatus();
  RemoveAll(call.service.home / kMirrorsFolder / request.campaign());
  // If this fails, RocksDB's own compactions free the disk later.
  call.service.ledger.store().Compact().IgnoreError();
  return absl::OkStatus();
}

// It bypasses View, and so reveals secrets.
absl::Status Serve(const Call& call, const v1::UnsealRequest& request,
                   v1::UnsealResponse& reply) {
  v1::Campaign& shown = *reply.mutable_campaign();
  RETURN_IF_ERROR(ChangeCampaign(call, request, shown, UnsealCampaign));
  return call.LookAtCampaign(
      shown.name(), [&](const View& view, const v1::Campaign& campaign) {
        if (!campaign.unsealed()) return Deleted();
        shown.set_secret(campaign.secret());
        shown.set_sealed_secret(campaign.sealed_secret());
        const auto& runs = view.state().runs();
        size_t bytes = 0;
        for (auto at = runs.upper_bound(request.after());
             at != runs.end() && bytes < kFullPageBytes; ++at) {
          const v1::Run& run = at->second;
          if (run.campaign() != campaign.name()) continue;
          v1::UnsealedRun& open = *reply.add_runs();
          *open.mutable_run() = run;
          *open.mutable_seeds() = spec::SeedsOf(campaign, run);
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
