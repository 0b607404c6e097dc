// The names under which checkpoints store a text model's tensors.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace temper::model {

// What PEFT puts before a tensor's name.
inline constexpr std::string_view kPeftPrefix = "base_model.model.";

// The name that a stored tensor, or an adapter's factor, has in the text model
// alone. Nothing for one that text has no use for: a part for images, a head
// for speculative decoding, or a buffer that follows from the config.
std::optional<std::string> TextModelName(std::string_view stored);

}  // namespace temper::model
