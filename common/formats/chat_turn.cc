#include "common/formats/chat_turn.h"

#include <algorithm>
#include <map>
#include <string>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/formats/document.h"
#include "common/formats/records.h"

namespace temper::formats {
namespace {

// ShareGPT's role for a turn whose text is a tool call.
constexpr const char* kCallRole = "function_call";

absl::StatusOr<std::string> RoleOf(Record& turn) {
  static const auto* const roles =
      new std::map<std::string, const char*>{{"system", "system"},
                                             {"developer", "system"},
                                             {"user", "user"},
                                             {"human", "user"},
                                             {"assistant", "assistant"},
                                             {"gpt", "assistant"},
                                             {"chatgpt", "assistant"},
                                             {"model", "assistant"},
                                             {"tool", "tool"},
                                             {"function", "tool"},
                                             {"function_response", "tool"},
                                             {"ipython", "tool"},
                                             {"observation", "tool"},
                                             {"tool_call", kCallRole},
                                             {kCallRole, kCallRole}};
  const std::string role = KeyName(TextOf(turn.Take({"role", "from"})));
  if (const auto found = roles->find(role); found != roles->end()) {
    return found->second;
  }
  return BadInput("a turn's role is '", Shorten(Printable(role), 40),
                  "'; expected system, user, assistant or tool");
}

absl::StatusOr<std::string> ContentOf(const Json& content) {
  std::string text = TextOf(content);
  bool whole = content.is_primitive() && !content.is_null();
  if (content.is_array()) {
    whole = std::ranges::all_of(content, [&](const Json& part) {
      text += TextOf(Member(part, "text"));
      return Member(part, "text").is_string();
    });
  }
  if (whole) return text;
  return BadInput(
      "a turn's content must be text; images and audio are not supported");
}

// A list of {"type": "function", "function": {"name", "arguments"}}.
absl::StatusOr<Json> CallsOf(const Json& written) {
  Json calls = Unquoted(written);
  if (calls.is_string()) calls = ParseJsonObject(TextOf(calls), "").value_or(0);
  if (!calls.is_array()) calls = Json::array({calls});
  for (Json& call : calls) {
    if (Member(call, "name").is_string()) {
      Json outer = {{"type", "function"}};
      if (call.contains("id")) outer["id"] = call["id"];
      call.erase("id");
      call.erase("type");
      outer["function"] = std::move(call);
      call = std::move(outer);
    }
    if (!Member(Member(call, "function"), "name").is_string()) {
      return BadInput("a tool call must be JSON with the function's name");
    }
  }
  return calls;
}

// 1 for true and 0 for false, however they are written.
std::optional<double> NumberOf(const Json& flag) {
  double number = 0;
  bool truth = false;
  if (absl::SimpleAtod(TextOf(flag), &number)) return number;
  if (absl::SimpleAtob(TextOf(flag), &truth)) return truth ? 1 : 0;
  return std::nullopt;
}

}  // namespace

std::string HowToIgnore(std::string_view field) {
  return absl::StrCat("; to go without it, set `ignore: [", field,
                      "]` in the campaign's options");
}

absl::Status RefuseUnsupportedFields(const Json& record) {
  static const auto* const reasons = [] {
    auto* all = new std::map<std::string, const char*, std::less<>>{
        {"chat_template_kwargs", "a row cannot give the template settings"},
        {"train_detail", "a turn is trained whole or not at all"},
        {"training_detail", "a turn is trained whole or not at all"}};
    for (const char* name :
         {"image", "images", "image_url", "image_path", "audio", "audios",
          "audio_path", "video", "videos", "video_path"}) {
      (*all)[name] = "Temper trains on text alone, not images, audio or video";
    }
    return all;
  }();
  for (const auto& [key, value] : record.get_ref<const Json::object_t&>()) {
    const auto found = reasons->find(key);
    if (found == reasons->end() || IsEmpty(value)) continue;
    return BadInput("has '", key, "', and ", found->second, HowToIgnore(key));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::optional<bool>> TakeTrainFlag(Record& record) {
  std::optional<bool> trained;
  for (const std::string_view key :
       {"train", "training", "trainable", "train_on_turn", "loss", "loss_mask",
        "weight", "loss_weight", "loss_scale", "mask", "masked"}) {
    const std::optional<double> flag = NumberOf(Member(record.json(), key));
    if (!flag) continue;
    record.Take({key});
    if (*flag != 0 && *flag != 1) {
      return BadInput("its '", key, "' is ", *flag,
                      ", and only 0 and 1 are supported", HowToIgnore(key));
    }
    trained = trained.value_or(true) && (*flag == 1) != key.starts_with("mask");
  }
  return trained;
}

absl::StatusOr<Json> ReadTurn(const Json& written, FieldNames* ignored) {
  if (!written.is_object()) {
    return BadInput("a turn must be an object with its role and content");
  }
  RETURN_IF_ERROR(RefuseUnsupportedFields(written));
  Record turn(written, ignored, "messages.");
  ASSIGN_OR_RETURN(const std::string role, RoleOf(turn));
  const Json& content = turn.Take({"content", "value"});
  const bool reply = role == "assistant" || role == kCallRole;
  const Json& calls =
      role == kCallRole ? content : turn.Take({"tool_calls", "function_call"});
  Json read = {{"role", reply ? "assistant" : role}, {"content", ""}};
  if (role == "tool" && (content.is_object() || !ContentOf(content).ok()) &&
      !content.is_null()) {
    read["content"] = DumpJson(content);
  } else if (role != kCallRole && (IsEmpty(calls) || !content.is_null())) {
    ASSIGN_OR_RETURN(read["content"], ContentOf(content));
  }
  ASSIGN_OR_RETURN(const std::optional<bool> trained, TakeTrainFlag(turn));
  if (!reply) {
    // A weight of 1 on every turn is some tools' default, and says nothing.
    if (!IsEmpty(calls) || (trained == true && !written.contains("weight") &&
                            !written.contains("mask"))) {
      return BadInput("a ", role,
                      " turn has tool calls or is marked to be trained, which "
                      "only the assistant's can be");
    }
    for (const char* key : {"name", "tool_call_id"}) {
      if (role == "tool" && written.contains(key)) {
        read[key] = TextOf(turn.Take({key}));
      }
    }
    return read;
  }
  if (const Json& reasoning =
          turn.Take({"reasoning_content", "reasoning", "thinking"});
      !IsEmpty(reasoning)) {
    ASSIGN_OR_RETURN(read["reasoning_content"], ContentOf(reasoning));
  }
  if (!IsEmpty(calls)) {
    ASSIGN_OR_RETURN(read["tool_calls"], CallsOf(calls));
  }
  if (trained == false) read["train"] = false;
  return read;
}

}  // namespace temper::formats
