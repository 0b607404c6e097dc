#include "common/formats/chat_row.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/json_file.h"
#include "common/base/status.h"
#include "common/formats/chat_turn.h"
#include "common/formats/records.h"

namespace temper::formats {
namespace {

using Keys = std::initializer_list<std::string_view>;

constexpr Keys kTurnsKeys = {"messages", "conversations", "conversation"};
constexpr Keys kAskingKeys = {"prompt", "instruction", "question", "input"};
constexpr Keys kReplyKeys = {"completion", "output", "response", "answer"};

bool IsBlank(std::string_view text) {
  return absl::StripAsciiWhitespace(text).empty();
}

bool IsTurn(const Json& value) {
  return !FirstOf(value, {"role", "from"}).is_null();
}

// The turns that a prompt or a completion is written as. Null if it is text.
Json AsTurns(const Json& value) {
  if (IsTurn(value)) return Json::array({value});
  if (value.is_string() && !absl::StrContains(TextOf(value), "\"role\"")) {
    return {};
  }
  Json listed = Unquoted(value);
  return listed.is_array() && !listed.empty() && IsTurn(listed[0]) ? listed
                                                                   : Json();
}

// Builds one row's turns.
class ChatReader {
 public:
  explicit ChatReader(Record& record) : record_(record) {}

  absl::StatusOr<Json> Read() {
    const std::string system = SystemPromptOf(record_);
    RETURN_IF_ERROR(ReadUpToReply());
    if (!system.empty() && messages_[0] != Turn("system", system)) {
      messages_.insert(messages_.begin(), Turn("system", system));
    }
    if (whole_ && messages_.back()["role"] == "assistant") return messages_;
    if (record_.json().contains("chosen")) {
      return BadInput(
          "chosen and rejected pairs are not supported: Temper does supervised "
          "fine-tuning, not preference training. To train on the chosen "
          "replies alone, set `columns: {completion: chosen}` in the "
          "campaign's options");
    }
    if (whole_ && FirstOf(record_.json(), kReplyKeys).is_null()) {
      return messages_;
    }
    RETURN_IF_ERROR(ReadReply());
    return messages_;
  }

 private:
  static Json Turn(std::string_view role, const std::string& content) {
    return {{"role", role}, {"content", content}};
  }

  absl::Status Lacks(std::string_view part) const {
    return BadInput("has no text for its ", part,
                    "; expected prompt and completion, messages, or text, and ",
                    record_.Describe());
  }

  absl::Status AddTurns(const Json& turns) {
    for (const Json& turn : turns) {
      ASSIGN_OR_RETURN(Json read, ReadTurn(turn, record_.ignored()));
      messages_.push_back(std::move(read));
    }
    return absl::OkStatus();
  }

  absl::Status ReadUpToReply() {
    if (const Json turns = Unquoted(record_.Take(kTurnsKeys));
        !turns.is_null()) {
      if (!turns.is_array() || turns.empty()) {
        return BadInput("messages must be a JSON list of turns");
      }
      whole_ = true;
      return AddTurns(turns);
    }
    const Json history = Unquoted(record_.Take({"history"}));
    for (const Json& pair : history) {
      if (IsTurn(pair)) {
        RETURN_IF_ERROR(AddTurns(Json::array({pair})));
        continue;
      }
      if (!pair.is_array() || pair.size() != 2 || !pair[0].is_string() ||
          !pair[1].is_string()) {
        return BadInput("history must be a list of [prompt, completion] pairs");
      }
      messages_.push_back(Turn("user", pair[0]));
      messages_.push_back(Turn("assistant", pair[1]));
    }
    const Json turns = AsTurns(record_.Take(kAskingKeys));
    if (turns.is_null()) {
      const std::string prompt = PromptOf(record_);
      if (IsBlank(prompt) && !record_.json().contains("chosen")) {
        return Lacks("prompt");
      }
      messages_.push_back(Turn("user", prompt));
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(AddTurns(turns));
    // Only the completion is to be learned.
    for (Json& turn : messages_) {
      if (turn["role"] == "assistant") turn["train"] = false;
    }
    return absl::OkStatus();
  }

  absl::Status ReadReply() {
    const Json& reply = record_.Take(kReplyKeys);
    if (Json turns = AsTurns(reply); !turns.is_null()) {
      // Some completions repeat their prompt.
      if (turns.size() > messages_.size() &&
          FirstOf(turns[messages_.size() - 1], {"content", "value"}) ==
              messages_.back()["content"]) {
        turns.erase(turns.begin(), turns.begin() + std::ssize(messages_));
      }
      return AddTurns(turns);
    }
    // A reply that is to be JSON is often written as such.
    const std::string text =
        reply.is_object() && !reply.empty() ? DumpJson(reply) : TextOf(reply);
    Json turn = Turn("assistant", text);
    for (const char* key : {"reasoning_content", "tool_calls"}) {
      const Json& value = record_.Take({key});
      if (!IsEmpty(value)) turn[key] = value;
    }
    if (IsBlank(text) && !turn.contains("tool_calls")) {
      return Lacks("completion");
    }
    return AddTurns(Json::array({turn}));
  }

  Record& record_;
  Json messages_ = Json::array();
  bool whole_ = false;  // Whether the row has a list of all its turns.
};

// Published sets often repeat a row in a second form. Returns whether each
// other form only repeats `messages`.
bool OtherFormsAgree(Record& record, const Json& messages) {
  const auto said = [&](const Json& value) {
    return value.is_null() || !AsTurns(value).is_null() ||
           std::ranges::any_of(messages, [&](const Json& turn) {
             return turn["content"] == TextOf(value);
           });
  };
  const std::string text = TextOf(record.Take({"text"}));
  const Json& asking = record.Take(kAskingKeys);
  return (IsBlank(text) ||
          (absl::StrContains(text, TextOf(messages.back()["content"])) &&
           absl::StrContains(text, TextOf(asking)))) &&
         (FirstOf(record.json(), kTurnsKeys).is_null() ||
          (said(asking) && said(record.Take(kReplyKeys))));
}

}  // namespace

std::string PromptOf(Record& record) {
  const Json& asking = record.Take(kAskingKeys);
  std::string prompt = TextOf(asking);
  for (const char* key :
       {"instruction", "question", "input", "context", "contexts", "passage",
        "passages", "paragraph", "article", "story", "document", "documents"}) {
    const Json& more = record.Take({key});
    if (more == asking) continue;
    // A list is of passages.
    if (more.is_object()) return "";
    for (const Json& part : more) {
      if (part.is_structured()) return "";
      if (!IsEmpty(part)) absl::StrAppend(&prompt, "\n\n", TextOf(part));
    }
  }
  return TextOf(asking).empty() ? "" : prompt;
}

std::string SystemPromptOf(Record& record) {
  return TextOf(record.Take({"system", "system_prompt", "system_message"}));
}

bool IsConversation(const Json& record) {
  return !FirstOf(record, kTurnsKeys).is_null() ||
         !IsEmpty(FirstOf(record, {"history", "tools", "functions"})) ||
         !AsTurns(FirstOf(record, kAskingKeys)).is_null();
}

absl::StatusOr<Json> ReadChatRow(Record& record) {
  const Json& fields = record.json();
  RETURN_IF_ERROR(RefuseUnsupportedFields(fields));
  const bool has_text = !IsBlank(TextOf(Member(fields, "text")));
  const bool has_turns = !FirstOf(fields, kTurnsKeys).is_null();
  if (has_text && !has_turns && FirstOf(fields, kAskingKeys).is_null() &&
      FirstOf(fields, kReplyKeys).is_null()) {
    return Json{{"text", TextOf(record.Take({"text"}))}};
  }
  auto messages = ChatReader(record).Read();
  if (!messages.ok() && (!has_text || has_turns)) return messages.status();
  if (!messages.ok() || !OtherFormsAgree(record, *messages)) {
    return BadInput(
        "has more than one of text, messages and prompt, and they differ; keep "
        "one");
  }
  Json row = {{"messages", *std::move(messages)}};
  const Json& tools = record.Take({"tools", "functions"});
  if (IsEmpty(tools)) return row;
  row["tools"] = Unquoted(tools);
  if (!row["tools"].is_array()) return BadInput("tools must be a JSON list");
  for (Json& tool : row["tools"]) {
    if (tool.is_string()) {
      ASSIGN_OR_RETURN(tool, ParseJsonObject(TextOf(tool), "a tool"));
    }
  }
  return row;
}

absl::StatusOr<Json> ReadTrainingRow(Record& record) {
  ASSIGN_OR_RETURN(Json row, ReadChatRow(record));
  ASSIGN_OR_RETURN(const std::optional<bool> trained, TakeTrainFlag(record));
  const Json& turns = Member(row, "messages");
  const auto replies = [](const Json& turn) {
    return turn["role"] == "assistant";
  };
  if (!turns.is_null() && std::ranges::none_of(turns, replies)) {
    return BadInput("has no turn of the assistant's, so nothing to learn");
  }
  if (trained == false ||
      (!turns.is_null() && std::ranges::none_of(turns, [&](const Json& turn) {
        return replies(turn) && !turn.contains("train");
      }))) {
    return BadInput(
        "all of it is marked as not to be trained, so it has nothing to learn; "
        "remove it");
  }
  return row;
}

Columns ChatColumns() {
  return {[](const Json& keys) {
            return keys.contains("text") ||
                   !FirstOf(keys, kTurnsKeys).is_null() ||
                   (!FirstOf(keys, kAskingKeys).is_null() &&
                    (!FirstOf(keys, kReplyKeys).is_null() ||
                     keys.contains("chosen")));
          },
          "prompt and completion, messages, or text"};
}

}  // namespace temper::formats
