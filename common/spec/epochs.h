// A recipe's length: `steps`, or `epochs`, from which the steps follow.
#pragma once

#include <string>

#include "common/formats/document.h"
#include "common/spec/key_type.h"
#include "temper/v1/resources.pb.h"

namespace temper::spec {

// Steps that follow from `epochs` are written as null and are not in the hash,
// so that a recipe has one hash in every campaign.
KeyType StepsKey(const std::string& name);

// Sets the steps of a recipe that gives `epochs`, rounding up. Replay's rows
// come on top. Until the campaign's rows are counted, the steps are a stand-in.
absl::Status ResolveEpochs(const formats::Node& root,
                           const v1::Campaign& campaign, v1::Recipe& recipe);

}  // namespace temper::spec
