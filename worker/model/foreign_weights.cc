#include "worker/model/foreign_weights.h"

#include <cmath>
#include <map>
#include <set>

#include "ATen/ops/zeros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "common/files.h"
#include "common/fit/weight_list.h"
#include "common/json_file.h"
#include "common/progress.h"
#include "common/status.h"
#include "common/text.h"
#include "worker/model/config.h"
#include "worker/model/model_folder.h"
#include "worker/model/safetensors.h"
#include "worker/model/tensor_file.h"
#include "worker/model/weights.h"

namespace temper {
namespace {

constexpr std::string_view kAdapterFile = "adapter_model.safetensors";
constexpr const char* kMergeIt =
    "; save the model that merge_and_unload() gives instead";

struct Factors {
  const StoredTensor* a = nullptr;  // [rank, in]
  const StoredTensor* b = nullptr;  // [out, rank]
};

// The number that multiplies B A. A setting that would make the adapter
// anything but that product on the base model is refused, known to us or not.
absl::StatusOr<double> ScaleOf(const Json& config) {
  static const auto* const harmless = new std::set<std::string>{
      "auto_mapping",    "base_model_name_or_path", "bias",
      "exclude_modules", "inference_mode",          "init_lora_weights",
      "layers_pattern",  "layers_to_transform",     "lora_alpha",
      "lora_dropout",    "megatron_core",           "peft_type",
      "peft_version",    "qalora_group_size",       "r",
      "revision",        "target_modules",          "task_type",
      "use_rslora"};
  const Json& start = Member(config, "init_lora_weights");
  for (const auto& [key, value] : config.items()) {
    const bool unset = value.is_null() || value == false || value.empty();
    if ((!unset && !harmless->contains(key)) ||
        (key == "init_lora_weights" && start.is_string() &&
         start != "gaussian")) {
      return BadInput(kAdapterConfigFile, ": ", Shorten(Printable(key), 60),
                      " is not supported", kMergeIt);
    }
  }
  const Json& rank = Member(config, "r");
  const Json& alpha = Member(config, "lora_alpha");
  if (Member(config, "peft_type") != "LORA" || !rank.is_number_integer() ||
      !alpha.is_number() || rank < 1) {
    return BadInput(kAdapterConfigFile,
                    " must be a LORA's, with r and lora_alpha", kMergeIt);
  }
  const double r = rank;
  return alpha.get<double>() /
         (Member(config, "use_rslora") == true ? std::sqrt(r) : r);
}

// By the name of the weight that they adapt.
absl::StatusOr<std::map<std::string, Factors>> PairFactors(
    const StoredTensors& stored, const v1::DecoderShape& shape, int64_t rank) {
  std::map<std::string, Factors> pairs;
  std::set<std::string> used;
  for (const WeightInfo& weight : ListWeights(shape)) {
    if (!weight.is_projection()) continue;
    const auto find = [&](const char* factor) -> const StoredTensor* {
      const auto found = stored.find(absl::StrCat(
          "base_model.model.", absl::StripSuffix(weight.name, "weight"), factor,
          ".weight"));
      if (found == stored.end()) return nullptr;
      used.insert(found->first);
      return &found->second;
    };
    const Factors pair{find("lora_A"), find("lora_B")};
    if (pair.a == nullptr && pair.b == nullptr) continue;
    if (pair.a == nullptr || pair.b == nullptr ||
        pair.a->shape != std::vector{rank, weight.shape[1]} ||
        pair.b->shape != std::vector{weight.shape[0], rank}) {
      return BadInput("the adapter of ", weight.name,
                      " needs a lora_A of shape ", rank, " x ", weight.shape[1],
                      " and a lora_B of shape ", weight.shape[0], " x ", rank);
    }
    pairs[weight.name] = pair;
  }
  for (const auto& [name, tensor] : stored) {
    if (used.contains(name)) continue;
    return BadInput(Shorten(Printable(name), 120),
                    " is no LoRA factor of a projection", kMergeIt);
  }
  if (pairs.empty()) return BadInput(kAdapterFile, " has no tensor");
  return pairs;
}

// What to read each weight from.
struct Sources {
  StoredTensors whole;
  StoredTensors adapter;
  std::map<std::string, Factors> factors;
  double scale = 0;

  absl::StatusOr<at::Tensor> Read(const std::string& name) const {
    ASSIGN_OR_RETURN(at::Tensor value, ReadTensor(whole.at(name)));
    const auto pair = factors.find(name);
    if (pair == factors.end()) return value;
    ASSIGN_OR_RETURN(const at::Tensor a, ReadTensor(*pair->second.a));
    ASSIGN_OR_RETURN(const at::Tensor b, ReadTensor(*pair->second.b));
    return value.to(at::kFloat)
        .add_(b.to(at::kFloat).mm(a.to(at::kFloat)).mul_(scale));
  }
};

absl::Status FindSources(const Path& from, const v1::DecoderShape& shape,
                         Sources& sources) {
  const bool whole =
      Exists(from / kWeightsFile) || Exists(from / kShardIndexFile);
  if (whole == Exists(from / kAdapterFile)) {
    return BadInput("expected either ", kWeightsFile,
                    " (whole or in shards) or ", kAdapterFile, ", and found ",
                    whole ? "both" : "neither");
  }
  if (whole) {
    ASSIGN_OR_RETURN(sources.whole, IndexWeights(from));
    return CheckTensors(shape, sources.whole);
  }
  ASSIGN_OR_RETURN(const Json config,
                   ReadJsonObject(from / kAdapterConfigFile));
  ASSIGN_OR_RETURN(sources.scale, ScaleOf(config));
  ASSIGN_OR_RETURN(sources.adapter, ReadSafetensorsHeader(from / kAdapterFile));
  ASSIGN_OR_RETURN(sources.factors,
                   PairFactors(sources.adapter, shape, config["r"]));
  return absl::OkStatus();
}

}  // namespace

absl::Status ImportWeights(const Path& from, const Path& base, const Path& to,
                           at::ScalarType type, const ProgressFn& progress) {
  ASSIGN_OR_RETURN(const DecoderConfig config, ReadDecoderConfig(base));
  Sources sources;
  ASSIGN_OR_RETURN(sources.whole, IndexWeights(base));
  if (const absl::Status found = FindSources(from, config.shape, sources);
      !found.ok()) {
    return BadInput(
        absl::StrReplaceAll(found.message(), {{(from / "").string(), ""}}));
  }
  absl::Status status;
  std::vector<TensorToWrite> tensors;
  const std::vector<WeightInfo> weights = ListWeights(config.shape);
  tensors.reserve(weights.size());
  for (const WeightInfo& weight : weights) {
    tensors.push_back(
        {weight.name, weight.shape, type, [&] {
           progress({"import", &weight - weights.data(), std::ssize(weights)});
           const absl::StatusOr<at::Tensor> read = sources.Read(weight.name);
           status.Update(read.status());
           if (!status.ok()) return at::zeros({0});
           at::Tensor value = read->to(type);
           if (!value.isfinite().all().item<bool>()) {
             status = BadInput(weight.name, " is not finite");
           }
           return value;
         }});
  }
  RETURN_IF_ERROR(MakeFolder(to));
  RETURN_IF_ERROR(
      CopyCompanions(base, to, type == at::kFloat ? "float32" : "bfloat16"));
  RETURN_IF_ERROR(WriteTensors(to / kWeightsFile, tensors));
  return status;
}

}  // namespace temper
