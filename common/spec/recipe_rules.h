// The rules that involve several of a recipe's keys, or its campaign.
#pragma once

#include "common/formats/document.h"
#include "temper/v1/resources.pb.h"

namespace temper::spec {

// `recipe` is what `root` was read as. INVALID_ARGUMENT names the line and the
// fix.
absl::Status CheckRecipeRules(const formats::Node& root,
                              const v1::Recipe& recipe,
                              const v1::Campaign& campaign);

}  // namespace temper::spec
