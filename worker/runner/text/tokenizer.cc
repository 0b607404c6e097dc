#include "worker/runner/text/tokenizer.h"

#include <cstring>

#include "common/base/json_file.h"
#include "common/base/status.h"
#include "worker/runner/text/binding.h"

namespace temper::text {
namespace {

TemperBytes Lend(std::string_view text) { return {text.data(), text.size()}; }

absl::StatusOr<std::string> Take(TemperReply reply) {
  std::string bytes(reply.data, reply.size);
  temper_text_free(reply);
  if (!reply.ok) return BadInput(bytes);
  return bytes;
}

absl::StatusOr<Tokens> TakeTokens(TemperReply reply) {
  ASSIGN_OR_RETURN(const std::string bytes, Take(reply));
  Tokens tokens(bytes.size() / sizeof(int32_t));
  if (!tokens.empty()) std::memcpy(tokens.data(), bytes.data(), bytes.size());
  return tokens;
}

absl::StatusOr<Json> ReadOptionalJson(const Path& path) {
  if (!Exists(path)) return Json::object();
  return ReadJsonObject(path);
}

absl::StatusOr<std::string> FindTemplate(const Path& folder,
                                         const Json& config) {
  if (Exists(folder / "chat_template.jinja")) {
    return ReadFile(folder / "chat_template.jinja");
  }
  const Json& entry = Member(config, "chat_template");
  if (entry.is_string()) return entry.get<std::string>();
  for (const Json& named : entry) {
    const Json& text = Member(named, "template");
    if (Member(named, "name") == "default" && text.is_string()) {
      return text.get<std::string>();
    }
  }
  return BadInput(folder.string(),
                  " has no chat template; use the model's instruct version");
}

}  // namespace

absl::StatusOr<Tokenizer> Tokenizer::Load(const Path& folder) {
  const Path path = folder / "tokenizer.json";
  ASSIGN_OR_RETURN(const std::string json, ReadFile(path));
  ASSIGN_OR_RETURN(const Json config,
                   ReadOptionalJson(folder / "tokenizer_config.json"));
  ASSIGN_OR_RETURN(const Json older,
                   ReadOptionalJson(folder / "special_tokens_map.json"));
  ASSIGN_OR_RETURN(const std::string chat, FindTemplate(folder, config));

  TemperText* text = nullptr;
  RETURN_IF_ERROR(
      Annotate(Take(temper_text_open(Lend(json), Lend(chat), &text)).status(),
               absl::StrCat(path.string(), " or its chat template")));
  Tokenizer tokenizer;
  tokenizer.text_.reset(text, temper_text_close);
  ASSIGN_OR_RETURN(const Tokens special,
                   TakeTokens(temper_text_special_ids(text)));
  tokenizer.special_ids_.insert(special.begin(), special.end());
  for (const char* name :
       {"bos_token", "eos_token", "unk_token", "pad_token"}) {
    const Json& entry = Member(config.contains(name) ? config : older, name);
    const Json& token = entry.is_object() ? Member(entry, "content") : entry;
    if (token.is_string()) tokenizer.named_tokens_[name] = token;
  }
  return tokenizer;
}

absl::StatusOr<Tokens> Tokenizer::Encode(std::string_view text,
                                         bool add_special) const {
  return TakeTokens(temper_text_encode(text_.get(), Lend(text), add_special));
}

absl::StatusOr<std::vector<int32_t>> Tokenizer::Ends(std::string_view text,
                                                     bool add_special) const {
  return TakeTokens(temper_text_ends(text_.get(), Lend(text), add_special));
}

std::string Tokenizer::Decode(int32_t token) const {
  return DecodeAll({token});
}

std::string Tokenizer::DecodeAll(const Tokens& tokens) const {
  if (tokens.empty()) return "";
  return Take(temper_text_decode(text_.get(), tokens.data(), tokens.size()))
      .value_or("");
}

absl::StatusOr<std::string> Tokenizer::Render(
    const std::vector<Message>& messages, bool add_generation_prompt) const {
  Json context = {{"messages", Json::array()},
                  {"add_generation_prompt", add_generation_prompt},
                  {"enable_thinking", false},
                  {"tools", nullptr},
                  {"documents", nullptr}};
  for (const auto& [name, token] : named_tokens_) context[name] = token;
  for (const Message& message : messages) {
    context["messages"].push_back(
        {{"role", message.role}, {"content", message.content}});
  }
  return Take(temper_text_render(text_.get(), Lend(DumpJson(context))));
}

std::string Tokenizer::NamedToken(const std::string& name) const {
  const auto found = named_tokens_.find(name);
  return found == named_tokens_.end() ? "" : found->second;
}

}  // namespace temper::text
