// Mistral: Llama, with a sliding window.
#include "common/base/status.h"
#include "worker/runner/model/arch/llama.h"

namespace temper::model {
namespace {

absl::Status ConfigureMistral(const Json& given, DecoderConfig& config) {
  const Json json = WithDefaults(
      given, R"({"num_key_value_heads": 8, "sliding_window": 4096})");
  RETURN_IF_ERROR(ConfigureLlamaVariant(
      json, {.max_position_embeddings = 131072, .own_layer_types = true},
      config));
  return AddSlidingWindow(json, config);
}

const RegisterFamily kMistral({"mistral", ConfigureMistral, LlamaBlock,
                               LlamaFinalNorm});

}  // namespace
}  // namespace temper::model
