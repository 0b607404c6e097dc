#include "worker/daemon/link.h"

#include "common/base/status.h"
#include "common/net/rpc.h"
#include "common/net/transfer.h"
#include "temper/v1/worker_service.grpc.pb.h"

namespace temper::daemon {
namespace {

absl::Status SendNames(const Checksums& files,
                       const std::function<bool(v1::FileChunk)>& send) {
  for (const auto& [name, digest] : files) {
    v1::FileChunk chunk;
    chunk.set_name(name);
    chunk.set_sha256(digest);
    if (!send(chunk)) return absl::AbortedError("the upload was ended");
  }
  return absl::OkStatus();
}

}  // namespace

struct Link::Stub {
  v1::WorkerService::Stub service;
};

Link::Link(Endpoint endpoint)
    : endpoint_(std::move(endpoint)),
      stub_(new Stub{v1::WorkerService::Stub(net::OpenChannel(endpoint_))}) {}

Link::~Link() = default;

absl::StatusOr<v1::SyncResponse> Link::Sync(
    const v1::SyncRequest& request) const {
  v1::SyncResponse reply;
  const auto context = net::CallContext(endpoint_, absl::Seconds(20));
  RETURN_IF_ERROR(
      net::FromGrpc(stub_->service.Sync(context.get(), request, &reply)));
  return reply;
}

absl::StatusOr<std::string> Link::GetData(const v1::AttemptId& attempt,
                                          const std::string& sha256) const {
  v1::GetDataRequest request;
  *request.mutable_attempt() = attempt;
  request.set_sha256(sha256);
  v1::GetDataResponse reply;
  const auto context = net::CallContext(endpoint_, absl::Minutes(2));
  RETURN_IF_ERROR(
      net::FromGrpc(stub_->service.GetData(context.get(), request, &reply)));
  return std::move(*reply.mutable_piece());
}

absl::Status Link::GetStoredWeights(const v1::AttemptId& attempt,
                                    const Path& to,
                                    const std::atomic<bool>& abandon) const {
  v1::GetStoredWeightsRequest request;
  *request.mutable_attempt() = attempt;
  const auto context = net::CallContext(endpoint_, absl::Hours(6));
  const auto stream = stub_->service.GetStoredWeights(context.get(), request);
  net::FolderReceiver receiver(to);
  absl::Status status;
  for (v1::GetStoredWeightsResponse piece;
       status.ok() && stream->Read(&piece);) {
    status = abandon ? absl::CancelledError("the run was dropped")
                     : receiver.Add(piece.chunk());
  }
  if (!status.ok()) context->TryCancel();
  status.Update(net::FromGrpc(stream->Finish()));
  return status.ok() ? receiver.Finish() : status;
}

absl::Status Link::PutWeights(const v1::Assignment& assignment,
                              const Path& folder, const Checksums& files,
                              const std::atomic<bool>& abandon) const {
  v1::PutWeightsRequest piece;
  const v1::AttemptId& id = *piece.mutable_attempt() = assignment.attempt();
  if (!assignment.inbox().empty() && Exists(assignment.inbox())) {
    const Path placed =
        Path(assignment.inbox()) / WeightsName(id.run(), id.number());
    piece.set_in_inbox(true);
    const bool taken = net::LinkFolder(folder, placed).ok() &&
                       Upload(piece, folder, files, abandon).ok();
    RemoveAll(placed);
    if (taken) return absl::OkStatus();
    piece.set_in_inbox(false);
  }
  return Upload(piece, folder, files, abandon);
}

absl::Status Link::Upload(v1::PutWeightsRequest piece, const Path& folder,
                          const Checksums& files,
                          const std::atomic<bool>& abandon) const {
  v1::PutWeightsResponse reply;
  const auto context = net::CallContext(endpoint_, absl::Hours(6));
  const auto stream = stub_->service.PutWeights(context.get(), &reply);
  const auto send = [&](v1::FileChunk chunk) {
    *piece.mutable_chunk() = std::move(chunk);
    return !abandon && stream->Write(piece);
  };
  const absl::Status sent = piece.in_inbox()
                                ? SendNames(files, send)
                                : net::SendFiles(folder, files, send);
  // When the coordinator ends a stream, its own status says why.
  const bool refused = absl::IsAborted(sent) && !abandon;
  if (sent.ok()) {
    stream->WritesDone();
  } else if (!refused) {
    context->TryCancel();
  }
  const absl::Status finished = net::FromGrpc(stream->Finish());
  return sent.ok() || refused ? finished : sent;
}

}  // namespace temper::daemon
