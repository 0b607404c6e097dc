#include "client/connection.h"

#include <algorithm>
#include <atomic>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/synchronization/notification.h"
#include "absl/time/clock.h"
#include "client/default_campaign.h"
#include "common/api/version.h"
#include "common/base/clock.h"
#include "common/base/digest.h"
#include "common/base/limits.h"
#include "common/base/subprocess.h"
#include "common/net/rpc.h"
#include "common/run/data_files.h"
#include "grpcpp/generic/generic_stub.h"
#include "temper/v1/client_service.grpc.pb.h"

namespace temper::client {
namespace {

using google::protobuf::Message;

// Gives `request` a request id if it has the field and lacks a value. Returns
// whether it now has one.
bool GiveRequestId(Message& request) {
  const auto* field = request.GetDescriptor()->FindFieldByName("request_id");
  if (field == nullptr) return false;
  if (request.GetReflection()->GetString(request, field).empty()) {
    request.GetReflection()->SetString(&request, field, RandomHex(16));
  }
  return true;
}

// A deletion returns once its disk is free.
absl::Duration TimeoutOf(const Message& request) {
  return request.GetDescriptor() == v1::DeleteCampaignRequest::descriptor()
             ? absl::Hours(1)
             : absl::Seconds(30);
}

// Only a warning: the API only gains fields, and the older side ignores those
// that it does not know.
void WarnOfVersion(const grpc::ClientContext& context) {
  static std::atomic<bool> warned = false;
  const auto& metadata = context.GetServerInitialMetadata();
  const auto found = metadata.find(api::kVersionHeader);
  if (found == metadata.end()) return;
  const std::string theirs(found->second.begin(), found->second.end());
  if (api::IsSameRelease(theirs) || warned.exchange(true)) return;
  absl::FPrintF(stderr,
                "temper: this is Temper %s and the coordinator is %s. What "
                "only the newer has will "
                "not work; install the same release on both\n",
                api::Version(), Printable(theirs));
}

template <typename Piece>
absl::Status Download(grpc::ClientContext& context,
                      grpc::ClientReader<Piece>& stream,
                      const Connection::TakeChunk& take) {
  absl::Status status;
  for (Piece piece; status.ok() && stream.Read(&piece);) {
    status = take(piece.chunk());
  }
  if (!status.ok()) context.TryCancel();
  status.Update(net::FromGrpc(stream.Finish()));
  return status;
}

}  // namespace

struct Connection::Stubs {
  explicit Stubs(const std::shared_ptr<grpc::Channel>& channel)
      : any(channel), streams(channel) {}

  grpc::TemplatedGenericStub<Message, Message> any;
  v1::ClientService::Stub streams;
};

Connection::Connection(Endpoint endpoint)
    : endpoint_(std::move(endpoint)),
      stubs_(std::make_unique<Stubs>(net::OpenChannel(endpoint_))) {}
Connection::Connection(Connection&&) noexcept = default;
Connection::~Connection() = default;

absl::StatusOr<Connection> Connection::Find() {
  ASSIGN_OR_RETURN(Endpoint endpoint, FindEndpoint("admin"));
  Connection connection(std::move(endpoint));
  connection.default_campaign_.reset();
  return connection;
}

absl::Status Connection::Explain(const absl::Status& status) const {
  if (absl::IsUnimplemented(status)) {
    return absl::UnimplementedError(absl::StrCat(
        "the coordinator at ", endpoint_.address,
        " is too old for this; install Temper ", api::Version(), " there"));
  }
  if (!absl::IsUnavailable(status)) return status;
  const bool tls = endpoint_.address.starts_with("tls://");
  const bool refused =
      absl::StrContains(status.message(), "Connection refused");
  return absl::UnavailableError(
      absl::StrCat("cannot reach the coordinator at ", endpoint_.address,
                   refused ? "; is `temper up` running?"
                   : tls ? "; does it serve TLS under that name, and does "
                           "TEMPER_CA vouch for it?"
                         : "; is `temper up` running? If it serves TLS, start "
                           "TEMPER_SERVER with tls://",
                   " (", status.message(), ")"));
}

absl::Status Connection::NameCampaign(Message& request) {
  const auto& reflection = *request.GetReflection();
  const auto* field = request.GetDescriptor()->FindFieldByName("campaign");
  if (field == nullptr) {
    // A note, a study or a hypothesis names it for its request.
    const auto* first = request.GetDescriptor()->FindFieldByNumber(1);
    return first != nullptr && first->message_type() != nullptr &&
                   reflection.HasField(request, first)
               ? NameCampaign(*reflection.MutableMessage(&request, first))
               : absl::OkStatus();
  }
  if (field->message_type() != nullptr ||
      !reflection.GetString(request, field).empty()) {
    return absl::OkStatus();
  }
  if (!default_campaign_) {
    ASSIGN_OR_RETURN(
        default_campaign_, DefaultCampaignName([&] {
          return Call<v1::ListCampaignsResponse>(v1::ListCampaignsRequest());
        }));
  }
  reflection.SetString(&request, field, *default_campaign_);
  return absl::OkStatus();
}

absl::Status Connection::Exchange(Message& request, Message& response) {
  RETURN_IF_ERROR(NameCampaign(request));
  const std::string method = absl::StrCat(
      "/", v1::ClientService::service_full_name(), "/",
      absl::StripSuffix(request.GetDescriptor()->name(), "Request"));
  const absl::Duration least = absl::Seconds(GiveRequestId(request) ? 2 : 0);
  std::optional<absl::Time> first_failure;
  while (true) {
    absl::Status status;
    absl::Notification done;
    const auto context = net::CallContext(endpoint_, TimeoutOf(request));
    stubs_->any.UnaryCall(context.get(), method, {}, &request, &response,
                          [&](const grpc::Status& answer) {
                            status = net::FromGrpc(answer);
                            done.Notify();
                          });
    done.WaitForNotification();
    if (!absl::IsUnavailable(status)) WarnOfVersion(*context);
    const bool away = absl::IsUnavailable(status) ||
                      absl::IsCancelled(status) ||
                      absl::IsDeadlineExceeded(status);
    const bool hasty = absl::IsResourceExhausted(status) &&
                       status.message().starts_with(kTooManyCalls);
    if (!away && !hasty) return Explain(status);
    if (!first_failure) first_failure = SteadyNow();
    if (StopRequested() ||
        SteadyNow() - *first_failure >=
            std::max(patience_, hasty ? absl::Seconds(2) : least)) {
      return Explain(status);
    }
    absl::SleepFor(absl::Milliseconds(200));
  }
}

absl::Status Connection::PutData(const v1::Campaign& campaign,
                                 const Path& folder,
                                 const v1::Campaign& stored) {
  for (const run::CampaignData& data : run::DataOf(campaign)) {
    if (std::ranges::all_of(data.file.pieces(), [&](const std::string& piece) {
          return run::HasPiece(stored, piece);
        })) {
      continue;
    }
    ASSIGN_OR_RETURN(const Path path, run::FindData(data.file, folder));
    RETURN_IF_ERROR(run::SendData(path, [&](std::string piece) {
      v1::PutDataRequest request;
      request.set_piece(std::move(piece));
      return Call<v1::PutDataResponse>(std::move(request)).status();
    }));
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::Campaign> Connection::CreateCampaign(
    const v1::Campaign& campaign, const Path& folder) {
  RETURN_IF_ERROR(PutData(campaign, folder));
  v1::CreateCampaignRequest request;
  *request.mutable_campaign() = campaign;
  ASSIGN_OR_RETURN(const auto reply, Call<v1::CreateCampaignResponse>(request));
  return reply.campaign();
}

absl::StatusOr<v1::Campaign> Connection::CloseCampaign(
    const std::string& name) {
  ASSIGN_OR_RETURN(
      const auto reply,
      Call<v1::CloseCampaignResponse>(About<v1::CloseCampaignRequest>(name)));
  return reply.campaign();
}

absl::StatusOr<v1::GetCampaignResponse> Connection::GetCampaign(
    const std::string& name) {
  return Call<v1::GetCampaignResponse>(About<v1::GetCampaignRequest>(name));
}

absl::StatusOr<v1::SubmitResponse> Connection::Submit(
    const v1::SubmitRequest& request) {
  return Call<v1::SubmitResponse>(request);
}

absl::StatusOr<v1::GetPrResponse> Connection::GetPr(int number,
                                                    bool with_detail) {
  auto request = About<v1::GetPrRequest>(number);
  request.set_with_detail(with_detail);
  return Call<v1::GetPrResponse>(request);
}

absl::StatusOr<std::vector<v1::Pr>> Connection::ListPrs(
    const std::string& campaign) {
  auto request = About<v1::ListPrsRequest>(campaign);
  std::vector<v1::Pr> prs;
  while (true) {
    ASSIGN_OR_RETURN(const auto page, Call<v1::ListPrsResponse>(request));
    if (page.prs().empty()) return prs;
    prs.insert(prs.end(), page.prs().begin(), page.prs().end());
    request.set_after(prs.back().number());
    request.set_campaign(prs.back().campaign());
  }
}

absl::StatusOr<v1::Board> Connection::GetBoard(const std::string& campaign,
                                               v1::Split split, int limit) {
  auto request = About<v1::GetBoardRequest>(campaign);
  request.set_split(split);
  v1::Board board;
  std::set<int> seen;  // A new score between pages may move a row across them.
  for (bool more = true; more;) {
    request.set_limit(limit == 0 ? 0 : limit - request.offset());
    ASSIGN_OR_RETURN(auto page, Call<v1::GetBoardResponse>(request));
    auto rows = std::move(*page.mutable_board()->mutable_rows());
    if (request.offset() == 0) (board = page.board()).clear_rows();
    for (v1::Board::Row& row : rows) {
      if (seen.insert(row.pr()).second) *board.add_rows() = std::move(row);
    }
    request.set_campaign(board.campaign().name());
    request.set_offset(request.offset() + rows.size());
    more = !rows.empty() && request.offset() < page.board().total() &&
           request.offset() != limit;
  }
  return board;
}

absl::StatusOr<v1::ListQueueResponse> Connection::ListQueue() {
  return Call<v1::ListQueueResponse>(v1::ListQueueRequest());
}

absl::StatusOr<v1::ListEventsResponse> Connection::ListEvents(
    int64_t since, absl::Duration wait) {
  v1::ListEventsRequest request;
  request.set_since(since);
  request.set_wait_ms(absl::ToInt64Milliseconds(wait));
  return Call<v1::ListEventsResponse>(request);
}

absl::StatusOr<v1::ReadLogResponse> Connection::ReadLog(int run,
                                                        int64_t offset) {
  v1::ReadLogRequest request;
  request.set_run(run);
  request.set_offset(offset);
  ASSIGN_OR_RETURN(auto page, Call<v1::ReadLogResponse>(request));
  if (page.crc32c() == Crc32c(page.data())) return page;
  return absl::DataLossError(
      "a piece of the log was damaged on its way; try again");
}

absl::StatusOr<v1::GetLineageResponse> Connection::GetLineage(
    const std::string& campaign) {
  auto request = About<v1::GetLineageRequest>(campaign);
  v1::GetLineageResponse whole;
  do {
    request.set_offset(whole.prs_size());
    ASSIGN_OR_RETURN(const auto page, Call<v1::GetLineageResponse>(request));
    whole.MergeFrom(page);
  } while (whole.prs_size() < whole.total());
  return whole;
}

absl::StatusOr<v1::Note> Connection::AddNote(const std::string& campaign,
                                             const std::string& idea, int pr,
                                             const std::string& text) {
  v1::AddNoteRequest request;
  v1::Note& note = *request.mutable_note() = About<v1::Note>(campaign);
  note.set_idea(Printable(idea));
  note.set_pr(pr);
  note.set_text(PrintableLines(text));
  ASSIGN_OR_RETURN(const auto reply, Call<v1::AddNoteResponse>(request));
  return reply.note();
}

absl::Status Connection::GetWeights(const v1::Run& run, bool accept_adapter,
                                    const TakeChunk& take) {
  auto request = About<v1::GetWeightsRequest>(run.pr());
  request.set_whole(run.split() == v1::SPLIT_WHOLE);
  request.set_accept_adapter(accept_adapter);
  const auto context = net::CallContext(endpoint_, absl::Hours(6));
  return Explain(Download(
      *context, *stubs_->streams.GetWeights(context.get(), request), take));
}

absl::Status Connection::Backup(const TakeChunk& take) {
  const auto context = net::CallContext(endpoint_, absl::Hours(6));
  return Explain(
      Download(*context, *stubs_->streams.Backup(context.get(), {}), take));
}

}  // namespace temper::client
