#include "common/formats/chat_row.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/files.h"
#include "common/base/json_file.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/formats/document.h"
#include "common/formats/records.h"

namespace temper::formats {
namespace {

const Json& TurnsOf(const Json& record) {
  return FirstOf(record, {"messages", "conversations", "conversation"});
}
const Json& AskingOf(const Json& record) {
  return FirstOf(record, {"prompt", "instruction", "question", "input"});
}
const Json& ReplyOf(const Json& record) {
  return FirstOf(record, {"completion", "output", "response", "answer"});
}

bool IsBlank(std::string_view text) {
  return absl::StripAsciiWhitespace(text).empty();
}

absl::StatusOr<std::string> RoleOf(const Json& turn) {
  const std::string role = KeyName(TextOf(FirstOf(turn, {"role", "from"})));
  if (role == "system" || role == "developer") return "system";
  if (role == "user" || role == "human") return "user";
  if (role == "assistant" || role == "gpt" || role == "chatgpt" ||
      role == "model") {
    return "assistant";
  }
  return BadInput("a turn's role is '", Shorten(Printable(role), 40),
                  "'; expected system, user or assistant");
}

absl::StatusOr<std::string> ContentOf(const Json& turn) {
  const Json& content = FirstOf(turn, {"content", "value"});
  if (!Member(turn, "tool_calls").empty() || Member(turn, "weight") == 0) {
    return BadInput(
        "a turn has tool calls or a weight of 0, and neither can be trained "
        "on");
  }
  std::string text = TextOf(content);
  bool whole = content.is_primitive() && !content.is_null();
  if (content.is_array()) {
    whole = std::ranges::all_of(content, [&](const Json& part) {
      text += TextOf(Member(part, "text"));
      return Member(part, "text").is_string();
    });
  }
  if (whole) return text;
  return BadInput("a turn's content must be text");
}

absl::StatusOr<Json> MessagesOf(const Json& record) {
  Json messages = Json::array();
  const auto add = [&](std::string_view role, const std::string& content) {
    messages.push_back({{"role", role}, {"content", content}});
  };
  if (const std::string system = SystemPromptOf(record); !system.empty()) {
    add("system", system);
  }
  if (const Json turns = Unquoted(TurnsOf(record)); !turns.is_null()) {
    if (!turns.is_array() || turns.empty()) {
      return BadInput("messages must be a JSON list of turns");
    }
    for (const Json& turn : turns) {
      ASSIGN_OR_RETURN(const std::string role, RoleOf(turn));
      ASSIGN_OR_RETURN(const std::string content, ContentOf(turn));
      add(role, content);
    }
    return messages;
  }
  for (const Json& pair : Unquoted(Member(record, "history"))) {
    if (!pair.is_array() || pair.size() != 2 || !pair[0].is_string() ||
        !pair[1].is_string()) {
      return BadInput("history must be a list of [prompt, completion] pairs");
    }
    add("user", pair[0]);
    add("assistant", pair[1]);
  }
  const std::string prompt = PromptOf(record);
  const std::string reply = TextOf(ReplyOf(record));
  if (IsBlank(prompt) || IsBlank(reply)) {
    return BadInput("has no text for its ",
                    IsBlank(prompt) ? "prompt" : "completion",
                    "; expected prompt and completion, messages, or text");
  }
  add("user", prompt);
  add("assistant", reply);
  return messages;
}

}  // namespace

std::string PromptOf(const Json& record) {
  const Json& asking = AskingOf(record);
  std::string prompt = TextOf(asking);
  for (const char* key : {"instruction", "question", "input", "context"}) {
    const Json& more = Member(record, key);
    if (more.is_structured()) return "";
    if (more != asking && !IsBlank(TextOf(more))) {
      absl::StrAppend(&prompt, "\n\n", TextOf(more));
    }
  }
  return TextOf(asking).empty() ? "" : prompt;
}

std::string SystemPromptOf(const Json& record) {
  return TextOf(FirstOf(record, {"system", "system_prompt"}));
}

absl::StatusOr<Json> ReadChatRow(const Json& record) {
  const std::string text = TextOf(Member(record, "text"));
  const bool pair = !AskingOf(record).is_null() || !ReplyOf(record).is_null();
  if (!IsBlank(text) && !pair && TurnsOf(record).is_null()) {
    return Json{{"text", text}};
  }
  const auto twice = [] {
    return BadInput(
        "has more than one of text, messages and prompt, and they differ; keep "
        "one");
  };
  auto messages = MessagesOf(record);
  if (!messages.ok()) {
    return IsBlank(text) || !TurnsOf(record).is_null() ? messages.status()
                                                       : twice();
  }
  // Published sets often repeat a row in a second form.
  const auto said = [&](const Json& value) {
    return value.is_null() ||
           std::ranges::any_of(*messages, [&](const Json& turn) {
             return turn["content"] == value;
           });
  };
  const bool repeats =
      absl::StrContains(text, TextOf(messages->back()["content"])) &&
      absl::StrContains(text, TextOf(AskingOf(record)));
  if ((!IsBlank(text) && !repeats) ||
      (!TurnsOf(record).is_null() &&
       (!said(AskingOf(record)) || !said(ReplyOf(record))))) {
    return twice();
  }
  return Json{{"messages", *std::move(messages)}};
}

Columns ChatColumns() {
  return {[](const Json& keys) {
            return keys.contains("text") || !TurnsOf(keys).is_null() ||
                   (!AskingOf(keys).is_null() && !ReplyOf(keys).is_null());
          },
          "prompt and completion, messages, or text"};
}

absl::Status ReadTrainingRows(const Path& path, const TakeRecord& take) {
  return ReadRecords(
      path, ChatColumns(), [&](const Json& record, int64_t line) {
        ASSIGN_OR_RETURN(const Json row, ReadChatRow(record));
        const Json& turns = Member(row, "messages");
        const auto replies = [](const Json& turn) {
          return turn["role"] == "assistant";
        };
        if (!turns.is_null() && std::ranges::none_of(turns, replies)) {
          return BadInput(
              "has no turn of the assistant's, so nothing to learn");
        }
        return take(row, line);
      });
}

}  // namespace temper::formats
