// Notes on ideas.
#pragma once

#include "absl/status/statusor.h"
#include "coordinator/state/decision.h"
#include "temper/v1/research.pb.h"

namespace temper::coordinator {

// `note` has its campaign, author and text, and an idea or a PR that names one.
// Returns its number.
absl::StatusOr<int> AddNote(v1::Note note, Decision& decision);

}  // namespace temper::coordinator
