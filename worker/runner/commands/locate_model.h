// Resolves a campaign's model name to a local folder.
#pragma once

#include "common/base/progress.h"
#include "temper/v1/resources.pb.h"
#include "worker/runner/hub/hub.h"
#include "worker/runner/ranks/collective.h"

namespace temper::commands {

// Downloads or pretrains the model if it is missing or damaged.
// FAILED_PRECONDITION if `model` has a content hash and this machine's copy has
// another. Every rank calls it, and the first does the work.
absl::StatusOr<model::Snapshot> LocateModel(const v1::BaseModel& model,
                                            hub::ModelFiles need,
                                            ranks::Collective& ranks,
                                            const ProgressFn& progress);

}  // namespace temper::commands
