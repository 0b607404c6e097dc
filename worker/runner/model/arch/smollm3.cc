// SmolLM3: Llama, with no RoPE in some layers.
#include "common/base/status.h"
#include "worker/runner/model/arch/llama.h"

namespace temper::model {
namespace {

absl::Status ConfigureSmolLm3(const Json& given, DecoderConfig& config) {
  const Json json =
      WithDefaults(given, R"({"num_key_value_heads": 4, "rope_theta": 2e6,
      "tie_word_embeddings": true, "no_rope_layer_interval": 4})");
  const bool bias = ConfigValue(json, "attention_bias", false);
  RETURN_IF_ERROR(
      ConfigureLlamaVariant(json,
                            {.max_position_embeddings = 32768,
                             .qkv_bias = bias,
                             .output_bias = bias,
                             .mlp_bias = ConfigValue(json, "mlp_bias", false)},
                            config));
  ASSIGN_OR_RETURN(const int64_t interval,
                   ConfigSize(json, "no_rope_layer_interval"));
  // Despite its name, this has a 1 for each layer that has RoPE.
  const Json& listed = Member(json, "no_rope_layers");
  config.kinds.emplace_back();
  for (int layer = 0; layer < config.shape.layers(); ++layer) {
    config.layer_kinds.push_back(int{listed.is_null()
                                         ? (layer + 1) % interval == 0
                                         : listed.at(layer) == 0});
  }
  return absl::OkStatus();
}

const RegisterFamily kSmolLm3({"smollm3", ConfigureSmolLm3, LlamaBlock,
                               LlamaFinalNorm});

}  // namespace
}  // namespace temper::model
