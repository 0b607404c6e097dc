#include "common/spec/chat_keys.h"

#include <algorithm>

#include "absl/time/civil_time.h"
#include "common/base/home.h"
#include "common/base/json_file.h"
#include "common/base/text.h"
#include "common/formats/text_reader.h"
#include "common/formats/values.h"
#include "common/spec/task_options.h"

namespace temper::spec {
namespace {

absl::Status CheckDate(const std::string& date) {
  absl::CivilDay day;
  if (date.empty() || (absl::ParseCivilTime(date, &day) &&
                       absl::FormatCivilTime(day) == date)) {
    return absl::OkStatus();
  }
  return BadInput("found '", Shorten(Printable(date), 40),
                  "'; expected a day such as 2030-01-31");
}

// The text of the file that `node` names.
absl::StatusOr<std::string> ReadNamedText(const formats::Node& node,
                                          const Path& folder) {
  ASSIGN_OR_RETURN(const std::string name, formats::ReadText(node, 4096));
  ASSIGN_OR_RETURN(const v1::InputFile file,
                   ReadInputFile(ResolvePath(folder, name)));
  ASSIGN_OR_RETURN(std::string text, formats::DecodeText(file.content()));
  if (text.empty()) return BadInput(name, " is empty");
  return text;
}

absl::StatusOr<std::string> CanonicalTools(const std::string& text) {
  if (text.empty()) return text;
  const auto wrapped =
      ParseJsonObject(absl::StrCat("{\"tools\":", text, "}"), "");
  const Json tools = wrapped.ok() ? Member(*wrapped, "tools") : Json();
  if (!tools.is_array() ||
      !std::all_of(tools.begin(), tools.end(),
                   [](const Json& tool) { return tool.is_object(); })) {
    return BadInput("expected a JSON list of tools, as a row has them");
  }
  return tools.empty() ? "" : DumpJson(tools);
}

absl::Status ReadTools(const formats::Node& node, const Path& folder,
                       v1::ChatSettings& chat) {
  if (node.text == "none") {
    chat.set_tools("");
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const std::string text, ReadNamedText(node, folder));
  ASSIGN_OR_RETURN(*chat.mutable_tools(),
                   Annotate(CanonicalTools(text), node.text));
  return absl::OkStatus();
}

}  // namespace

absl::Status ReadChatSettings(const formats::Node& node, const Path& folder,
                              v1::Campaign& campaign) {
  if (!campaign.task().has_base_model()) {
    return node.Error(campaign.task().name(), " has no model to chat with");
  }
  v1::ChatSettings& chat = *campaign.mutable_chat();
  return formats::ReadFields(
      node,
      {{"date",
        [&](const formats::Node& n) {
          ASSIGN_OR_RETURN(*chat.mutable_date(), formats::ReadText(n, 40));
          return Annotate(CheckDate(chat.date()), n.where);
        }},
       {"template",
        [&](const formats::Node& n) {
          return formats::Then(
              Annotate(ReadNamedText(n, folder), n.where),
              [&](const std::string& text) { chat.set_own_template(text); });
        }},
       {"system",
        [&](const formats::Node& n) {
          return formats::Then(
              formats::ReadText(n, formats::kMaxDocumentBytes),
              [&](const std::string& text) { chat.set_system(text); });
        }},
       {"tools",
        [&](const formats::Node& n) {
          return Annotate(ReadTools(n, folder, chat), n.where);
        }},
       {"thinking", [&](const formats::Node& n) {
          return formats::Then(formats::ReadSwitch(n),
                               [&](bool on) { chat.set_thinking(on); });
        }}});
}

absl::Status CheckChatSettings(const v1::ChatSettings& chat) {
  RETURN_IF_ERROR(Annotate(CheckDate(chat.date()), "chat.date"));
  return Annotate(CanonicalTools(chat.tools()).status(), "chat.tools");
}

void ResetChatKey(const std::string& key, v1::ChatSettings& chat) {
  if (key == "date") chat.clear_date();
  if (key == "template") chat.clear_own_template();
  if (key == "system") chat.clear_system();
  if (key == "tools") chat.clear_tools();
  if (key == "thinking") chat.clear_thinking();
  const auto taken = std::ranges::find(chat.from_rows(), key);
  if (taken != chat.from_rows().end()) chat.mutable_from_rows()->erase(taken);
}

bool AskAlike(const v1::ChatSettings& a, const v1::ChatSettings& b) {
  const auto values = [](const v1::ChatSettings& chat) {
    return std::tuple(chat.date(), chat.thinking(), chat.corrects_spaces(),
                      chat.own_template(), chat.plain(), chat.system(),
                      chat.tools());
  };
  return values(a) == values(b);
}

}  // namespace temper::spec
