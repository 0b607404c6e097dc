// The CLI's connection to a coordinator.
#pragma once

#include <functional>
#include <memory>

#include "absl/time/time.h"
#include "common/home.h"
#include "temper/v1/client_service.pb.h"

namespace temper {

// One method for each call of client_service.proto. UNAVAILABLE says how to
// start a coordinator. Not thread-safe.
class Connection {
 public:
  explicit Connection(Endpoint endpoint);
  Connection(Connection&&) noexcept;
  ~Connection();

  // To the coordinator that the environment points to.
  static absl::StatusOr<Connection> Find();

  // For commands that wait: ride out a restart of the coordinator.
  void BePatient() { patience_ = absl::Minutes(1); }

  absl::StatusOr<v1::Campaign> CreateCampaign(const v1::Campaign& campaign);
  absl::StatusOr<v1::Campaign> CloseCampaign(const std::string& name);
  absl::StatusOr<v1::ListCampaignsResponse> ListCampaigns();
  absl::StatusOr<v1::GetCampaignResponse> GetCampaign(const std::string& name);
  absl::StatusOr<v1::SubmitResponse> Submit(const v1::SubmitRequest& request);
  absl::StatusOr<v1::GetPrResponse> GetPr(int number, bool with_detail = false);
  absl::StatusOr<std::vector<v1::Pr>> ListPrs(const std::string& campaign);
  absl::StatusOr<v1::Pr> Cancel(int number);
  absl::StatusOr<v1::Pr> Retry(int number);
  absl::StatusOr<v1::PlaceResponse> Place(const std::string& campaign,
                                          int number, int gpus);
  absl::StatusOr<v1::Board> GetBoard(const std::string& campaign,
                                     v1::Split split);
  absl::StatusOr<v1::ListQueueResponse> ListQueue();
  absl::StatusOr<v1::ListWorkersResponse> ListWorkers();
  absl::StatusOr<v1::ListEventsResponse> ListEvents(int64_t since,
                                                    absl::Duration wait);
  absl::StatusOr<v1::ReadLogResponse> ReadLog(int run, int64_t offset);
  absl::Status GetWeights(
      int number,
      const std::function<absl::Status(const v1::FileChunk&)>& take);

 private:
  struct Stub;

  template <typename Response, typename Method, typename Request>
  absl::StatusOr<Response> Call(Method method, const Request& request);
  absl::Status Explain(const absl::Status& status) const;

  Endpoint endpoint_;
  std::unique_ptr<Stub> stub_;
  absl::Duration patience_;
};

}  // namespace temper
