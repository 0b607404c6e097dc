// Qwen2 and Qwen2.5: Llama, with biases on the queries, keys and values.
#include "worker/runner/model/arch/llama.h"

namespace temper::model {
namespace {

absl::Status ConfigureQwen2(const Json& json, DecoderConfig& config) {
  return ConfigureLlamaVariant(
      json, {.max_position_embeddings = 32768, .qkv_bias = true}, config);
}

const RegisterFamily kQwen2({"qwen2", ConfigureQwen2, LlamaBlock,
                             LlamaFinalNorm});

}  // namespace
}  // namespace temper::model
