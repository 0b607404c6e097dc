// Training rows and questions, as text and as tokens.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "worker/runner/text/row.h"
#include "worker/runner/text/tokenizer.h"

namespace temper::text {

// Tokens and their loss mask. The targets are the tokens from `first_target`
// on, except the `untrained`.
struct Sequence {
  int targets() const {
    return static_cast<int>(tokens.size() -
                            std::ranges::count(untrained, true)) -
           (untrained.empty() ? first_target : 0);
  }
  bool IsTarget(int i) const {
    return untrained.empty() ? i >= first_target : !untrained[i];
  }

  Tokens tokens;
  int first_target = 1;
  // Empty, or one flag per token. All before `first_target` are true.
  std::vector<bool> untrained;
};

// `prompt` plus one dummy target, so that a forward pass computes the logits of
// the next token.
inline Sequence WithDummyTarget(Tokens prompt) {
  const int end = prompt.size();
  prompt.push_back(0);
  return {std::move(prompt), end};
}

// Turns text into sequences, the same way for training and for scoring. Text
// that the vocabulary cannot spell is INVALID_ARGUMENT. Thread-safe.
class RowEncoder {
 public:
  static absl::StatusOr<RowEncoder> Load(const Path& model_folder);

  // The targets are the assistant's words and, in a chat, the end of each of
  // its turns.
  absl::StatusOr<Sequence> Encode(const Row& row) const;

  // A whole chat, with every token but the first a target.
  absl::StatusOr<Sequence> Transcript(
      const std::vector<Message>& messages) const;

  // A chat up to where the reply to `question` begins.
  absl::StatusOr<Tokens> Prompt(const std::string& question,
                                const std::string& system = "") const;

  // Each answer as the reply to `question`, with the end of the turn if
  // `ended`. All have the same tokens before their first target, so their
  // probabilities are comparable.
  absl::StatusOr<std::vector<Sequence>> Candidates(
      const std::string& question, const std::vector<std::string>& answers,
      const std::string& system = "", bool ended = false) const;

  const Tokenizer& tokenizer() const { return tokenizer_; }

 private:
  explicit RowEncoder(Tokenizer tokenizer) : tokenizer_(std::move(tokenizer)) {}

  absl::StatusOr<Tokens> Spell(const std::string& text, bool add_special) const;
  absl::StatusOr<Sequence> Whole(const std::string& text,
                                 bool add_special) const;
  absl::StatusOr<std::string> Asking(const std::string& question,
                                     const std::string& system) const;
  absl::StatusOr<Sequence> EncodeTurns(const std::vector<Message>& messages,
                                       bool chat) const;
  Sequence ToEndOfTurn(Sequence sequence) const;
  absl::StatusOr<Sequence> Continue(const std::string& prompt,
                                    const std::string& rest,
                                    bool add_special) const;

  Tokenizer tokenizer_;
  // What the template puts before and after the assistant's reply.
  std::string before_reply_;
  std::string after_reply_;
};

// INVALID_ARGUMENT, with their count, if any of `sequences` has more than
// `max_tokens`. Nothing is ever cut. `what` names them: "training rows".
absl::Status CheckLengths(const std::vector<Sequence>& sequences,
                          int max_tokens, std::string_view what);

}  // namespace temper::text
