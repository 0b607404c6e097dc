// The client service's calls, apart from gRPC. client_service.proto says what
// each does.
#pragma once

#include <vector>

#include "coordinator/ranking/view.h"
#include "coordinator/service/worker_desk.h"
#include "coordinator/store/ledger.h"
#include "temper/v1/client_service.pb.h"

namespace temper {

// One call by one caller. Cheap to make.
class ClientDesk {
 public:
  ClientDesk(Ledger& ledger, const WorkerDesk& workers,
             const std::vector<v1::TaskSpec>& tasks, Role role)
      : ledger_(ledger), workers_(workers), tasks_(tasks), role_(role) {}

  absl::Status Serve(const v1::CreateCampaignRequest& request,
                     v1::CreateCampaignResponse& reply);
  absl::Status Serve(const v1::CloseCampaignRequest& request,
                     v1::CloseCampaignResponse& reply);
  absl::Status Serve(const v1::ListCampaignsRequest& request,
                     v1::ListCampaignsResponse& reply);
  absl::Status Serve(const v1::GetCampaignRequest& request,
                     v1::GetCampaignResponse& reply);
  absl::Status Serve(const v1::SubmitRequest& request,
                     v1::SubmitResponse& reply);
  absl::Status Serve(const v1::GetPrRequest& request, v1::GetPrResponse& reply);
  absl::Status Serve(const v1::ListPrsRequest& request,
                     v1::ListPrsResponse& reply);
  absl::Status Serve(const v1::CancelRequest& request,
                     v1::CancelResponse& reply);
  absl::Status Serve(const v1::RetryRequest& request, v1::RetryResponse& reply);
  absl::Status Serve(const v1::PlaceRequest& request, v1::PlaceResponse& reply);
  absl::Status Serve(const v1::GetBoardRequest& request,
                     v1::GetBoardResponse& reply);
  absl::Status Serve(const v1::ListQueueRequest& request,
                     v1::ListQueueResponse& reply);
  absl::Status Serve(const v1::ListWorkersRequest& request,
                     v1::ListWorkersResponse& reply);
  absl::Status Serve(const v1::ListEventsRequest& request,
                     v1::ListEventsResponse& reply);
  absl::Status Serve(const v1::ReadLogRequest& request,
                     v1::ReadLogResponse& reply);

  // The folder with the weights that the PR's public run scored.
  absl::StatusOr<Path> FindWeights(int number);

 private:
  absl::Status Look(const std::function<absl::Status(const View&)>& look) const;
  absl::Status ShowPr(int number, v1::Pr& shown) const;
  absl::Status ShowCampaign(const std::string& name, v1::Campaign& shown) const;
  absl::Status ChangePr(int number,
                        absl::Status (*decide)(const v1::Pr&, Decision&),
                        v1::Pr& shown);

  Ledger& ledger_;
  const WorkerDesk& workers_;
  const std::vector<v1::TaskSpec>& tasks_;
  Role role_;
};

}  // namespace temper
