// Recipe keys that users bring from other trainers, or that a campaign owns.
#pragma once

#include "absl/status/status.h"
#include "common/formats/document.h"

namespace temper::spec {

// INVALID_ARGUMENT, with Temper's name for the key. For a whole file of another
// tool's, such as Axolotl, LLaMA-Factory or TRL, with the name for each key.
absl::Status RefuseForeignKeys(const formats::Node& root);

}  // namespace temper::spec
