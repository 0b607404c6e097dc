// temper token ...
#include <cstdio>

#include "absl/strings/str_format.h"
#include "client/commands/shared_flags.h"
#include "client/connection.h"
#include "client/render/table.h"
#include "common/api/names.h"
#include "common/base/clock.h"
#include "common/base/digest.h"

namespace temper::client {
namespace {

const Command kTokenCommand(
    {"token", "Manage access tokens for people, agents and workers",
     "token create agent-1 > agent-1.env", Topic::kFleet});

struct CreateTokenFlags : CommandFlags {
  void AddTo(CLI::App& app) override {
    app.add_option(
           "NAME", name,
           "The token's name. A submitter's PRs have it as their author")
        ->required();
    app.add_option("--role", role,
                   "viewer, submitter, worker, heldout-worker or admin")
        ->capture_default_str();
  }

  std::string name;
  std::string role = "submitter";
};

absl::Status CreateToken(const CreateTokenFlags& flags) {
  RETURN_IF_ERROR(CheckName(flags.name, "a token"));
  ASSIGN_OR_RETURN(const v1::Role role, api::ParseRole(flags.role));
  // Generated here, so that the coordinator stores only its hash.
  const std::string secret = "temper_" + RandomHex(24);
  v1::CreateTokenRequest request;
  request.mutable_token()->set_name(flags.name);
  request.mutable_token()->set_role(role);
  request.mutable_token()->set_sha256(Sha256Hex(secret));
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto server, connection.Call<v1::GetServerResponse>(
                                          v1::GetServerRequest()));
  const std::string address = Env("TEMPER_SERVER").empty()
                                  ? server.address()
                                  : connection.endpoint().address;
  ASSIGN_OR_RETURN(const auto reply,
                   connection.Call<v1::CreateTokenResponse>(request));

  Json json = api::ToJson(reply.token());
  json["token"] = secret;
  json["server"] = address;
  absl::FPrintF(stderr, "Made the %s token '%s'. It is shown only this once.\n",
                api::Name(role), flags.name);
  return Emit(
      flags, json,
      absl::StrCat("TEMPER_SERVER=", address, "\nTEMPER_TOKEN=", secret, "\n"));
}

const Command kTokenCreateCommand(
    {"token create", "Create a token, and print it as environment variables",
     "token create gpu-box --role heldout-worker"},
    CreateToken);

absl::Status ListTokens(const CommandFlags& flags) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto reply, connection.Call<v1::ListTokensResponse>(
                                         v1::ListTokensRequest()));
  Table table({"name", "role", "created", ""});
  table.Add({"admin", api::Name(v1::ROLE_ADMIN), "",
             "admin.token in the coordinator's home"});
  table.Add(
      {"worker", api::Name(v1::ROLE_HELDOUT_WORKER), "", "worker.token there"});
  for (const v1::Token& token : reply.tokens()) {
    table.Add({token.name(), api::Name(token.role()),
               FormatTime(token.create_time()),
               token.revoked() ? "revoked" : ""});
  }
  return Emit(flags, {{"tokens", api::ToJsonList(reply.tokens())}},
              table.Render());
}

const Command kTokenListCommand({"token list", "List the tokens", "token list"},
                                ListTokens);

struct RevokeTokenFlags : CommandFlags {
  void AddTo(CLI::App& app) override {
    app.add_option("NAME", name, "The token's name")->required();
  }

  std::string name;
};

absl::Status RevokeToken(const RevokeTokenFlags& flags) {
  v1::RevokeTokenRequest request;
  request.set_name(Printable(flags.name));
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto reply,
                   connection.Call<v1::RevokeTokenResponse>(request));
  return Emit(flags, api::ToJson(reply.token()),
              absl::StrCat("Revoked the token '", request.name(),
                           "'. Its PRs go on.\n"));
}

const Command kTokenRevokeCommand({"token revoke", "Revoke a token immediately",
                                   "token revoke agent-1"},
                                  RevokeToken);

}  // namespace
}  // namespace temper::client
