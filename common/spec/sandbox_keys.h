// The runtime and limits of a sandbox, as a campaign gives them for its
// trainers and for its evaluator.
#pragma once

#include <vector>

#include "common/base/files.h"
#include "common/formats/values.h"
#include "temper/v1/resources.pb.h"

namespace temper::spec {

// Reads the map `node`, which may also have the keys of `others`. The runtime
// is relative to `folder`.
absl::Status ReadSandboxKeys(const formats::Node& node, const Path& folder,
                             std::vector<formats::Field> others,
                             v1::Sandbox& sandbox);

// Checks `sandbox`, and fills in the limits that follow from the campaign.
absl::Status CompleteSandbox(const v1::Campaign& campaign,
                             v1::Sandbox& sandbox);

}  // namespace temper::spec
