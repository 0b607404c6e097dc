// A campaign's `ideas`, `trainers` and `git`. Paths are relative to `folder`.
#pragma once

#include "absl/status/status.h"
#include "common/base/files.h"
#include "common/formats/document.h"
#include "temper/v1/resources.pb.h"

namespace temper::spec {

absl::Status ReadIdeas(const formats::Node& node, v1::Campaign& campaign);
absl::Status ReadSandbox(const formats::Node& node, const Path& folder,
                         v1::Campaign& campaign);
absl::Status ReadWatch(const formats::Node& node, const Path& folder,
                       v1::Campaign& campaign);

// Checks all three, and fills in their defaults.
absl::Status CompleteResearch(v1::Campaign& campaign);

}  // namespace temper::spec
