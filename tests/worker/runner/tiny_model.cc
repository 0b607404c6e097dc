#include "tests/worker/runner/tiny_model.h"

#include "absl/log/absl_check.h"
#include "worker/runner/model/decoder.h"
#include "worker/runner/model/io/config_file.h"
#include "worker/runner/model/io/model_file.h"

namespace temper {

TinyModel::TinyModel(const Json& changes, bool start_token) {
  Json tokenizer = Json::parse(R"({
    "version": "1.0", "added_tokens": [], "pre_tokenizer": {"type": "Whitespace"},
    "model": {"type": "WordLevel", "unk_token": "<unk>", "vocab": {}}})");
  int id = 0;
  for (const char* token : {"<unk>", "<s>", "<end>", "<user>", "<assistant>"}) {
    tokenizer["added_tokens"].push_back({{"id", id},
                                         {"content", token},
                                         {"special", true},
                                         {"single_word", false},
                                         {"lstrip", false},
                                         {"rstrip", false},
                                         {"normalized", false}});
    tokenizer["model"]["vocab"][token] = id++;
  }
  for (char c = 'a'; c <= 'z'; ++c) {
    tokenizer["model"]["vocab"][std::string(1, c)] = id++;
  }
  if (start_token) {
    tokenizer["post_processor"] = Json::parse(R"({
      "type": "TemplateProcessing", "pair": [],
      "single": [{"SpecialToken": {"id": "<s>", "type_id": 0}},
                 {"Sequence": {"id": "A", "type_id": 0}}],
      "special_tokens": {"<s>": {"id": "<s>", "ids": [1], "tokens": ["<s>"]}}})");
  }
  folder_.Write("tokenizer.json", tokenizer.dump());
  folder_.Write(
      "tokenizer_config.json",
      Json{{"unk_token", "<unk>"}, {"bos_token", start_token ? "<s>" : ""}}
          .dump());
  // The z stands for the newline that follows the end of a turn.
  folder_.Write(
      "chat_template.jinja",
      "{{ bos_token }}{% for m in messages %}<{{ m.role }}>{{ m.content }}"
      "<end>z{% endfor %}{% if add_generation_prompt %}<assistant>{% endif %}");
  Json config = {{"model_type", "llama"},   {"vocab_size", id},
                 {"hidden_size", 32},       {"intermediate_size", 48},
                 {"num_hidden_layers", 2},  {"num_attention_heads", 4},
                 {"num_key_value_heads", 2}};
  config.update(changes);
  folder_.Write("config.json", config.dump());
  if (const auto shape = model::ReadDecoderConfig(path()); shape.ok()) {
    model::ModelCache random(model::BaseModel::Random(*shape, 1, 0.2));
    ABSL_CHECK_OK(model::WriteWeights(*random.Get({}), path(), at::kFloat));
  }
}

at::Tensor AllLogits(const model::Weights& weights,
                     std::vector<int32_t> tokens) {
  tokens.push_back(0);
  return model::Logits(weights, model::PackTrees({{tokens, 1}}, 1)[0]).detach();
}

double MaxDifference(const at::Tensor& a, const at::Tensor& b) {
  return a.sub(b).abs().max().item<double>();
}

}  // namespace temper
