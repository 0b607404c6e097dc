#include "coordinator/service/tokens.h"

#include "absl/strings/ascii.h"
#include "common/digest.h"
#include "common/home.h"
#include "common/status.h"

namespace temper {
namespace {

std::string_view RoleName(Role role) {
  return role == Role::kAdmin    ? "admin"
         : role == Role::kWorker ? "worker"
                                 : "submitter";
}

}  // namespace

absl::StatusOr<Tokens> Tokens::Load(const Path& home) {
  Tokens tokens;
  for (const Role role : {Role::kSubmitter, Role::kWorker, Role::kAdmin}) {
    const Path file = TokenFile(home, RoleName(role));
    if (!Exists(file)) {
      RETURN_IF_ERROR(WriteFile(file, RandomHex(24) + "\n", {.secret = true}));
    }
    ASSIGN_OR_RETURN(const std::string text, ReadFile(file));
    tokens.tokens_[role] = absl::StripAsciiWhitespace(text);
    if (tokens.tokens_[role].size() < 16) {
      return BadInput(file.string(),
                      " is too short; delete it to get a new one");
    }
  }
  return tokens;
}

absl::StatusOr<Role> Tokens::Admit(std::string_view authorization,
                                   Role needed) const {
  for (const auto& [role, token] : tokens_) {
    if (!SecretsEqual(authorization, "Bearer " + token)) continue;
    if (role == needed ||
        (role == Role::kAdmin && needed == Role::kSubmitter)) {
      return role;
    }
    return absl::PermissionDeniedError(
        absl::StrCat("this needs the ", RoleName(needed),
                     " token, and was given the ", RoleName(role), " token"));
  }
  return absl::UnauthenticatedError(absl::StrCat(
      "the token is wrong or missing; set TEMPER_TOKEN to the contents of ",
      RoleName(needed), ".token in the coordinator's TEMPER_HOME"));
}

}  // namespace temper
