// Llama's config and block, which similar families reuse.
#pragma once

#include <cstdint>

#include "worker/runner/model/arch/family.h"

namespace temper::model {

// How a family differs from Llama.
struct LlamaVariant {
  // The defaults of its Transformers class. A head_dim of 0 means hidden size /
  // heads.
  int max_position_embeddings = 2048;
  int64_t head_dim = 0;

  bool qkv_bias = false;
  bool output_bias = false;
  bool mlp_bias = false;
  bool query_key_norms = false;
};

absl::Status ConfigureLlamaVariant(const Json& json,
                                   const LlamaVariant& variant,
                                   DecoderConfig& config);
at::Tensor LlamaBlock(const Layer& layer, at::Tensor x);
at::Tensor LlamaFinalNorm(const Layer& model, const at::Tensor& x);

}  // namespace temper::model
