#include "worker/model/config.h"

#include "common/json_file.h"
#include "common/status.h"
#include "worker/model/rope.h"

namespace temper {
namespace {

template <typename T>
T Get(const Json& json, const char* key, T otherwise) {
  const Json& value = Member(json, key);
  return value.is_null() ? otherwise : value.get<T>();
}

absl::Status RefuseFeatures(const Json& json) {
  const auto refuse = [&](const char* key, std::string_view hint = "") {
    return BadInput(key, ": ", DumpJson(Member(json, key)).substr(0, 80),
                    " is not supported", hint);
  };
  const std::string type = Get<std::string>(json, "model_type", "");
  if (type != "llama" && type != "qwen2" && type != "qwen3") {
    return refuse("model_type", "; expected llama, qwen2 or qwen3");
  }
  for (const Json& name : Member(json, "architectures")) {
    if (!name.get<std::string>().ends_with("ForCausalLM")) {
      return refuse("architectures", "; expected a causal language model");
    }
  }
  if (!Member(json, "quantization_config").is_null()) {
    return refuse("quantization_config", "; use the unquantized model");
  }
  if (!Member(json, "auto_map").is_null()) {
    return refuse("auto_map", "; a model's own code is never run");
  }
  if (Get<std::string>(json, "hidden_act", "silu") != "silu") {
    return refuse("hidden_act", "; expected silu");
  }
  if (Get(json, "attention_dropout", 0.0) != 0) {
    return refuse("attention_dropout");
  }
  if (Get(json, "partial_rotary_factor", 1.0) != 1) {
    return refuse("partial_rotary_factor");
  }
  for (const char* key : {"use_sliding_window", "rope_interleaved"}) {
    if (Get(json, key, false)) return refuse(key);
  }
  for (const Json& kind : Member(json, "layer_types")) {
    if (kind != "full_attention") return refuse("layer_types");
  }
  return absl::OkStatus();
}

absl::StatusOr<DecoderConfig> ParseConfig(const Json& json) {
  RETURN_IF_ERROR(RefuseFeatures(json));
  for (const char* key : {"vocab_size", "hidden_size", "intermediate_size",
                          "num_hidden_layers", "num_attention_heads"}) {
    const auto size = Get<int64_t>(json, key, 0);
    if (size < 1 || size > (1 << 22)) {
      return BadInput(key, " is missing or out of range");
    }
  }
  const std::string type = json["model_type"];
  DecoderConfig c;
  c.vocabulary = json["vocab_size"];
  c.width = json["hidden_size"];
  c.mlp_width = json["intermediate_size"];
  c.layers = json["num_hidden_layers"];
  c.heads = json["num_attention_heads"];
  // Where a key is absent, the default is that of the Transformers class.
  c.key_value_heads = Get(json, "num_key_value_heads", c.heads);
  c.head_width =
      Get(json, "head_dim", type == "qwen3" ? 128 : c.width / c.heads);
  c.max_tokens =
      Get(json, "max_position_embeddings", type == "llama" ? 2048 : 32768);
  c.norm_epsilon = Get(json, "rms_norm_eps", 1e-6);
  c.tied_head = Get(json, "tie_word_embeddings", false);
  c.output_bias = type != "qwen2" && Get(json, "attention_bias", false);
  c.qkv_bias = type == "qwen2" || c.output_bias;
  c.mlp_bias = type == "llama" && Get(json, "mlp_bias", false);
  c.query_key_norms = type == "qwen3";
  if (c.key_value_heads < 1 || c.heads % c.key_value_heads != 0) {
    return BadInput("num_key_value_heads must divide num_attention_heads");
  }
  if (c.head_width < 2 || c.head_width > 4096 || c.head_width % 2 != 0) {
    return BadInput("head_dim must be even, from 2 to 4096");
  }
  RETURN_IF_ERROR(ReadRope(json, c));
  return c;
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

std::vector<WeightInfo> ListWeights(const DecoderConfig& c) {
  std::vector<WeightInfo> all = {
      {std::string(kEmbeddingName), {c.vocabulary, c.width}, "embeddings"}};
  for (int layer = 0; layer < c.layers; ++layer) {
    const std::string block = absl::StrCat("model.layers.", layer, ".");
    const auto norm = [&](const char* name, int64_t size) {
      all.push_back({block + name + ".weight", {size}, "norms", layer});
    };
    const auto projection = [&](const char* part, const char* module,
                                int64_t out, int64_t in, bool bias) {
      const std::string stem = absl::StrCat(block, part, ".", module);
      all.push_back({stem + ".weight", {out, in}, module, layer});
      if (bias) all.push_back({stem + ".bias", {out}, module, layer});
    };
    const int64_t queries = c.heads * c.head_width;
    const int64_t keys = c.key_value_heads * c.head_width;
    norm("input_layernorm", c.width);
    projection("self_attn", "q_proj", queries, c.width, c.qkv_bias);
    projection("self_attn", "k_proj", keys, c.width, c.qkv_bias);
    projection("self_attn", "v_proj", keys, c.width, c.qkv_bias);
    if (c.query_key_norms) {
      norm("self_attn.q_norm", c.head_width);
      norm("self_attn.k_norm", c.head_width);
    }
    projection("self_attn", "o_proj", c.width, queries, c.output_bias);
    norm("post_attention_layernorm", c.width);
    projection("mlp", "gate_proj", c.mlp_width, c.width, c.mlp_bias);
    projection("mlp", "up_proj", c.mlp_width, c.width, c.mlp_bias);
    projection("mlp", "down_proj", c.width, c.mlp_width, c.mlp_bias);
  }
  all.push_back({"model.norm.weight", {c.width}, "norms"});
  if (!c.tied_head) {
    all.push_back({std::string(kHeadName), {c.vocabulary, c.width}, "head"});
  }
  return all;
}

}  // namespace temper
