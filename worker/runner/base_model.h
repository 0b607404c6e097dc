// Resolves a campaign's model name to a local folder.
#pragma once

#include "common/base/progress.h"
#include "temper/v1/resources.pb.h"
#include "worker/runner/model/io/hub.h"
#include "worker/runner/ops/ranks/collective.h"

namespace temper::runner {

// Downloads or pretrains the model if it is missing or damaged.
// FAILED_PRECONDITION if `model` has a content hash and this machine's copy has
// another. Every rank calls it, and the first does the work.
absl::StatusOr<model::Snapshot> LocateModel(const v1::BaseModel& model,
                                            model::ModelFiles need,
                                            ops::Collective& ranks,
                                            const ProgressFn& progress);

}  // namespace temper::runner
