// Llama's config and block, which similar families reuse.
#pragma once

#include <cstdint>

#include "worker/runner/model/family.h"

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

  // What the family deals with itself. Otherwise it is refused.
  bool own_activation = false;
  bool own_layer_types = false;
  bool partial_rope = false;
};

// Fills in `config`, with Llama's tensors and one AttentionKind.
absl::Status ConfigureLlamaVariant(const Json& json,
                                   const LlamaVariant& variant,
                                   DecoderConfig& config);

// Adds a copy of the first AttentionKind with the config's `sliding_window`,
// for the layers that `layer_types` calls sliding, or else for all.
absl::Status AddSlidingWindow(const Json& json, DecoderConfig& config);

// [nodes, hidden size] to [outputs, hidden size]
at::Tensor LlamaAttention(const Layer& layer, const at::Tensor& x);
// `name` is what precedes ".gate_proj".
at::Tensor LlamaMlp(const Layer& layer, const std::string& name,
                    const at::Tensor& x);
at::Tensor LlamaBlock(const Layer& layer, at::Tensor x);
at::Tensor LlamaFinalNorm(const Layer& model, const at::Tensor& x);
at::Tensor ZeroCentredFinalNorm(const Layer& model, const at::Tensor& x);

}  // namespace temper::model
