#include "client/connection.h"

#include "absl/time/clock.h"
#include "common/rpc.h"
#include "common/status.h"
#include "common/subprocess.h"
#include "common/text.h"
#include "temper/v1/client_service.grpc.pb.h"

namespace temper {
namespace {

using Service = v1::ClientService::Stub;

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

}  // namespace

struct Connection::Stub {
  Service service;
};

Connection::Connection(Endpoint endpoint)
    : endpoint_(std::move(endpoint)),
      stub_(new Stub{Service(OpenChannel(endpoint_))}) {}
Connection::Connection(Connection&&) noexcept = default;
Connection::~Connection() = default;

absl::StatusOr<Connection> Connection::Find() {
  ASSIGN_OR_RETURN(Endpoint endpoint, FindEndpoint("admin"));
  return Connection(std::move(endpoint));
}

absl::Status Connection::Explain(const absl::Status& status) const {
  if (!absl::IsUnavailable(status)) return status;
  return absl::UnavailableError(
      absl::StrCat("cannot reach the coordinator at ", endpoint_.address,
                   "; is `temper up` running? (", status.message(), ")"));
}

template <typename Response, typename Method, typename Request>
absl::StatusOr<Response> Connection::Call(Method method,
                                          const Request& request) {
  const absl::Time give_up = absl::Now() + patience_;
  while (true) {
    Response response;
    const absl::Status status = FromGrpc((stub_->service.*method)(
        CallContext(endpoint_, absl::Seconds(30)).get(), request, &response));
    if (status.ok()) return response;
    const bool away = absl::IsUnavailable(status) || absl::IsCancelled(status);
    if (!away || absl::Now() >= give_up || StopRequested()) {
      return Explain(status);
    }
    absl::SleepFor(absl::Milliseconds(200));
  }
}

absl::StatusOr<v1::Campaign> Connection::CreateCampaign(
    const v1::Campaign& campaign) {
  v1::CreateCampaignRequest request;
  *request.mutable_campaign() = campaign;
  ASSIGN_OR_RETURN(const auto reply, Call<v1::CreateCampaignResponse>(
                                         &Service::CreateCampaign, request));
  return reply.campaign();
}

absl::StatusOr<v1::Campaign> Connection::CloseCampaign(
    const std::string& name) {
  ASSIGN_OR_RETURN(
      const auto reply,
      Call<v1::CloseCampaignResponse>(&Service::CloseCampaign,
                                      About<v1::CloseCampaignRequest>(name)));
  return reply.campaign();
}

absl::StatusOr<v1::ListCampaignsResponse> Connection::ListCampaigns() {
  return Call<v1::ListCampaignsResponse>(&Service::ListCampaigns,
                                         v1::ListCampaignsRequest());
}

absl::StatusOr<v1::GetCampaignResponse> Connection::GetCampaign(
    const std::string& name) {
  return Call<v1::GetCampaignResponse>(&Service::GetCampaign,
                                       About<v1::GetCampaignRequest>(name));
}

absl::StatusOr<v1::SubmitResponse> Connection::Submit(
    const v1::SubmitRequest& request) {
  return Call<v1::SubmitResponse>(&Service::Submit, request);
}

absl::StatusOr<v1::GetPrResponse> Connection::GetPr(int number,
                                                    bool with_detail) {
  auto request = About<v1::GetPrRequest>(number);
  request.set_with_detail(with_detail);
  return Call<v1::GetPrResponse>(&Service::GetPr, request);
}

absl::StatusOr<std::vector<v1::Pr>> Connection::ListPrs(
    const std::string& campaign) {
  auto request = About<v1::ListPrsRequest>(campaign);
  std::vector<v1::Pr> prs;
  while (true) {
    ASSIGN_OR_RETURN(const auto page,
                     Call<v1::ListPrsResponse>(&Service::ListPrs, request));
    if (page.prs().empty()) return prs;
    prs.insert(prs.end(), page.prs().begin(), page.prs().end());
    request.set_after(prs.back().number());
  }
}

absl::StatusOr<v1::Pr> Connection::Cancel(int number) {
  ASSIGN_OR_RETURN(const auto reply,
                   Call<v1::CancelResponse>(&Service::Cancel,
                                            About<v1::CancelRequest>(number)));
  return reply.pr();
}

absl::StatusOr<v1::Pr> Connection::Retry(int number) {
  ASSIGN_OR_RETURN(const auto reply,
                   Call<v1::RetryResponse>(&Service::Retry,
                                           About<v1::RetryRequest>(number)));
  return reply.pr();
}

absl::StatusOr<v1::PlaceResponse> Connection::Place(const std::string& campaign,
                                                    int number, int gpus) {
  auto request = About<v1::PlaceRequest>(campaign);
  request.set_pr(number);
  request.set_gpus(gpus);
  return Call<v1::PlaceResponse>(&Service::Place, request);
}

absl::StatusOr<v1::Board> Connection::GetBoard(const std::string& campaign,
                                               v1::Split split) {
  auto request = About<v1::GetBoardRequest>(campaign);
  request.set_split(split);
  ASSIGN_OR_RETURN(const auto reply,
                   Call<v1::GetBoardResponse>(&Service::GetBoard, request));
  return reply.board();
}

absl::StatusOr<v1::ListQueueResponse> Connection::ListQueue() {
  return Call<v1::ListQueueResponse>(&Service::ListQueue,
                                     v1::ListQueueRequest());
}

absl::StatusOr<v1::ListWorkersResponse> Connection::ListWorkers() {
  return Call<v1::ListWorkersResponse>(&Service::ListWorkers,
                                       v1::ListWorkersRequest());
}

absl::StatusOr<v1::ListEventsResponse> Connection::ListEvents(
    int64_t since, absl::Duration wait) {
  v1::ListEventsRequest request;
  request.set_since(since);
  request.set_wait_ms(absl::ToInt64Milliseconds(wait));
  return Call<v1::ListEventsResponse>(&Service::ListEvents, request);
}

absl::StatusOr<v1::ReadLogResponse> Connection::ReadLog(int run,
                                                        int64_t offset) {
  v1::ReadLogRequest request;
  request.set_run(run);
  request.set_offset(offset);
  return Call<v1::ReadLogResponse>(&Service::ReadLog, request);
}

absl::Status Connection::GetWeights(
    int number, const std::function<absl::Status(const v1::FileChunk&)>& take) {
  const auto context = CallContext(endpoint_, absl::Hours(6));
  const auto stream = stub_->service.GetWeights(
      context.get(), About<v1::GetWeightsRequest>(number));
  absl::Status status;
  for (v1::GetWeightsResponse piece; status.ok() && stream->Read(&piece);) {
    status = take(piece.chunk());
  }
  if (!status.ok()) context->TryCancel();
  status.Update(Explain(FromGrpc(stream->Finish())));
  return status;
}

}  // namespace temper
