#include "worker/runner/model/config.h"

#include "absl/strings/str_join.h"
#include "common/base/json_file.h"
#include "common/base/status.h"
#include "worker/runner/model/arch/family.h"

namespace temper::model {
namespace {

absl::StatusOr<DecoderConfig> ParseConfig(const Json& json) {
  DecoderConfig config{
      FindFamily(ConfigValue<std::string>(json, "model_type", ""))};
  if (config.family == nullptr) {
    std::vector<std::string> names = FamilyNames();
    const std::string last = std::move(names.back());
    names.pop_back();
    return Unsupported(
        json, "model_type",
        absl::StrCat("; expected ", absl::StrJoin(names, ", "), " or ", last));
  }
  for (const Json& name : Member(json, "architectures")) {
    if (!name.get<std::string>().ends_with("ForCausalLM")) {
      return Unsupported(json, "architectures",
                         "; expected a causal language model");
    }
  }
  if (!Member(json, "quantization_config").is_null()) {
    return Unsupported(json, "quantization_config",
                       "; use the unquantized model");
  }
  if (!Member(json, "auto_map").is_null()) {
    return Unsupported(json, "auto_map", "; a model's own code is never run");
  }
  RETURN_IF_ERROR(config.family->configure(json, config));
  return config;
}

}  // namespace

absl::StatusOr<DecoderConfig> ReadDecoderConfig(const Path& folder) {
  const Path path = folder / "config.json";
  ASSIGN_OR_RETURN(const Json json, ReadJsonObject(path));
  try {
    return Annotate(ParseConfig(json), path.string());
  } catch (const Json::exception& error) {
    return BadInput(path.string(), ": ", error.what());
  }
}

}  // namespace temper::model
