// Markdown and plain text, cut into documents that fit.
#pragma once

#include <functional>
#include <string>

#include "absl/status/status.h"
#include "common/base/files.h"
#include "worker/runner/text/tokenizer.h"

namespace temper::data {

using TakeDocument =
    std::function<absl::Status(std::string text, int64_t line)>;

// Streams the file, and gives `take` all of its text, once and in order.
// Markdown is cut at each heading that follows some text. What then has over
// `max_tokens` is cut between paragraphs, or else lines, sentences or words.
absl::Status ReadDocuments(const Path& path, const text::Tokenizer& tokenizer,
                           int max_tokens, const TakeDocument& take);

}  // namespace temper::data
