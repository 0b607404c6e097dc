// Qwen3: Llama, with an RMSNorm on each head's queries and keys.
#include "worker/runner/model/arch/llama.h"

namespace temper::model {
namespace {

absl::Status ConfigureQwen3(const Json& json, DecoderConfig& config) {
  const bool bias = ConfigValue(json, "attention_bias", false);
  return ConfigureLlamaVariant(json,
                               {.max_position_embeddings = 32768,
                                .head_dim = 128,
                                .qkv_bias = bias,
                                .output_bias = bias,
                                .query_key_norms = true},
                               config);
}

const RegisterFamily kQwen3({"qwen3", ConfigureQwen3, LlamaBlock,
                             LlamaFinalNorm});

}  // namespace
}  // namespace temper::model
