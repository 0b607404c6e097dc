// Getting hold of a fine-tune: a PR's, or one in a folder.
#pragma once

#include <string>

#include "client/connection.h"
#include "common/base/files.h"

namespace temper::client {

// Downloads the weights of a PR's public run, showing its progress. Without
// `accept_adapter`, the fleet merges an adapter first.
absl::Status ReceiveWeights(Connection& connection, int pr, bool accept_adapter,
                            const Path& to);

// `given` unless it is empty, and otherwise the model that the adapter in
// `folder` names. INVALID_ARGUMENT, which mentions --model, if there is none.
absl::StatusOr<std::string> BaseModelOf(const Path& folder,
                                        const std::string& given);

// Names the campaign's base model in the adapter's config, by which PEFT's auto
// classes load it, and adds the campaign's own chat template.
absl::Status DescribeAdapter(const v1::Campaign& campaign, const Path& adapter);

}  // namespace temper::client
