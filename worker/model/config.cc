#include "worker/model/config.h"

#include "common/json_file.h"
#include "common/status.h"
#include "worker/model/rope.h"

namespace temper {
namespace {

template <typename T>
T Get(const Json& json, const char* key, const T& otherwise) {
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
  v1::DecoderShape& s = c.shape;
  s.set_vocabulary(json["vocab_size"]);
  s.set_width(json["hidden_size"]);
  s.set_mlp_width(json["intermediate_size"]);
  s.set_layers(json["num_hidden_layers"]);
  s.set_heads(json["num_attention_heads"]);
  // Where a key is absent, the default is that of the Transformers class.
  s.set_key_value_heads(Get(json, "num_key_value_heads", s.heads()));
  s.set_head_width(
      Get(json, "head_dim", type == "qwen3" ? 128 : s.width() / s.heads()));
  c.max_tokens =
      Get(json, "max_position_embeddings", type == "llama" ? 2048 : 32768);
  c.norm_epsilon = Get(json, "rms_norm_eps", 1e-6);
  s.set_tied_head(Get(json, "tie_word_embeddings", false));
  s.set_output_bias(type != "qwen2" && Get(json, "attention_bias", false));
  s.set_qkv_bias(type == "qwen2" || s.output_bias());
  s.set_mlp_bias(type == "llama" && Get(json, "mlp_bias", false));
  s.set_query_key_norms(type == "qwen3");
  if (s.key_value_heads() < 1 || s.heads() % s.key_value_heads() != 0) {
    return BadInput("num_key_value_heads must divide num_attention_heads");
  }
  if (s.head_width() < 2 || s.head_width() > 4096 || s.head_width() % 2 != 0) {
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

}  // namespace temper
