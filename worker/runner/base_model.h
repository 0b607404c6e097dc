// From a campaign's name for its model to a folder on this machine.
#pragma once

#include "common/progress.h"
#include "temper/v1/resources.pb.h"
#include "worker/model/hub.h"

namespace temper {

// Downloads or pretrains the model if need be. FAILED_PRECONDITION if `model`
// has a content hash and this machine's copy has another.
absl::StatusOr<Snapshot> LocateModel(const v1::BaseModel& model, Need need,
                                     const ProgressFn& progress);

}  // namespace temper
