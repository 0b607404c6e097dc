"""Small configs of the families other than Llama's. Every window is shorter than any row."""

import transformers as hf

# A padding token's embedding would get no gradient.
TOKENS = {"pad_token_id": None, "bos_token_id": 3, "eos_token_id": 2}
VISION = {"hidden_size": 16, "intermediate_size": 16}


def family_configs(shape):
    shape = shape | TOKENS
    deep = shape | {"num_hidden_layers": 3}
    neox = {key: value for key, value in shape.items() if key != "num_key_value_heads"}
    gemma = deep | {
        "head_dim": 24,
        "query_pre_attn_scalar": 40,
        "sliding_window": 7,
        "layer_types": ["sliding_attention", "full_attention", "sliding_attention"],
        "rope_parameters": {
            "full_attention": {"rope_type": "linear", "factor": 8.0, "rope_theta": 1e6},
            "sliding_attention": {"rope_type": "default", "rope_theta": 1e3},
        },
    }
    long_rope = {
        "rope_type": "longrope",
        "partial_rotary_factor": 0.75,
        "short_factor": [1.0, 1.1, 1.5, 2.0, 2.5, 3.0],
        "long_factor": [9.0] * 6,
    }
    experts = {"num_experts": 6, "num_experts_per_tok": 2, "moe_intermediate_size": 24}
    qwen35 = deep | {
        "head_dim": 32,
        "layer_types": ["linear_attention", "full_attention", "linear_attention"],
        "linear_key_head_dim": 8,
        "linear_value_head_dim": 12,
        "linear_num_key_heads": 2,
        "linear_num_value_heads": 4,
        "rope_parameters": {"rope_theta": 1e5, "mrope_section": [2, 1, 1], "rope_type": "default"},
    }
    siglip = VISION | {"num_hidden_layers": 1, "num_attention_heads": 2, "image_size": 32}
    return {
        "gpt_neox": hf.GPTNeoXConfig(**neox),
        "gpt_neox-serial": hf.GPTNeoXConfig(
            **neox, use_parallel_residual=False, hidden_act="gelu_fast", rotary_pct=0.5
        ),
        "mistral": hf.MistralConfig(**shape, sliding_window=7),
        "gemma3": hf.Gemma3TextConfig(**gemma),
        "gemma3-vision": hf.Gemma3Config(
            text_config=gemma, vision_config=siglip, mm_tokens_per_image=4
        ),
        "phi3": hf.Phi3Config(
            **shape | {"max_position_embeddings": 4096},
            original_max_position_embeddings=512,
            rope_parameters=long_rope,
            sliding_window=7,
        ),
        "olmo2": hf.Olmo2Config(**shape),
        "smollm3": hf.SmolLM3Config(**deep, no_rope_layer_interval=2),
        "qwen3_moe": hf.Qwen3MoeConfig(**deep, **experts, mlp_only_layers=[1], norm_topk_prob=True),
        "qwen3_5": hf.Qwen3_5TextConfig(**qwen35),
        "qwen3_5-vision": hf.Qwen3_5Config(
            text_config=qwen35,
            vision_config=VISION | {"depth": 1, "num_heads": 2, "out_hidden_size": 64},
        ),
    }
