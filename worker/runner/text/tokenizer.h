// A model's own tokenizer and chat template.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/files.h"

struct TemperText;

namespace temper::text {

using Tokens = std::vector<int32_t>;

struct Message {
  std::string role;
  std::string content;
};

// Thread-safe. INVALID_ARGUMENT if the tokenizer or chat template is invalid,
// or rejects the input.
class Tokenizer {
 public:
  // Reads tokenizer.json, the special tokens and the chat template.
  static absl::StatusOr<Tokenizer> Load(const Path& folder);

  // With `add_special`, adds what the model puts around a plain text, such as
  // a start token. A rendered chat already has those.
  absl::StatusOr<Tokens> Encode(std::string_view text, bool add_special) const;

  // For each of the tokens that Encode gives, its end offset in `text`, in
  // bytes.
  absl::StatusOr<std::vector<int32_t>> Ends(std::string_view text,
                                            bool add_special) const;

  // One token's text. Empty for an id that is not in the vocabulary.
  std::string Decode(int32_t token) const;
  std::string DecodeAll(const Tokens& tokens) const;

  // With `add_generation_prompt`, ends where the assistant's reply would begin.
  // Sets enable_thinking to false.
  absl::StatusOr<std::string> Render(const std::vector<Message>& messages,
                                     bool add_generation_prompt) const;

  bool IsSpecial(int32_t token) const { return special_ids_.contains(token); }

  // The text of "eos_token", "unk_token" and the like. Empty if there is none.
  std::string NamedToken(const std::string& name) const;

 private:
  Tokenizer() = default;

  std::shared_ptr<TemperText> text_;
  std::map<std::string, std::string> named_tokens_;
  std::set<int32_t> special_ids_;
};

}  // namespace temper::text
