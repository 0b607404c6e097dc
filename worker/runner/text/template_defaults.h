// Making a campaign's system prompt, tools and thinking a chat template's own.
#pragma once

#include <string>
#include <string_view>

#include "worker/runner/text/tokenizer.h"

namespace temper::text {

// The template, after Jinja that supplies them to any chat that brings none.
// Training, scoring and the exported model all use this one text.
std::string WithDefaults(std::string_view chat_template,
                         const ChatOptions& options);

}  // namespace temper::text
