#include "coordinator/service/rpc_server.h"

#include "common/api/version.h"
#include "common/base/clock.h"
#include "common/base/status.h"
#include "common/net/rpc.h"
#include "grpcpp/ext/proto_server_reflection_plugin.h"
#include "grpcpp/health_check_service_interface.h"
#include "grpcpp/security/server_credentials.h"
#include "grpcpp/server.h"
#include "grpcpp/server_builder.h"
#include "temper/v1/client_service.grpc.pb.h"
#include "temper/v1/worker_service.grpc.pb.h"

namespace temper::coordinator {
namespace {

using Backend = RpcServer::Backend;
using grpc::ServerContext;

// Calls `serve` if the caller's token admits them, and times it.
grpc::Status Guard(const Backend& backend, ServerContext& context,
                   const char* method, Permission permission,
                   const std::function<absl::Status(const Caller&)>& serve) {
  const absl::Time start = SteadyNow();
  const auto& metadata = context.client_metadata();
  const auto header = metadata.find("authorization");
  const auto caller = backend.access.Admit(
      header == metadata.end()
          ? ""
          : std::string_view(header->second.data(), header->second.size()),
      permission, metadata.contains(net::kAsSubmitterHeader));
  context.AddInitialMetadata(api::kVersionHeader, std::string(api::Version()));
  const absl::Status status = caller.ok() ? serve(*caller) : caller.status();
  backend.metrics.Observe(
      "temper_rpc_duration_seconds",
      "Time to answer a call. Sync and ListEvents wait on purpose.",
      {{"method", method}}, absl::ToDoubleSeconds(SteadyNow() - start));
  if (!status.ok()) {
    backend.metrics.Counter(
        "temper_rpc_errors_total", "Calls that were refused or failed.",
        {{"code", absl::StatusCodeToString(status.code())}}, 1);
  }
  return net::ToGrpc(status);
}

template <typename Response>
SendChunk ChunksTo(grpc::ServerWriter<Response>& writer) {
  return [&writer](v1::FileChunk chunk) {
    Response piece;
    *piece.mutable_chunk() = std::move(chunk);
    return writer.Write(piece);
  };
}

class GrpcClientService final : public v1::ClientService::Service {
 public:
  explicit GrpcClientService(const Backend& backend) : backend_(backend) {}

#define TEMPER_SERVE(Method, permission)                                  \
  grpc::Status Method(ServerContext* context,                             \
                      const v1::Method##Request* request,                 \
                      v1::Method##Response* reply) override {             \
    return Guard(backend_, *context, #Method, Permission::permission,     \
                 [&](const Caller& caller) {                              \
                   return Serve(Call(backend_.service, caller), *request, \
                                *reply);                                  \
                 });                                                      \
  }
  TEMPER_UNARY_CALLS(TEMPER_SERVE)
#undef TEMPER_SERVE

  grpc::Status GetWeights(
      ServerContext* context, const v1::GetWeightsRequest* request,
      grpc::ServerWriter<v1::GetWeightsResponse>* writer) override {
    return Stream(*context, "GetWeights", Permission::kSubmitter, *request,
                  *writer);
  }

  grpc::Status Backup(ServerContext* context, const v1::BackupRequest* request,
                      grpc::ServerWriter<v1::BackupResponse>* writer) override {
    return Stream(*context, "Backup", Permission::kAdmin, *request, *writer);
  }

 private:
  template <typename Request, typename Response>
  grpc::Status Stream(ServerContext& context, const char* method,
                      Permission permission, const Request& request,
                      grpc::ServerWriter<Response>& writer) {
    return Guard(backend_, context, method, permission,
                 [&](const Caller& caller) {
                   return Serve(Call(backend_.service, caller), request,
                                ChunksTo(writer));
                 });
  }

  Backend backend_;
};

class GrpcWorkerService final : public v1::WorkerService::Service {
 public:
  explicit GrpcWorkerService(const Backend& backend) : backend_(backend) {}

  grpc::Status Sync(ServerContext* context, const v1::SyncRequest* request,
                    v1::SyncResponse* reply) override {
    return Guard(backend_, *context, "Sync", Permission::kWorker,
                 [&](const Caller& caller) {
                   return backend_.workers.Sync(caller, *request, *reply, [&] {
                     return context->IsCancelled();
                   });
                 });
  }

  grpc::Status GetData(ServerContext* context,
                       const v1::GetDataRequest* request,
                       v1::GetDataResponse* reply) override {
    return Guard(backend_, *context, "GetData", Permission::kWorker,
                 [&](const Caller& caller) {
                   return backend_.workers.GetData(caller, *request, *reply);
                 });
  }

  grpc::Status GetStoredWeights(
      ServerContext* context, const v1::GetStoredWeightsRequest* request,
      grpc::ServerWriter<v1::GetStoredWeightsResponse>* writer) override {
    return Guard(backend_, *context, "GetStoredWeights", Permission::kWorker,
                 [&](const Caller& caller) {
                   return backend_.workers.GetStoredWeights(caller, *request,
                                                            ChunksTo(*writer));
                 });
  }

  grpc::Status PutWeights(ServerContext* context,
                          grpc::ServerReader<v1::PutWeightsRequest>* reader,
                          v1::PutWeightsResponse* /*reply*/) override {
    return Guard(backend_, *context, "PutWeights", Permission::kWorker,
                 [&](const Caller& caller) {
                   return backend_.workers.PutWeights(
                       caller, [&](v1::PutWeightsRequest* piece) {
                         return reader->Read(piece);
                       });
                 });
  }

 private:
  Backend backend_;
};

absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> Credentials(
    const net::TlsFiles& tls) {
  if (!tls.enabled()) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions options;
  auto& pair = options.pem_key_cert_pairs.emplace_back();
  ASSIGN_OR_RETURN(pair.cert_chain, ReadFile(tls.certificate));
  ASSIGN_OR_RETURN(pair.private_key, ReadFile(tls.key));
  return grpc::SslServerCredentials(options);
}

}  // namespace

struct RpcServer::Parts {
  explicit Parts(const Backend& backend)
      : worker_service(backend.workers), clients(backend), workers(backend) {}

  WorkerService& worker_service;
  GrpcClientService clients;
  GrpcWorkerService workers;
  std::unique_ptr<grpc::Server> server;
};

RpcServer::RpcServer() = default;

absl::StatusOr<std::unique_ptr<RpcServer>> RpcServer::Start(
    const Backend& backend, const Options& options) {
  std::unique_ptr<RpcServer> self(new RpcServer);
  self->parts_ = std::make_unique<Parts>(backend);
  const std::string address = absl::StrCat(options.host, ":", options.port);
  ASSIGN_OR_RETURN(const auto credentials, Credentials(options.tls));
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  // By default gRPC lets two servers share a port, and splits calls among them.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // By default it also disconnects a client that pings during a long poll.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
  // Enough threads are kept that a busy fleet does not start one for each call.
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 16);
  builder.SetMaxReceiveMessageSize(net::kMaxMessageBytes);
  builder.AddListeningPort(address, credentials, &self->port_);
  if (!options.local_address.empty()) {
    builder.AddListeningPort(options.local_address,
                             grpc::InsecureServerCredentials());
  }
  builder.RegisterService(&self->parts_->clients);
  builder.RegisterService(&self->parts_->workers);
  self->parts_->server = builder.BuildAndStart();
  if (self->parts_->server != nullptr) return self;
  return absl::FailedPreconditionError(
      absl::StrCat("cannot listen on ", address,
                   "; if it is in use, choose another --port"));
}

void RpcServer::SetServing(bool serving) {
  parts_->server->GetHealthCheckService()->SetServingStatus(serving);
}

RpcServer::~RpcServer() {
  if (parts_->server == nullptr) return;
  parts_->worker_service.Close();
  parts_->server->Shutdown(std::chrono::system_clock::now() +
                           std::chrono::milliseconds(100));
}

}  // namespace temper::coordinator
