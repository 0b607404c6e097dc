#include "worker/runner/text/chat_template.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "common/formats/chat_turn.h"

namespace temper::text {
namespace {

// Stands in for a text, to find where the template puts it.
constexpr std::string_view kMarker = "Temper-reply-marker";

// What closes a think block, and parts it from the answer.
constexpr std::string_view kThinkClosing = "\n</think>\n\n";

size_t CommonLength(std::string_view a, std::string_view b) {
  return std::ranges::mismatch(a, b).in1 - a.begin();
}

// The ways in which templates want a turn with tool calls.
struct CallForm {
  bool arguments_as_text;
  bool null_content;
};

Chat InForm(Chat chat, CallForm form) {
  for (Json& turn : chat.messages) {
    if (!turn.contains("tool_calls")) continue;
    // NOLINTNEXTLINE(readability-container-size-empty): JSON, not text.
    if (form.null_content && turn["content"] == "") turn["content"] = nullptr;
    for (Json& call : turn["tool_calls"]) {
      Json& arguments = call["function"]["arguments"];
      if (arguments.is_null()) arguments = Json::object();
      if (form.arguments_as_text && !arguments.is_string()) {
        arguments = DumpJson(arguments);
      } else if (!form.arguments_as_text && arguments.is_string()) {
        arguments = ParseJsonObject(arguments.get<std::string>(), "")
                        .value_or(arguments);
      }
    }
  }
  return chat;
}

// Whether `text` has the arguments of a call in `turn` in a form that is not
// JSON: quoted a second time, or as Python prints a dict.
bool GarblesArguments(std::string_view text, const Json& turn) {
  return std::ranges::any_of(turn["tool_calls"], [&](const Json& call) {
    const Json& arguments = call["function"]["arguments"];
    if (arguments.is_string()) {
      return absl::StrContains(text, DumpJson(arguments));
    }
    return arguments.is_object() && !arguments.empty() &&
           absl::StrContains(text, "{'" + arguments.begin().key() + "': ");
  });
}

absl::Status NoUseFor(std::string_view what, std::string_view remedy) {
  return BadInput("the model's chat template has no use for ", what,
                  ", and would leave that out of training", remedy);
}

}  // namespace

bool EndsInOpenThink(std::string_view prompt) {
  return absl::StripTrailingAsciiWhitespace(prompt).ends_with(kThinkStart);
}

absl::StatusOr<ChatTemplate> ChatTemplate::Of(Tokenizer tokenizer,
                                              bool thinking) {
  ChatTemplate made(std::move(tokenizer), thinking);
  ASSIGN_OR_RETURN(const Chat chat,
                   made.Prepare({"", "Question", std::string(kMarker)}));
  ASSIGN_OR_RETURN(const std::string prompt, made.Render(chat, 1, true, false));
  ASSIGN_OR_RETURN(const std::string whole, made.Render(chat, 2, false, false));
  const size_t at = whole.find(kMarker);
  if (at == std::string::npos) {
    return BadInput("unsupported chat template: it leaves out the reply");
  }
  if (whole.starts_with(prompt) && prompt.size() <= at &&
      !EndsInOpenThink(prompt)) {
    made.before_reply_ = whole.substr(prompt.size(), at - prompt.size());
  }
  const std::string after = whole.substr(at + kMarker.size());
  ASSIGN_OR_RETURN(const Tokens tokens, made.tokenizer_.Encode(after, false));
  size_t end = after.size();
  for (const int32_t token : tokens) {
    if (!made.tokenizer_.EndsReply(token)) continue;
    const std::string word = made.tokenizer_.Decode(token);
    if (const size_t found = after.find(word); found != std::string::npos) {
      made.end_token_ = token;
      end = found + word.size();
      break;
    }
  }
  made.end_of_turn_ = after.substr(0, end);
  made.after_turn_ = after.substr(end);
  return made;
}

absl::StatusOr<std::string> ChatTemplate::Render(const Chat& chat, size_t turns,
                                                 bool as_prompt,
                                                 bool thinking) const {
  Json variables = {{"add_generation_prompt", as_prompt},
                    {"enable_thinking", thinking},
                    {"tools", chat.tools},
                    {"documents", nullptr}};
  variables["messages"] =
      Json::array_t(chat.messages.begin(),
                    chat.messages.begin() + static_cast<int64_t>(turns));
  return tokenizer_.Render(std::move(variables));
}

absl::StatusOr<std::string> ChatTemplate::Finished(const Chat& chat,
                                                   size_t turns,
                                                   bool thinking) const {
  ASSIGN_OR_RETURN(const std::string text,
                   Render(chat, turns, false, thinking));
  return std::string(absl::StripSuffix(text, after_turn_));
}

// Whether the template tells the first `turns` of the two chats apart.
bool ChatTemplate::Shows(const Chat& chat, size_t turns,
                         const Chat& altered) const {
  const bool as_prompt = chat.messages[turns - 1]["role"] != "assistant";
  const auto one = Render(chat, turns, as_prompt, true);
  return !one.ok() || one != Render(altered, turns, as_prompt, true);
}

bool ChatTemplate::ShowsCalls(const Chat& chat, size_t index) const {
  Chat altered = chat;
  altered.messages[index]["tool_calls"].back()["function"]["name"] = kMarker;
  return Shows(chat, index + 1, altered);
}

absl::StatusOr<Chat> ChatTemplate::Prepare(const Row& row) const {
  Chat chat{Json::array(), row.tools.empty() ? Json() : Json::parse(row.tools)};
  std::vector<size_t> calling;
  for (const Message& message : row.Turns()) {
    Json turn = message.ToJson();
    // The name that gpt-oss's template has for it.
    if (!message.reasoning.empty()) turn["thinking"] = message.reasoning;
    if (turn.contains("tool_calls")) calling.push_back(chat.messages.size());
    chat.messages.push_back(std::move(turn));
  }
  if (calling.empty()) return chat;
  // OpenAI writes a call's arguments as text, and Transformers as an object.
  // Try the form that the row has first.
  const bool as_text =
      Member(chat.messages[calling[0]]["tool_calls"][0]["function"],
             "arguments")
          .is_string();
  absl::Status refusal;
  bool renders = false;
  std::optional<Chat> garbled;
  for (const CallForm form : {CallForm{as_text, false},
                              {as_text, true},
                              {!as_text, false},
                              {!as_text, true}}) {
    Chat tried = InForm(chat, form);
    const auto text = Render(tried, calling.back() + 1, false, thinking_);
    renders = renders || text.ok();
    if (!text.ok()) {
      refusal.Update(text.status());
    } else if (std::ranges::all_of(
                   calling, [&](size_t i) { return ShowsCalls(tried, i); })) {
      if (std::ranges::none_of(calling, [&](size_t i) {
            return GarblesArguments(*text, tried.messages[i]);
          })) {
        return tried;
      }
      if (!garbled) garbled = std::move(tried);
    }
  }
  if (garbled) return *std::move(garbled);
  if (!renders) {
    return Annotate(
        refusal, "the model's chat template rejects this chat with tool calls");
  }
  return NoUseFor("tool calls", "; use a model whose template has tools");
}

absl::Status ChatTemplate::CheckNothingIsLost(const Chat& chat) const {
  const size_t all = chat.messages.size();
  if (!chat.tools.empty()) {
    Chat with_more = chat;
    with_more.tools.push_back(chat.tools[0]);
    if (!Shows(chat, all, with_more)) {
      return NoUseFor("tools", formats::HowToIgnore("tools"));
    }
  }
  for (size_t i = 0; i < all; ++i) {
    const Json& turn = chat.messages[i];
    const bool reasons =
        turn.contains("reasoning_content") && !turn.contains("train");
    const bool context = turn["role"] == "system" || turn["role"] == "tool";
    if (!reasons && !context) continue;
    Chat altered = chat;
    if (reasons) {
      altered.messages[i]["reasoning_content"] = kMarker;
      altered.messages[i]["thinking"] = kMarker;
      ASSIGN_OR_RETURN(const Exchange exchange, ExchangeAt(altered, i));
      if (absl::StrContains(exchange.reply, kMarker)) continue;
      return NoUseFor("a reply's reasoning",
                      formats::HowToIgnore("reasoning_content"));
    }
    size_t reply = i;
    while (reply < all && chat.messages[reply]["role"] != "assistant") ++reply;
    altered.messages[i]["content"] = kMarker;
    if (reply == all || Shows(chat, reply, altered)) continue;
    return NoUseFor(
        turn["role"] == "tool" ? "a tool's result" : "a system turn",
        "; put its text in a user's turn");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> ChatTemplate::Prompt(const Chat& chat,
                                                 size_t turns) const {
  return Render(chat, turns, true, thinking_);
}

absl::StatusOr<std::string> ChatTemplate::DirectPrompt(const Chat& chat,
                                                       size_t turns) const {
  ASSIGN_OR_RETURN(std::string prompt, Render(chat, turns, true, false));
  if (EndsInOpenThink(prompt)) prompt += kThinkClosing;
  return prompt;
}

absl::StatusOr<Exchange> ChatTemplate::ExchangeAt(const Chat& chat,
                                                  size_t index) const {
  // A reply that has reasoning is what a model says when it is asked to think.
  for (const bool thinking : {thinking_, !thinking_}) {
    ASSIGN_OR_RETURN(std::string prompt, Render(chat, index, true, thinking));
    ASSIGN_OR_RETURN(const std::string whole,
                     Finished(chat, index + 1, thinking));
    if (!whole.starts_with(prompt)) continue;
    std::string reply = whole.substr(prompt.size());
    // With the other setting, a template may merely add no think block.
    if (thinking != thinking_ && !absl::StrContains(reply, kThinkEnd)) break;
    return Exchange{std::move(prompt), std::move(reply)};
  }
  return Rewritten(chat, index);
}

// For a finished chat that does not begin with its last reply's prompt: Mistral
// moves the system prompt, and DeepSeek-R1 opens a think block only in prompts.
absl::StatusOr<Exchange> ChatTemplate::Rewritten(const Chat& chat,
                                                 size_t index) const {
  Chat marked = chat;
  marked.messages[index] = {{"role", "assistant"}, {"content", kMarker}};
  Exchange exchange;
  ASSIGN_OR_RETURN(exchange.prompt, Render(chat, index, true, thinking_));
  ASSIGN_OR_RETURN(const std::string whole,
                   Finished(chat, index + 1, thinking_));
  ASSIGN_OR_RETURN(const std::string frame,
                   Finished(marked, index + 1, thinking_));
  const size_t at = frame.rfind(kMarker);
  if (at == std::string::npos) return NoUseFor("one of the replies", "");
  std::string_view head = std::string_view(frame).substr(0, at);
  absl::ConsumeSuffix(&head, before_reply_);
  std::string_view reply =
      std::string_view(whole).substr(CommonLength(head, whole));
  if (!EndsInOpenThink(exchange.prompt)) {
    exchange.reply = reply;
    return exchange;
  }
  // The model has to close the block, although such a template drops reasoning
  // from a finished chat.
  const Json& turn = chat.messages[index];
  const std::string content =
      turn["content"].is_string() ? turn["content"] : "";
  std::string reasoning = turn.value("reasoning_content", "");
  if (const size_t end = content.rfind(kThinkEnd);
      end != std::string::npos && reasoning.empty()) {
    reasoning = content.substr(0, end);
  }
  if (const size_t end = reply.rfind(kThinkEnd); end != reply.npos) {
    reply.remove_prefix(end + kThinkEnd.size());
  }
  exchange.reply = absl::StrCat(
      absl::StripAsciiWhitespace(absl::StripPrefix(
          absl::StripLeadingAsciiWhitespace(reasoning), kThinkStart)),
      kThinkClosing, absl::StripLeadingAsciiWhitespace(reply));
  return exchange;
}

absl::StatusOr<std::string> ChatTemplate::Transcript(const Chat& chat) const {
  return chat.messages.back()["role"] == "assistant"
             ? Finished(chat, chat.messages.size(), false)
             : Render(chat, chat.messages.size(), false, false);
}

}  // namespace temper::text
