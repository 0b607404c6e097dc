// Chats as the text that a model's own template makes of them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "common/base/json_file.h"
#include "worker/runner/text/row.h"
#include "worker/runner/text/tokenizer.h"

namespace temper::text {

inline constexpr std::string_view kThinkStart = "<think>";
inline constexpr std::string_view kThinkEnd = "</think>";

// Whether the template has opened a think block for the reply to `prompt`.
bool EndsInOpenThink(std::string_view prompt);

// A chat as the template takes it.
struct Chat {
  Json messages;
  Json tools;
};

// One reply, as a model should write it when it is given `prompt`.
struct Exchange {
  std::string prompt;
  std::string reply;  // With the end of its turn.
};

// Thread-safe. INVALID_ARGUMENT if the template rejects a chat.
class ChatTemplate {
 public:
  // `thinking` is the template's enable_thinking, for asking.
  static absl::StatusOr<ChatTemplate> Of(Tokenizer tokenizer, bool thinking);

  // Puts the tool calls of `row` in the form that this template reads.
  absl::StatusOr<Chat> Prepare(const Row& row) const;

  // Refuses a chat of which the template would drop a part: its tools, a tool's
  // result, its system prompt, or a trained reply's reasoning.
  absl::Status CheckNothingIsLost(const Chat& chat) const;

  // The first `turns` turns, up to where the next reply would begin.
  absl::StatusOr<std::string> Prompt(const Chat& chat, size_t turns) const;

  // The same for a reply that is read at once, with no thinking before it.
  absl::StatusOr<std::string> DirectPrompt(const Chat& chat,
                                           size_t turns) const;

  // The assistant's turn `index`, as the template renders it when it is the
  // last.
  absl::StatusOr<Exchange> ExchangeAt(const Chat& chat, size_t index) const;

  // The whole chat, to the end of its last turn.
  absl::StatusOr<std::string> Transcript(const Chat& chat) const;

  // What lies between a direct prompt and a plain reply's words.
  const std::string& before_reply() const { return before_reply_; }
  // What follows those words, up to the token that ends the turn.
  const std::string& end_of_turn() const { return end_of_turn_; }
  // That token, if there is one.
  std::optional<int32_t> end_token() const { return end_token_; }

 private:
  ChatTemplate(Tokenizer tokenizer, bool thinking)
      : tokenizer_(std::move(tokenizer)), thinking_(thinking) {}

  absl::StatusOr<std::string> Render(const Chat& chat, size_t turns,
                                     bool as_prompt, bool thinking) const;
  absl::StatusOr<std::string> Finished(const Chat& chat, size_t turns,
                                       bool thinking) const;
  absl::StatusOr<Exchange> Rewritten(const Chat& chat, size_t index) const;
  bool Shows(const Chat& chat, size_t turns, const Chat& altered) const;
  bool ShowsCalls(const Chat& chat, size_t index) const;

  Tokenizer tokenizer_;
  bool thinking_;
  std::string before_reply_;
  std::string end_of_turn_;
  std::string after_turn_;  // Which is never generated, such as a newline.
  std::optional<int32_t> end_token_;
};

}  // namespace temper::text
