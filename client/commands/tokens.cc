// temper token ...
#include <cstdio>

#include "absl/strings/str_format.h"
#include "client/commands/output.h"
#include "client/connection.h"
#include "client/render/table.h"
#include "common/clock.h"
#include "common/digest.h"
#include "common/names.h"

namespace temper {

absl::Status CreateToken(const Arguments& arguments) {
  RETURN_IF_ERROR(CheckName(arguments.name, "a token"));
  ASSIGN_OR_RETURN(const v1::Role role, ParseRole(arguments.role));
  // Made here, so that the coordinator never holds it.
  const std::string secret = "temper_" + RandomHex(24);
  v1::CreateTokenRequest request;
  request.mutable_token()->set_name(arguments.name);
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

  Json json = ToJson(reply.token());
  json["token"] = secret;
  json["server"] = address;
  absl::FPrintF(stderr, "Made the %s token '%s'. It is shown only this once.\n",
                Name(role), arguments.name);
  return Emit(
      arguments, json,
      absl::StrCat("TEMPER_SERVER=", address, "\nTEMPER_TOKEN=", secret, "\n"));
}

absl::Status ListTokens(const Arguments& arguments) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto reply, connection.Call<v1::ListTokensResponse>(
                                         v1::ListTokensRequest()));
  Table table({"name", "role", "created", ""});
  table.Add({"admin", Name(v1::ROLE_ADMIN), "",
             "admin.token in the coordinator's home"});
  table.Add(
      {"worker", Name(v1::ROLE_HELDOUT_WORKER), "", "worker.token there"});
  for (const v1::Token& token : reply.tokens()) {
    table.Add({token.name(), Name(token.role()),
               FormatTime(token.create_time()),
               token.revoked() ? "revoked" : ""});
  }
  return Emit(arguments, {{"tokens", ToJsonList(reply.tokens())}},
              table.Render());
}

absl::Status RevokeToken(const Arguments& arguments) {
  v1::RevokeTokenRequest request;
  request.set_name(Printable(arguments.name));
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto reply,
                   connection.Call<v1::RevokeTokenResponse>(request));
  return Emit(arguments, ToJson(reply.token()),
              absl::StrCat("Revoked the token '", request.name(),
                           "'. Its PRs go on.\n"));
}

}  // namespace temper
