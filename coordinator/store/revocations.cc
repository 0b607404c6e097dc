#include "coordinator/store/revocations.h"

#include "common/base/home.h"
#include "common/base/status.h"

namespace temper::coordinator {

absl::Status NoteRevoked(const Path& home, const v1::Token& token) {
  RETURN_IF_ERROR(MakeFolder(home / kRevokedFolder, /*secret=*/true));
  return WriteFile(home / kRevokedFolder / token.sha256(), "");
}

absl::Status ReconcileRevocations(const Path& home, Decision& decision) {
  for (const auto& [name, token] : decision.state.tokens()) {
    const bool noted = Exists(home / kRevokedFolder / token.sha256());
    if (token.revoked() && !noted) RETURN_IF_ERROR(NoteRevoked(home, token));
    if (!token.revoked() && noted) {
      decision.change.tokens.emplace_back(token).set_revoked(true);
    }
  }
  return absl::OkStatus();
}

}  // namespace temper::coordinator
