// Models from the Hugging Face hub, kept in its standard cache so that other
// programs and Temper share one copy.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "common/base/progress.h"
#include "worker/runner/hub/options.h"
#include "worker/runner/model/io/model_folder.h"

namespace temper::hub {

// Which of a model's files are needed. kIdentity is enough for its content
// hash.
enum class ModelFiles { kConfig, kIdentity, kWeights };

// Fetches `name` at `revision`, or at the head of main if that is empty. With
// kIdentity the weights may be left out, and the content hash is the same. With
// kConfig there is only config.json, and no hash. Safe to call from several
// processes.
//
// A cached copy whose content hash is `expected_hash` is used as it is.
// Otherwise each cached file is checked against the hub's checksum, and fetched
// again if it differs.
//
// INVALID_ARGUMENT if the model does not exist or access is denied; UNAVAILABLE
// if the hub is unreachable and the files are not cached; DATA_LOSS if a file
// is damaged and cannot be replaced.
absl::StatusOr<model::Snapshot> FetchFromHub(
    const HubOptions& hub, const std::string& name, const std::string& revision,
    ModelFiles need, const ProgressFn& progress,
    const std::string& expected_hash = "");

}  // namespace temper::hub
