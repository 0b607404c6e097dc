#include "worker/runner/text/template_defaults.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/json_file.h"

namespace temper::text {
namespace {

// Jinja's literals are JSON's, but for null.
std::string JinjaLiteral(const Json& value) {
  if (!value.is_structured()) return value.is_null() ? "none" : DumpJson(value);
  std::vector<std::string> parts;
  for (const auto& [key, item] : value.items()) {
    parts.push_back((value.is_object() ? DumpJson(key) + ": " : "") +
                    JinjaLiteral(item));
  }
  return absl::StrCat(value.is_object() ? "{ " : "[",
                      absl::StrJoin(parts, ", "),
                      value.is_object() ? " }" : "]");
}

std::string SetIf(std::string_view condition, std::string_view assignment) {
  return absl::StrCat("{%- if ", condition, " %}{%- set ", assignment,
                      " %}{%- endif %}\n");
}

}  // namespace

std::string WithDefaults(std::string_view chat_template,
                         const ChatOptions& options) {
  std::string first;
  if (!options.system.empty()) {
    const Json turn = {{"role", "system"}, {"content", options.system}};
    first +=
        SetIf("messages[0]['role'] != 'system'",
              absl::StrCat("messages = [", JinjaLiteral(turn), "] + messages"));
  }
  if (!options.tools.empty()) {
    first += SetIf("not tools",
                   "tools = " + JinjaLiteral(Json::parse(options.tools)));
  }
  if (absl::StrContains(chat_template, "enable_thinking")) {
    first += SetIf("enable_thinking is not defined",
                   options.thinking ? "enable_thinking = true"
                                    : "enable_thinking = false");
  }
  // After an expression, the template keeps any space that it starts with.
  return absl::StrCat(first, first.empty() ? "" : "{{- '' }}", chat_template);
}

}  // namespace temper::text
