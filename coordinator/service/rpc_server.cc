#include "coordinator/service/rpc_server.h"

#include "common/rpc.h"
#include "common/status.h"
#include "common/transfer.h"
#include "coordinator/service/client_desk.h"
#include "grpcpp/security/server_credentials.h"
#include "grpcpp/server.h"
#include "grpcpp/server_builder.h"
#include "temper/v1/client_service.grpc.pb.h"
#include "temper/v1/worker_service.grpc.pb.h"

namespace temper {
namespace {

using Backend = RpcServer::Backend;
using grpc::ServerContext;

// Calls `serve` if the caller's token admits them.
grpc::Status Guard(const Backend& backend, const ServerContext& context,
                   Role needed,
                   const std::function<absl::Status(Role)>& serve) {
  const auto& metadata = context.client_metadata();
  const auto header = metadata.find("authorization");
  const auto role = backend.tokens.Admit(
      header == metadata.end()
          ? ""
          : std::string_view(header->second.data(), header->second.size()),
      needed);
  return ToGrpc(role.ok() ? serve(*role) : role.status());
}

class ClientService final : public v1::ClientService::Service {
 public:
  explicit ClientService(const Backend& backend) : backend_(backend) {}

#define TEMPER_SERVE(Method, needed)                                \
  grpc::Status Method(ServerContext* context,                       \
                      const v1::Method##Request* request,           \
                      v1::Method##Response* reply) override {       \
    return Guard(backend_, *context, Role::needed, [&](Role role) { \
      return DeskFor(role).Serve(*request, *reply);                 \
    });                                                             \
  }
  TEMPER_SERVE(CreateCampaign, kAdmin)
  TEMPER_SERVE(CloseCampaign, kAdmin)
  TEMPER_SERVE(ListCampaigns, kSubmitter)
  TEMPER_SERVE(GetCampaign, kSubmitter)
  TEMPER_SERVE(Submit, kSubmitter)
  TEMPER_SERVE(GetPr, kSubmitter)
  TEMPER_SERVE(ListPrs, kSubmitter)
  TEMPER_SERVE(Cancel, kSubmitter)
  TEMPER_SERVE(Retry, kSubmitter)
  TEMPER_SERVE(Place, kAdmin)
  TEMPER_SERVE(GetBoard, kSubmitter)
  TEMPER_SERVE(ListQueue, kSubmitter)
  TEMPER_SERVE(ListWorkers, kSubmitter)
  TEMPER_SERVE(ListEvents, kSubmitter)
  TEMPER_SERVE(ReadLog, kSubmitter)
#undef TEMPER_SERVE

  grpc::Status GetWeights(
      ServerContext* context, const v1::GetWeightsRequest* request,
      grpc::ServerWriter<v1::GetWeightsResponse>* writer) override {
    return Guard(backend_, *context, Role::kSubmitter, [&](Role role) {
      ASSIGN_OR_RETURN(const Path folder,
                       DeskFor(role).FindWeights(request->pr()));
      return SendFolder(folder, [&](v1::FileChunk chunk) {
        v1::GetWeightsResponse piece;
        *piece.mutable_chunk() = std::move(chunk);
        return writer->Write(piece);
      });
    });
  }

 private:
  ClientDesk DeskFor(Role role) const {
    return {backend_.ledger, backend_.workers, backend_.tasks, role};
  }

  Backend backend_;
};

class WorkerService final : public v1::WorkerService::Service {
 public:
  explicit WorkerService(const Backend& backend) : backend_(backend) {}

  grpc::Status Sync(ServerContext* context, const v1::SyncRequest* request,
                    v1::SyncResponse* reply) override {
    return Guard(backend_, *context, Role::kWorker, [&](Role) {
      return backend_.workers.Sync(*request, *reply,
                                   [&] { return context->IsCancelled(); });
    });
  }

  grpc::Status PutWeights(ServerContext* context,
                          grpc::ServerReader<v1::PutWeightsRequest>* reader,
                          v1::PutWeightsResponse* /*reply*/) override {
    return Guard(backend_, *context, Role::kWorker, [&](Role) {
      return backend_.workers.PutWeights(
          [&](v1::PutWeightsRequest* piece) { return reader->Read(piece); });
    });
  }

 private:
  Backend backend_;
};

}  // namespace

struct RpcServer::Parts {
  explicit Parts(const Backend& backend) : clients(backend), workers(backend) {}

  ClientService clients;
  WorkerService workers;
  std::unique_ptr<grpc::Server> server;
};

RpcServer::RpcServer() = default;

absl::StatusOr<std::unique_ptr<RpcServer>> RpcServer::Start(
    const Backend& backend, const std::string& host, int port) {
  std::unique_ptr<RpcServer> self(new RpcServer);
  self->parts_ = std::make_unique<Parts>(backend);
  const std::string address = absl::StrCat(host, ":", port);
  grpc::ServerBuilder builder;
  // By default gRPC lets two servers share a port, and splits calls among them.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
  builder.AddListeningPort(address, grpc::InsecureServerCredentials(),
                           &self->port_);
  builder.RegisterService(&self->parts_->clients);
  builder.RegisterService(&self->parts_->workers);
  self->parts_->server = builder.BuildAndStart();
  if (self->parts_->server != nullptr) return self;
  return absl::FailedPreconditionError(
      absl::StrCat("cannot listen on ", address,
                   "; if it is in use, choose another --port"));
}

RpcServer::~RpcServer() {
  if (parts_->server == nullptr) return;
  parts_->server->Shutdown(std::chrono::system_clock::now() +
                           std::chrono::milliseconds(100));
}

}  // namespace temper
