#include "coordinator/service/access_control.h"

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "common/api/names.h"
#include "common/base/digest.h"
#include "common/base/home.h"
#include "common/base/limits.h"
#include "common/base/status.h"

namespace temper::coordinator {
namespace {

constexpr absl::Duration kBurst = absl::Seconds(10);

// The role that `permission` requires, or nothing if `role` is enough.
std::optional<v1::Role> Lacking(v1::Role role, Permission permission) {
  const bool worker =
      role == v1::ROLE_WORKER || role == v1::ROLE_HELDOUT_WORKER;
  if (permission == Permission::kWorker && !worker) return v1::ROLE_WORKER;
  if (permission == Permission::kViewer && worker) return v1::ROLE_VIEWER;
  if (permission == Permission::kSubmitter &&
      (worker || role == v1::ROLE_VIEWER)) {
    return v1::ROLE_SUBMITTER;
  }
  if (permission == Permission::kAdmin && role != v1::ROLE_ADMIN) {
    return v1::ROLE_ADMIN;
  }
  return std::nullopt;
}

}  // namespace

absl::StatusOr<std::unique_ptr<AccessControl>> AccessControl::Open(
    const Path& home, const Ledger& ledger, double calls_per_second) {
  std::unique_ptr<AccessControl> access(
      new AccessControl(ledger, calls_per_second));
  for (const Caller& caller : {Caller{"admin", v1::ROLE_ADMIN},
                               Caller{"worker", v1::ROLE_HELDOUT_WORKER}}) {
    const Path file = TokenFile(home, caller.name);
    if (!Exists(file)) {
      RETURN_IF_ERROR(WriteFile(file, RandomHex(24) + "\n", {.secret = true}));
    }
    ASSIGN_OR_RETURN(const std::string text, ReadFile(file));
    const std::string_view token = absl::StripAsciiWhitespace(text);
    if (token.size() < 16) {
      return BadInput(file.string(),
                      " is too short; delete it to get a new one");
    }
    access->built_in_[Sha256Hex(token)] = caller;
  }
  return access;
}

// Looking up a hash leaks nothing of a token through its timing.
std::optional<Caller> AccessControl::Identify(
    std::string_view authorization) const {
  if (!absl::ConsumePrefix(&authorization, "Bearer ")) return std::nullopt;
  const std::string hash = Sha256Hex(authorization);
  if (built_in_.contains(hash)) return built_in_.at(hash);
  return ledger_.Read([&](const State& state) -> std::optional<Caller> {
    const v1::Token* token = state.TokenWithHash(hash);
    if (token != nullptr) return Caller{token->name(), token->role()};
    const v1::Launch* launch = state.LaunchWithHash(hash);
    if (launch == nullptr) return std::nullopt;
    return Caller{
        launch->name(),
        launch->run() != 0 ? v1::ROLE_HELDOUT_WORKER : v1::ROLE_WORKER,
        launch->id()};
  });
}

absl::StatusOr<Caller> AccessControl::Admit(std::string_view authorization,
                                            Permission permission,
                                            bool as_submitter) {
  std::optional<Caller> caller = Identify(authorization);
  if (!caller) {
    return absl::UnauthenticatedError(
        "the token is wrong, revoked or missing; an admin makes one with "
        "`temper token create`");
  }
  if (as_submitter && caller->is_admin()) caller->role = v1::ROLE_SUBMITTER;
  if (const auto role = Lacking(caller->role, permission)) {
    return absl::PermissionDeniedError(absl::StrCat(
        "this needs the ", api::Name(*role), " role, and the token '",
        caller->name, "' has the ", api::Name(caller->role), " role"));
  }
  if (caller->role == v1::ROLE_VIEWER || caller->role == v1::ROLE_SUBMITTER) {
    RETURN_IF_ERROR(Throttle(caller->name));
  }
  return *std::move(caller);
}

absl::Status AccessControl::Throttle(const std::string& name) {
  const absl::Time now = ledger_.clock().Steady();
  const absl::MutexLock lock(mutex_);
  absl::Time& paid = paid_until_[name];
  const absl::Time due =
      std::max(paid, now) + absl::Seconds(1 / calls_per_second_);
  if (due > now + kBurst) {
    return absl::ResourceExhaustedError(
        absl::StrCat(kTooManyCalls, ": the limit is ", calls_per_second_,
                     " a second for each token"));
  }
  paid = due;
  return absl::OkStatus();
}

}  // namespace temper::coordinator
