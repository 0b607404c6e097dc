// Handlers of the client service, independent of gRPC and HTTP.
// client_service.proto says what each does.
#pragma once

#include <functional>
#include <vector>

#include "common/base/status.h"
#include "coordinator/schedule/notes.h"
#include "coordinator/state/caller.h"
#include "coordinator/store/ledger.h"
#include "coordinator/store/weight_store.h"
#include "coordinator/view/view.h"
#include "temper/v1/client_service.pb.h"

namespace temper::coordinator {

// A page of a list ends once it is this large.
constexpr size_t kFullPageBytes = 8 << 20;

// In a home: a mirror of each campaign's repository, under the campaign's name.
inline constexpr std::string_view kMirrorsFolder = "git";

// The dependencies that all handlers share.
struct ServiceContext {
  Ledger& ledger;
  WeightStore& weight_store;
  const std::vector<v1::TaskSpec>& tasks;
  Path home;
  std::function<std::string()> address;  // For other machines.
};

// Cheap to make.
class Call {
 public:
  using Decide = std::function<absl::Status(Decision&, v1::Receipt&)>;

  Call(const ServiceContext& service, Caller caller)
      : service(service), caller(std::move(caller)) {}

  // Calls `look` with the caller's view.
  absl::Status Look(const std::function<absl::Status(const View&)>& look) const;
  absl::Status LookAtCampaign(
      const std::string& name,
      const std::function<absl::Status(const View&, const v1::Campaign&)>& look)
      const;
  absl::Status ShowPr(int number, v1::Pr& shown) const;
  absl::Status ShowCampaign(const std::string& name, v1::Campaign& shown) const;

  // Idempotent: makes the change unless this caller has sent this request id
  // before. Either way, returns the receipt that `decide` filled in.
  template <typename Request>
  absl::StatusOr<v1::Receipt> Change(const Request& request,
                                     const Decide& decide) const {
    return ChangeOnce(request, request.request_id(), decide);
  }

  // PERMISSION_DENIED unless the caller is the PR's author or an admin.
  absl::StatusOr<const v1::Pr*> OwnPr(const State& state, int number) const;
  // Lets `decide` change the runs of the caller's own PR, then adds those that
  // `listed` accepts to `runs`. PR 0 is the base model of the request's
  // campaign, which only an admin may change.
  template <typename Request, typename DecideOn, typename Listed>
  absl::Status ChangeRuns(
      const Request& request, DecideOn decide, Listed listed,
      google::protobuf::RepeatedPtrField<v1::Run>& runs) const {
    ASSIGN_OR_RETURN(
        const v1::Receipt receipt,
        Change(request, [&](Decision& decision, v1::Receipt& made) {
          ASSIGN_OR_RETURN(
              const auto* campaign,
              CampaignOfOwn(decision.state, request.pr(), request.campaign()));
          made.set_campaign(campaign->name());
          return decide(*campaign, decision);
        }));
    return Look([&](const View& view) {
      for (const v1::Run* run :
           view.state().RunsOf(receipt.campaign(), request.pr())) {
        if (listed(*run)) *runs.Add() = view.Of(*run);
      }
      return absl::OkStatus();
    });
  }

  const ServiceContext& service;
  const Caller caller;

 private:
  absl::StatusOr<const v1::Campaign*> CampaignOfOwn(
      const State& state, int number, const std::string& campaign) const;
  absl::StatusOr<v1::Receipt> ChangeOnce(
      const google::protobuf::Message& request, const std::string& id,
      const Decide& decide) const;
};

// For a record that was deleted between a change and its reply.
inline absl::Status Deleted() {
  return absl::NotFoundError("its campaign has been deleted");
}

// Every unary call, with the permission that it needs.
#define TEMPER_UNARY_CALLS(X)       \
  X(CreateCampaign, kAdmin)         \
  X(CloseCampaign, kAdmin)          \
  X(PauseCampaign, kAdmin)          \
  X(Unseal, kAdmin)                 \
  X(ListCampaigns, kViewer)         \
  X(GetCampaign, kViewer)           \
  X(Submit, kSubmitter)             \
  X(GetPr, kViewer)                 \
  X(ListPrs, kViewer)               \
  X(Cancel, kSubmitter)             \
  X(Retry, kSubmitter)              \
  X(Prioritize, kSubmitter)         \
  X(Place, kAdmin)                  \
  X(GetBoard, kViewer)              \
  X(ListQueue, kViewer)             \
  X(ListWorkers, kViewer)           \
  X(ListEvents, kViewer)            \
  X(ReadLog, kViewer)               \
  X(Replicate, kSubmitter)          \
  X(Compare, kViewer)               \
  X(CreateStudy, kSubmitter)        \
  X(ListStudies, kViewer)           \
  X(RegisterHypothesis, kSubmitter) \
  X(ListHypotheses, kViewer)        \
  X(DrainWorker, kAdmin)            \
  X(CreateToken, kAdmin)            \
  X(ListTokens, kAdmin)             \
  X(RevokeToken, kAdmin)            \
  X(AddNote, kSubmitter)            \
  X(ListIdeas, kViewer)             \
  X(GetLineage, kViewer)            \
  X(GetSource, kSubmitter)          \
  X(ListHeads, kViewer)             \
  X(ListLaunches, kViewer)          \
  X(ProbeLauncher, kAdmin)          \
  X(PutData, kAdmin)                \
  X(EditCampaign, kAdmin)           \
  X(GetCampaignSource, kAdmin)      \
  X(ReadData, kAdmin)               \
  X(CloneCampaign, kAdmin)          \
  X(DeleteCampaign, kAdmin)         \
  X(GetServer, kAnyToken)

#define TEMPER_DECLARE(Method, permission)                                 \
  absl::Status Serve(const Call& call, const v1::Method##Request& request, \
                     v1::Method##Response& reply);
TEMPER_UNARY_CALLS(TEMPER_DECLARE)
#undef TEMPER_DECLARE

// The streaming calls. `send` returns false if the caller has gone.
using SendChunk = std::function<bool(v1::FileChunk)>;
absl::Status Serve(const Call& call, const v1::GetWeightsRequest& request,
                   const SendChunk& send);
absl::Status Serve(const Call& call, const v1::BackupRequest& request,
                   const SendChunk& send);

}  // namespace temper::coordinator
