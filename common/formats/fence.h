// Removes the code fence from text that was pasted from Markdown.
#pragma once

#include <string>

#include "absl/strings/ascii.h"

namespace temper::formats {

// Keeps line numbers.
inline std::string WithoutFence(std::string text) {
  const std::string_view body = absl::StripAsciiWhitespace(text);
  if (body.starts_with("```") && body.ends_with("\n```")) {
    const size_t start = body.data() - text.data();
    text.resize(start + body.size() - 3);
    text.erase(start, text.find('\n', start) - start);
  }
  return text;
}

}  // namespace temper::formats
