// Tokens, draining, backups, and what the coordinator says of itself.

#include "common/api/version.h"
#include "common/base/home.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/net/transfer.h"
#include "coordinator/schedule/fleet.h"
#include "coordinator/service/access_control.h"
#include "coordinator/service/call.h"
#include "coordinator/store/revocations.h"

namespace temper::coordinator {
namespace {

absl::Status CheckNewToken(const State& state, const v1::Token& token) {
  RETURN_IF_ERROR(CheckName(token.name(), "a token"));
  const auto found = state.tokens().find(token.name());
  if (AccessControl::IsBuiltIn(token.name()) ||
      (found != state.tokens().end() && !found->second.revoked())) {
    return BadInput("there is already a token '", token.name(),
                    "'; choose another name");
  }
  if (token.role() == v1::ROLE_UNSPECIFIED || !v1::Role_IsValid(token.role())) {
    return BadInput("a token needs a role");
  }
  const std::string& hash = token.sha256();
  if (hash.size() != 64 ||
      hash.find_first_not_of("0123456789abcdef") != std::string::npos ||
      state.TokenWithHash(hash) != nullptr) {
    return BadInput(
        "a token needs a SHA-256 of its own, in lower-case hexadecimal");
  }
  return absl::OkStatus();
}

absl::Status ShowToken(const Call& call, const std::string& name,
                       v1::Token& shown) {
  return call.Look([&](const View& view) {
    shown = View::Of(view.state().tokens().at(name));
    return absl::OkStatus();
  });
}

}  // namespace

absl::Status Serve(const Call& call, const v1::CreateTokenRequest& request,
                   v1::CreateTokenResponse& reply) {
  RETURN_IF_ERROR(
      call.Change(request,
                  [&](Decision& decision, v1::Receipt&) {
                    RETURN_IF_ERROR(
                        CheckNewToken(decision.state, request.token()));
                    v1::Token& token =
                        decision.change.tokens.emplace_back(request.token());
                    token.clear_revoked();
                    *token.mutable_create_time() = ToTimestamp(decision.now);
                    return absl::OkStatus();
                  })
          .status());
  return ShowToken(call, request.token().name(), *reply.mutable_token());
}

absl::Status Serve(const Call& call, const v1::ListTokensRequest& /*request*/,
                   v1::ListTokensResponse& reply) {
  return call.Look([&](const View& view) {
    for (const auto& [name, token] : view.state().tokens()) {
      *reply.add_tokens() = View::Of(token);
    }
    return absl::OkStatus();
  });
}

absl::Status Serve(const Call& call, const v1::RevokeTokenRequest& request,
                   v1::RevokeTokenResponse& reply) {
  const std::string& name = request.name();
  if (AccessControl::IsBuiltIn(name)) {
    return BadInput("to replace this one, delete ", name,
                    ".token in the coordinator's home and restart it");
  }
  RETURN_IF_ERROR(
      call.Change(request,
                  [&](Decision& decision, v1::Receipt&) {
                    const auto found = decision.state.tokens().find(name);
                    if (found == decision.state.tokens().end()) {
                      return absl::NotFoundError(absl::StrCat(
                          "there is no token '", Shorten(Printable(name), 70),
                          "'; see `temper token list`"));
                    }
                    RETURN_IF_ERROR(
                        NoteRevoked(call.service.home, found->second));
                    decision.change.tokens.emplace_back(found->second)
                        .set_revoked(true);
                    return absl::OkStatus();
                  })
          .status());
  return ShowToken(call, name, *reply.mutable_token());
}

absl::Status Serve(const Call& call, const v1::DrainWorkerRequest& request,
                   v1::DrainWorkerResponse& reply) {
  RETURN_IF_ERROR(call.Change(request,
                              [&](Decision& decision, v1::Receipt&) {
                                return DrainWorkers(request.worker(), decision);
                              })
                      .status());
  return call.Look([&](const View& view) {
    for (const auto& [id, worker] : view.state().workers()) {
      if (worker.draining() &&
          (id == request.worker() || worker.name() == request.worker())) {
        *reply.add_workers() = view.Of(worker);
      }
    }
    return absl::OkStatus();
  });
}

absl::Status Serve(const Call& call, const v1::GetServerRequest& /*request*/,
                   v1::GetServerResponse& reply) {
  reply.set_version(api::Version());
  reply.set_address(call.service.address());
  reply.mutable_caller()->set_name(call.caller.name);
  reply.mutable_caller()->set_role(call.caller.role);
  reply.set_disk_free_bytes(FreeDiskBytes(call.service.home));
  reply.mutable_tasks()->Assign(call.service.tasks.begin(),
                                call.service.tasks.end());
  reply.set_cursor(call.service.ledger.cursor());
  reply.set_weights_trouble(call.service.weight_store.health().message());
  return call.service.ledger.health();
}

absl::Status Serve(const Call& call, const v1::BackupRequest& /*request*/,
                   const SendChunk& send) {
  ASSIGN_OR_RETURN(const auto scratch,
                   ScratchFolder::In(call.service.home / kScratchFolder));
  RETURN_IF_ERROR(
      call.service.ledger.store().Snapshot(scratch.path() / kStoreFolder));
  return net::SendFolder(scratch.path() / kStoreFolder, send);
}

}  // namespace temper::coordinator
