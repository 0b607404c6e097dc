#include "worker/runner/model/io/adapter_file.h"

#include <cmath>
#include <set>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/base/json_file.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/run/adapter_folder.h"
#include "common/spec/weight_list.h"
#include "worker/runner/model/io/safetensors.h"
#include "worker/runner/model/io/tensor_file.h"
#include "worker/runner/model/io/tensor_names.h"

namespace temper::model {
namespace {

constexpr const char* kMergeIt =
    "; save the model that merge_and_unload() gives instead";

// `factor` is "lora_A" or "lora_B".
std::string FactorName(std::string_view weight, std::string_view factor) {
  return absl::StrCat(kPeftPrefix, absl::StripSuffix(weight, "weight"), factor,
                      ".weight");
}

// The LoRA scale on B A. Rejects any setting, including unknown ones, that
// could make the adapter more than that product on the base model.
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
      return BadInput(run::kAdapterConfigFile, ": ",
                      Shorten(Printable(key), 60), " is not supported",
                      kMergeIt);
    }
  }
  const Json& rank = Member(config, "r");
  const Json& alpha = Member(config, "lora_alpha");
  if (Member(config, "peft_type") != "LORA" || !rank.is_number_integer() ||
      !alpha.is_number() || rank < 1) {
    return BadInput(run::kAdapterConfigFile,
                    " must have peft_type LORA, with r and lora_alpha",
                    kMergeIt);
  }
  const double r = rank;
  return alpha.get<double>() /
         (Member(config, "use_rslora") == true ? std::sqrt(r) : r);
}

absl::StatusOr<at::Tensor> ReadFactor(const std::string& name,
                                      const StoredTensor& stored,
                                      c10::Device device) {
  ASSIGN_OR_RETURN(const at::Tensor value, ReadTensor(stored));
  if (value.isfinite().all().item<bool>()) return value.to(device, at::kFloat);
  return BadInput(name, " is not finite");
}

}  // namespace

absl::StatusOr<Adapters> ReadAdapters(const Path& folder,
                                      const v1::DecoderShape& shape,
                                      c10::Device device) {
  ASSIGN_OR_RETURN(const Json config,
                   ReadJsonObject(folder / run::kAdapterConfigFile));
  ASSIGN_OR_RETURN(const double scale, ScaleOf(config));
  const int64_t rank = config["r"];
  ASSIGN_OR_RETURN(StoredTensors unused,
                   ReadSafetensorsHeader(folder / run::kAdapterFile));
  Adapters adapters;
  for (const spec::WeightInfo& weight : spec::ListWeights(shape)) {
    if (!weight.takes_adapter()) continue;
    const auto a = unused.extract(FactorName(weight.name, "lora_A"));
    const auto b = unused.extract(FactorName(weight.name, "lora_B"));
    if (!a && !b) continue;
    if (!a || !b || a.mapped().shape != std::vector{rank, weight.shape[1]} ||
        b.mapped().shape != std::vector{weight.shape[0], rank}) {
      return BadInput("the adapter of ", weight.name,
                      " needs a lora_A of shape ", rank, " x ", weight.shape[1],
                      " and a lora_B of shape ", weight.shape[0], " x ", rank);
    }
    Adapter& adapter = adapters[weight.name];
    adapter.scale = scale;
    ASSIGN_OR_RETURN(adapter.a, ReadFactor(a.key(), a.mapped(), device));
    ASSIGN_OR_RETURN(adapter.b, ReadFactor(b.key(), b.mapped(), device));
  }
  if (!unused.empty()) {
    return BadInput(Shorten(Printable(unused.begin()->first), 120),
                    " is not a projection's lora_A or lora_B", kMergeIt);
  }
  if (adapters.empty()) return BadInput(run::kAdapterFile, " has no tensor");
  return adapters;
}

absl::Status WriteAdapters(const Path& folder, const DecoderConfig& model,
                           const Adapters& adapters) {
  const v1::DecoderShape& shape = model.shape;
  const bool nested = !model.peft_prefix.empty();
  std::vector<TensorToWrite> tensors;
  std::set<std::string> modules;
  std::set<int> layers;
  for (const spec::WeightInfo& weight : spec::ListWeights(shape)) {
    const auto found = adapters.find(weight.name);
    if (found == adapters.end()) continue;
    const std::string name =
        nested ? absl::StrCat(model.peft_prefix,
                              absl::StripPrefix(weight.name, "model."))
               : weight.name;
    // A short name would match the vision model's projections too.
    const std::string_view module = absl::StripSuffix(name, ".weight");
    modules.emplace(module.substr(nested ? 0 : module.rfind('.') + 1));
    layers.insert(weight.layer);
    for (const auto& [factor, value] : {std::pair("lora_A", found->second.a),
                                        std::pair("lora_B", found->second.b)}) {
      tensors.push_back({FactorName(name, factor), value.sizes().vec(),
                         at::kFloat, [held = value] { return held; }});
    }
  }
  const Adapter& any = adapters.begin()->second;
  const Json config = {
      {"peft_type", "LORA"},
      {"task_type", "CAUSAL_LM"},
      {"r", any.a.size(0)},
      {"lora_alpha", any.scale * any.a.size(0)},
      {"lora_dropout", any.dropout},
      {"target_modules", modules},
      {"layers_to_transform",
       !nested && std::ssize(layers) < shape.layers() ? Json(layers) : Json()},
      {"bias", "none"},
      {"inference_mode", true}};
  RETURN_IF_ERROR(WriteFile(folder / run::kAdapterConfigFile,
                            DumpJson(config, 2), {.sync = false}));
  return WriteTensors(folder / run::kAdapterFile, tensors);
}

}  // namespace temper::model
