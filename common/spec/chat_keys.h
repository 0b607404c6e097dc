// A campaign's `chat`: how its models are asked, in scoring and once shipped.
#pragma once

#include <string>

#include "common/base/files.h"
#include "common/formats/document.h"
#include "temper/v1/resources.pb.h"

namespace temper::spec {

// A template, or a file of tools, is read from `folder`.
absl::Status ReadChatSettings(const formats::Node& node, const Path& folder,
                              v1::Campaign& campaign);

absl::Status CheckChatSettings(const v1::ChatSettings& chat);

// Puts one key of `chat` back to its default.
void ResetChatKey(const std::string& key, v1::ChatSettings& chat);

// Whether the two give every chat the same tokens.
bool AskAlike(const v1::ChatSettings& a, const v1::ChatSettings& b);

}  // namespace temper::spec
