#include "worker/runner/text/rows.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace temper::text {

absl::StatusOr<RowEncoder> RowEncoder::Load(const Path& model_folder) {
  ASSIGN_OR_RETURN(Tokenizer tokenizer, Tokenizer::Load(model_folder));
  const Message question{"user", "Question"};
  const Message reply{"assistant", "Temper-reply-marker"};
  ASSIGN_OR_RETURN(const std::string prompt,
                   tokenizer.Render({question}, true));
  ASSIGN_OR_RETURN(const std::string chat,
                   tokenizer.Render({question, reply}, false));
  const size_t at = chat.find(reply.content, prompt.size());
  if (!chat.starts_with(prompt) || at == std::string::npos) {
    return BadInput(
        "unsupported chat template: a finished chat does not begin with the "
        "prompt for its reply, so training and scoring would differ");
  }
  RowEncoder encoder(std::move(tokenizer));
  encoder.before_reply_ = chat.substr(prompt.size(), at - prompt.size());
  encoder.after_reply_ = chat.substr(at + reply.content.size());
  return encoder;
}

absl::StatusOr<Tokens> RowEncoder::Spell(const std::string& text,
                                         bool add_special) const {
  ASSIGN_OR_RETURN(Tokens tokens, tokenizer_.Encode(text, add_special));
  const std::string unknown = tokenizer_.NamedToken("unk_token");
  if (unknown.empty() || absl::StrContains(text, unknown)) return tokens;
  for (const int32_t token : tokens) {
    if (tokenizer_.IsSpecial(token) && tokenizer_.Decode(token) == unknown) {
      return BadInput("the model's vocabulary cannot spell '",
                      Shorten(Printable(text), 300), "'");
    }
  }
  return tokens;
}

absl::StatusOr<Sequence> RowEncoder::Continue(const std::string& prompt,
                                              const std::string& rest,
                                              bool add_special) const {
  ASSIGN_OR_RETURN(const Tokens start, Spell(prompt, add_special));
  Sequence sequence;
  ASSIGN_OR_RETURN(sequence.tokens, Spell(prompt + rest, add_special));
  // A token that spans the boundary belongs to the answer.
  sequence.first_target =
      std::ranges::mismatch(start, sequence.tokens).in1 - start.begin();
  if (sequence.first_target == 0 || sequence.targets() == 0) {
    return BadInput("'", prompt, "' and '", rest, "' must each have a token");
  }
  return sequence;
}

absl::StatusOr<Sequence> RowEncoder::Whole(const std::string& text,
                                           bool add_special) const {
  ASSIGN_OR_RETURN(Tokens tokens, Spell(text, add_special));
  if (tokens.size() < 2) {
    return BadInput("'", text, "' has no token to predict");
  }
  return Sequence{std::move(tokens)};
}

absl::StatusOr<Sequence> RowEncoder::Encode(const Row& row) const {
  if (row.format == "documents") return Whole(row.answer, true);
  if (!row.messages.empty()) {
    return EncodeTurns(row.messages, row.format == "chat");
  }
  if (row.format == "plain") {
    return Continue(row.prompt, " " + row.answer, true);
  }
  ASSIGN_OR_RETURN(const std::string prompt,
                   tokenizer_.Render({{"user", row.prompt}}, true));
  ASSIGN_OR_RETURN(
      Sequence sequence,
      Continue(prompt, before_reply_ + row.answer + after_reply_, false));
  return ToEndOfTurn(std::move(sequence));
}

absl::StatusOr<Sequence> RowEncoder::Transcript(
    const std::vector<Message>& messages) const {
  ASSIGN_OR_RETURN(const std::string text, tokenizer_.Render(messages, false));
  ASSIGN_OR_RETURN(Sequence sequence, Whole(text, false));
  return messages.back().role == "assistant" && !after_reply_.empty()
             ? ToEndOfTurn(std::move(sequence))
             : sequence;
}

// What follows the end-of-turn token, often a newline, is never generated.
Sequence RowEncoder::ToEndOfTurn(Sequence sequence) const {
  Tokens& tokens = sequence.tokens;
  const auto end =
      std::find_if(tokens.rbegin(), tokens.rend() - sequence.first_target,
                   [&](int32_t token) { return tokenizer_.IsSpecial(token); });
  if (tokens.rend() - end > sequence.first_target) {
    tokens.erase(end.base(), tokens.end());
  }
  return sequence;
}

absl::StatusOr<std::string> RowEncoder::Asking(
    const std::string& question, const std::string& system) const {
  std::vector<Message> messages = {{"user", question}};
  if (!system.empty()) messages.insert(messages.begin(), {"system", system});
  return tokenizer_.Render(messages, true);
}

absl::StatusOr<Tokens> RowEncoder::Prompt(const std::string& question,
                                          const std::string& system) const {
  ASSIGN_OR_RETURN(const std::string prompt, Asking(question, system));
  return Spell(prompt, false);
}

absl::StatusOr<std::vector<Sequence>> RowEncoder::Candidates(
    const std::string& question, const std::vector<std::string>& answers,
    const std::string& system, bool ended) const {
  ASSIGN_OR_RETURN(const std::string prompt, Asking(question, system));
  std::vector<Sequence> sequences;
  for (const std::string& answer : answers) {
    ASSIGN_OR_RETURN(
        Sequence sequence,
        Continue(prompt,
                 absl::StrCat(before_reply_, answer, ended ? after_reply_ : ""),
                 false));
    sequences.push_back(ended ? ToEndOfTurn(std::move(sequence))
                              : std::move(sequence));
  }
  const int first =
      std::ranges::min(sequences, {}, &Sequence::first_target).first_target;
  for (Sequence& sequence : sequences) sequence.first_target = first;
  return sequences;
}

absl::Status CheckLengths(const std::vector<Sequence>& sequences,
                          int max_tokens, std::string_view what) {
  const auto count = std::ranges::count_if(sequences, [&](const Sequence& s) {
    return std::ssize(s.tokens) > max_tokens;
  });
  if (count == 0) return absl::OkStatus();
  return BadInput(count, " of ", sequences.size(), " ", what,
                  " are longer than the model's limit of ", max_tokens,
                  " tokens, which would cut off their targets");
}

}  // namespace temper::text
