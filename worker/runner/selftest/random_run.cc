#include "worker/runner/selftest/random_run.h"

#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "common/base/random.h"
#include "common/base/resources.h"
#include "common/base/status.h"
#include "worker/runner/model/io/tensor_file.h"
#include "worker/runner/selftest/example_run.h"
#include "worker/runner/selftest/workload.h"

namespace temper::selftest {
namespace {

constexpr int kRandomShards = 8;
constexpr int kRandomWords = 300;

std::string RandomWords(int count, Random& random) {
  std::string text;
  for (int i = 0; i < count; ++i) {
    absl::StrAppend(&text, i > 0 ? " w" : "w", random.Below(kRandomWords));
  }
  return text;
}

// One token a word, so that the damage suite's prompts have their usual length.
absl::Status WriteWordTokenizer(int64_t size, const Path& folder) {
  nlohmann::json tokenizer = nlohmann::json::parse(R"({
    "version": "1.0", "pre_tokenizer": {"type": "Whitespace"},
    "model": {"type": "BPE", "merges": [], "ignore_merges": true, "byte_fallback": true}})");
  nlohmann::json& vocabulary = tokenizer["model"]["vocab"];
  const auto add = [&](const std::string& token) {
    const int64_t id = vocabulary.size();
    if (id < size) vocabulary.emplace(token, id);
    return id;
  };
  for (const char* token : {"<end>", "<system>", "<user>", "<assistant>"}) {
    tokenizer["added_tokens"].push_back({{"id", add(token)},
                                         {"content", token},
                                         {"special", true},
                                         {"single_word", false},
                                         {"lstrip", false},
                                         {"rstrip", false},
                                         {"normalized", false}});
  }
  for (int byte = 0; byte < 256; ++byte) add(absl::StrFormat("<0x%02X>", byte));
  for (int word = 0; word < kRandomWords; ++word) add(absl::StrCat("w", word));
  for (const std::string_view word :
       absl::StrSplit(ResourceAt("worker/runner/score/damage/prompts.yaml"),
                      absl::ByAnyChar(" \n.,?!:;\"'[]{}"), absl::SkipEmpty())) {
    add(std::string(word));
  }
  for (int word = kRandomWords; std::ssize(vocabulary) < size; ++word) {
    add(absl::StrCat("w", word));
  }
  RETURN_IF_ERROR(WriteFile(folder / "tokenizer.json", tokenizer.dump()));
  return WriteFile(
      folder / "chat_template.jinja",
      "{% for m in messages %}<{{ m.role }}>{{ m.content }}<end>{% endfor %}"
      "{% if add_generation_prompt %}<assistant>{% endif %}");
}

absl::Status WriteRandomShard(std::span<const spec::WeightInfo> weights,
                              const ops::Placement& placement,
                              const Path& file) {
  std::vector<model::TensorToWrite> tensors;
  std::vector<std::pair<std::string, model::StoredTensor>> layout;
  int64_t bytes = 0;
  for (const spec::WeightInfo& info : weights) {
    tensors.push_back({info.name, info.shape, at::kBFloat16,
                       [&] { return RandomWeight(info, placement); }});
    bytes +=
        layout.emplace_back(info.name, model::StoredTensor{"BF16", info.shape})
            .second.bytes();
  }
  if (!placement.device.is_meta()) return model::WriteTensors(file, tensors);
  const std::string header = model::SafetensorsHeader(layout);
  RETURN_IF_ERROR(WriteFile(file, header));
  std::filesystem::resize_file(file, header.size() + bytes);
  return absl::OkStatus();
}

absl::Status WriteRandomModel(const model::DecoderConfig& config,
                              const ops::Placement& placement,
                              const Path& folder) {
  RETURN_IF_ERROR(MakeFolder(folder));
  Json json = TransformersConfig(config.shape);
  json["model_type"] = "qwen2";
  RETURN_IF_ERROR(WriteFile(folder / "config.json", DumpJson(json)));
  RETURN_IF_ERROR(WriteWordTokenizer(config.shape.vocabulary(), folder));
  const std::vector<spec::WeightInfo> weights = spec::ListWeights(config.shape);
  Json index;
  for (size_t shard = 0; shard < kRandomShards; ++shard) {
    const std::span some(
        weights.begin() + weights.size() * shard / kRandomShards,
        weights.begin() + weights.size() * (shard + 1) / kRandomShards);
    const std::string name = absl::StrCat("model-", shard, ".safetensors");
    for (const spec::WeightInfo& info : some) {
      index["weight_map"][info.name] = name;
    }
    RETURN_IF_ERROR(WriteRandomShard(some, placement, folder / name));
  }
  return WriteFile(folder / model::kShardIndexFile, DumpJson(index));
}

absl::Status WriteRandomData(const Path& folder) {
  Random random(1);
  std::string rows = "prompt,completion\n";
  for (int row = 0; row < 160; ++row) {
    absl::StrAppend(&rows, RandomWords(150, random), ",");
    absl::StrAppend(&rows, RandomWords(100, random), "\n");
  }
  RETURN_IF_ERROR(WriteFile(folder / "train.csv", rows));
  // They are divided in three.
  std::string questions = "question,answer\n";
  for (int row = 0; row < 600; ++row) {
    absl::StrAppend(&questions, RandomWords(50, random), ",w1\n");
  }
  return WriteFile(folder / "questions.csv", questions);
}

}  // namespace

absl::StatusOr<v1::Job> WriteRandomRun(const model::DecoderConfig& config,
                                       const ops::Placement& placement,
                                       const Path& folder) {
  RETURN_IF_ERROR(WriteRandomModel(config, placement, folder / "model"));
  RETURN_IF_ERROR(WriteRandomData(folder));
  const Json options = {{"train", "train.csv"},
                        {"questions", "questions.csv"},
                        {"reply_tokens", 32},
                        {"score", {"accuracy", "preservation"}}};
  ASSIGN_OR_RETURN(
      const v1::Campaign campaign,
      InspectedCampaign(
          DumpJson({{"task", "questions"},
                    {"model", std::filesystem::absolute(folder / "model")},
                    {"compute", "bf16"},
                    {"options", options}}),
          folder));
  return ExampleJob(campaign,
                    "{lr: 1e-4, steps: 10, batch_size: 16, lora: {rank: 32}}");
}

}  // namespace temper::selftest
