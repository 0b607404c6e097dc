// Resolves a campaign's model name to a local folder.
#pragma once

#include "common/base/progress.h"
#include "temper/v1/resources.pb.h"
#include "worker/runner/model/io/hub.h"

namespace temper::runner {

// Downloads or pretrains the model if need be. FAILED_PRECONDITION if `model`
// has a content hash and this machine's copy has another.
absl::StatusOr<model::Snapshot> LocateModel(const v1::BaseModel& model,
                                            model::ModelFiles need,
                                            const ProgressFn& progress);

}  // namespace temper::runner
