// The CLI's connection to a coordinator.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "absl/time/time.h"
#include "common/base/home.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "temper/v1/client_service.pb.h"
#include "temper/v1/research.pb.h"

namespace temper::client {

// If no coordinator answers, calls return UNAVAILABLE with a message that says
// how to start one. Not thread-safe.
class Connection {
 public:
  using TakeChunk = std::function<absl::Status(const v1::FileChunk&)>;

  explicit Connection(Endpoint endpoint);
  Connection(Connection&&) noexcept;
  ~Connection();

  // To the coordinator that the environment points to. A request that names no
  // campaign is then about the one of default_campaign.h, if there is one.
  static absl::StatusOr<Connection> Find();

  // For commands that wait: keeps retrying while the coordinator restarts.
  void BePatient(absl::Duration patience = absl::Minutes(1)) {
    patience_ = patience;
  }

  // Makes the call of client_service.proto that takes `request`. A mutating
  // call gets a request id, which makes it idempotent, and is retried if its
  // reply is lost. Backs off when it is rate limited.
  template <typename Response, typename Request>
  absl::StatusOr<Response> Call(Request request) {
    Response response;
    RETURN_IF_ERROR(Exchange(request, response));
    return response;
  }

  // Uploads the campaign's data files, from `folder` or the cache, but for
  // those that the campaign `stored` has too.
  absl::Status PutData(const v1::Campaign& campaign, const Path& folder,
                       const v1::Campaign& stored = {});

  // Shorthands for the calls that many commands make. CreateCampaign calls
  // PutData first.
  absl::StatusOr<v1::Campaign> CreateCampaign(const v1::Campaign& campaign,
                                              const Path& folder = {});
  absl::StatusOr<v1::Campaign> CloseCampaign(const std::string& name);
  absl::StatusOr<v1::GetCampaignResponse> GetCampaign(const std::string& name);
  absl::StatusOr<v1::SubmitResponse> Submit(const v1::SubmitRequest& request);
  absl::StatusOr<v1::GetPrResponse> GetPr(int number, bool with_detail = false);
  absl::StatusOr<std::vector<v1::Pr>> ListPrs(const std::string& campaign);
  // The first `limit` rows, or all for 0.
  absl::StatusOr<v1::Board> GetBoard(const std::string& campaign,
                                     v1::Split split, int limit = 0);
  absl::StatusOr<v1::ListQueueResponse> ListQueue();
  absl::StatusOr<v1::ListEventsResponse> ListEvents(int64_t since,
                                                    absl::Duration wait);
  absl::StatusOr<v1::ReadLogResponse> ReadLog(int run, int64_t offset);
  absl::StatusOr<v1::GetLineageResponse> GetLineage(
      const std::string& campaign);
  absl::StatusOr<v1::Note> AddNote(const std::string& campaign,
                                   const std::string& idea, int pr,
                                   const std::string& text);
  // Those of a public run or a whole run.
  absl::Status GetWeights(const v1::Run& run, bool accept_adapter,
                          const TakeChunk& take);
  absl::Status Backup(const TakeChunk& take);

  const Endpoint& endpoint() const { return endpoint_; }

 private:
  struct Stubs;

  absl::Status Exchange(google::protobuf::Message& request,
                        google::protobuf::Message& response);
  absl::Status NameCampaign(google::protobuf::Message& request);
  absl::Status Explain(const absl::Status& status) const;

  Endpoint endpoint_;
  std::unique_ptr<Stubs> stubs_;
  absl::Duration patience_;
  // Unset until it is first needed. Empty leaves the choice to the coordinator.
  std::optional<std::string> default_campaign_ = "";
};

// A request about one campaign, or one PR.
template <typename Request>
Request About(const std::string& campaign) {
  Request request;
  request.set_campaign(Printable(campaign));
  return request;
}

template <typename Request>
Request About(int pr) {
  Request request;
  request.set_pr(pr);
  return request;
}

}  // namespace temper::client
