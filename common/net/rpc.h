// Converts statuses and credentials to and from gRPC's.
#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/strip.h"
#include "absl/time/time.h"
#include "common/base/home.h"
#include "grpcpp/client_context.h"
#include "grpcpp/create_channel.h"
#include "grpcpp/security/credentials.h"

namespace temper::net {

inline constexpr int kMaxMessageBytes = 32 << 20;
// With this metadata, an admin has only a submitter's rights.
inline constexpr const char* kAsSubmitterHeader = "temper-as-submitter";

// The two libraries number their codes alike.
inline grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()),
          std::string(status.message())};
}

inline absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()),
          status.error_message()};
}

inline std::shared_ptr<grpc::Channel> OpenChannel(const Endpoint& endpoint) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxMessageBytes);
  // A web proxy named in the environment must not be handed the token.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 200);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  // Notices a peer that vanished without closing the connection.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS,
                   absl::ToInt64Milliseconds(endpoint.keepalive));
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  std::string_view address = endpoint.address;
  const auto credentials =
      absl::ConsumePrefix(&address, "tls://")
          ? grpc::SslCredentials({.pem_root_certs = endpoint.authority})
          : grpc::InsecureChannelCredentials();
  return grpc::CreateCustomChannel(std::string(address), credentials,
                                   arguments);
}

// The context of one call to `endpoint`.
inline std::unique_ptr<grpc::ClientContext> CallContext(
    const Endpoint& endpoint, absl::Duration timeout) {
  auto context = std::make_unique<grpc::ClientContext>();
  context->AddMetadata("authorization", "Bearer " + endpoint.token);
  if (endpoint.as_submitter) context->AddMetadata(kAsSubmitterHeader, "1");
  context->set_deadline(std::chrono::system_clock::now() +
                        absl::ToChronoSeconds(timeout));
  return context;
}

}  // namespace temper::net
