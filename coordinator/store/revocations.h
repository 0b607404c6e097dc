// A record of revoked tokens beside the store, which a restore leaves alone.
#pragma once

#include "common/base/files.h"
#include "coordinator/state/decision.h"

namespace temper::coordinator {

// Durable on return.
absl::Status NoteRevoked(const Path& home, const v1::Token& token);

// At startup: revokes the tokens that the record names, and adds to the record
// those that only the store knows to be revoked.
absl::Status ReconcileRevocations(const Path& home, Decision& decision);

}  // namespace temper::coordinator
