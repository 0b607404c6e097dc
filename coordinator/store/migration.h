// From the store's formats 1 and 2 to format 3. Nothing else knows what those
// lacked.
#pragma once

#include "absl/status/statusor.h"
#include "coordinator/store/database.h"

namespace temper::coordinator {

// The records that change, as they are to be. Writes nothing. DATA_LOSS if one
// is damaged.
absl::StatusOr<Database::Batch> MigratedRecords(const Database& database);

}  // namespace temper::coordinator
