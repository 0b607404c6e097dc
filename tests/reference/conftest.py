"""Model folders that Transformers wrote, and one from the hub."""

import pytest
import torch
import transformers as hf
from families import family_configs
from programs import probe
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors
from tokenizers.trainers import BpeTrainer
from transformers.models.qwen2.tokenization_qwen2 import PRETOKENIZE_REGEX

# Each uses the Jinja of its family's real templates: whitespace control, a namespace, slices,
# Python's string methods, and a switch for thinking.
HEADER_TEMPLATE = """{{- bos_token }}
{%- for message in messages %}
    {%- if message.role not in ['system', 'user', 'assistant'] %}
        {{- raise_exception('unknown role') }}
    {%- endif %}
    {{- '<|start|>' + message['role'] | upper + '\\n\\n' + message['content'] | trim + '<|end|>' }}
{%- endfor %}
{%- if add_generation_prompt %}
    {{- '<|start|>ASSISTANT\\n\\n' }}
{%- endif %}
"""
THINKING_TEMPLATE = """{% set ns = namespace(last=-1) %}
{% for message in messages[::-1] %}
  {% if message.role == 'user' %}{% set ns.last = messages | length - loop.index %}{% break %}
  {% endif %}
{% endfor %}
{% if messages[0].role != 'system' and not tools %}
<|start|>system
Be helpful.<|end|>
{% endif %}
{% for message in messages %}
<|start|>{{ message.role }}
{% if message.role.startswith('assist') and loop.index0 > ns.last %}
<think></think>
{% endif %}
{% generation %}{{ message.content.split('</think>')[-1].lstrip('\\n') }}{% endgeneration %}<|end|>
{% endfor %}
{% if add_generation_prompt %}
<|start|>assistant
{% if enable_thinking is defined and enable_thinking is false %}
<think></think>
{% endif %}
{% endif %}
"""

PUBLISHED = {"smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct", "pythia": "EleutherAI/pythia-70m"}
SHAPE = {
    "vocab_size": 400,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 512,
}
SCALED = {"rope_theta": 5e4, "factor": 4.0, "original_max_position_embeddings": 128}
LLAMA3 = {"rope_type": "llama3", "low_freq_factor": 1.0, "high_freq_factor": 4.0}
CONFIGS = {
    "llama": hf.LlamaConfig(**SHAPE),
    "llama-tied-llama3": hf.LlamaConfig(
        **SHAPE, tie_word_embeddings=True, rope_parameters=SCALED | LLAMA3
    ),
    "llama-biased-linear": hf.LlamaConfig(
        **SHAPE,
        attention_bias=True,
        mlp_bias=True,
        rope_parameters={"rope_type": "linear", "factor": 2.0, "rope_theta": 1e4},
    ),
    "qwen2": hf.Qwen2Config(**SHAPE, tie_word_embeddings=True),
    "qwen2-yarn": hf.Qwen2Config(**SHAPE, rope_parameters=SCALED | {"rope_type": "yarn"}),
    "qwen3": hf.Qwen3Config(**SHAPE, head_dim=24),
} | family_configs(SHAPE)


def make_tokenizer(start_token):
    tokenizer = Tokenizer(models.BPE())
    tokenizer.normalizer = normalizers.NFC()
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(PRETOKENIZE_REGEX), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    tokenizer.decoder = decoders.ByteLevel()
    trainer = BpeTrainer(
        vocab_size=380,
        special_tokens=["<|endoftext|>", "<|start|>", "<|end|>", "<s>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    text = "In the Lantern game, the colour that goes with the animal is the answer. Choose A or B"
    tokenizer.train_from_iterator([text, "system user assistant café 日本語"], trainer)
    if start_token:
        tokenizer.post_processor = processors.TemplateProcessing("<s> $A", None, [("<s>", 3)])
    return hf.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer,
        bos_token="<s>" if start_token else None,
        eos_token="<|end|>",
        chat_template=HEADER_TEMPLATE if start_token else THINKING_TEMPLATE,
    )


@pytest.fixture(scope="session")
def model_folder(tmp_path_factory):
    """Gives the folder of a name in PUBLISHED or CONFIGS."""
    root = tmp_path_factory.mktemp("models")

    def get(name):
        if name in PUBLISHED:
            return probe("fetch", model=PUBLISHED[name])
        folder = root / name
        if not folder.exists():
            torch.manual_seed(0)
            kind = hf.AutoModelForImageTextToText if "vision" in name else hf.AutoModelForCausalLM
            model = kind.from_config(CONFIGS[name])
            # Biases start at 0 and norms at 1, where a mistake would not show.
            for key, weight in model.named_parameters():
                weight.data += 0.1 * torch.randn_like(weight)
                # At its initial rates, a recurrent state is gone within a token.
                if key.endswith("A_log"):
                    weight.data -= 5
            stored = {"qwen2-yarn": torch.bfloat16, "llama-biased-linear": torch.float16}
            model.to(stored.get(name, torch.float32)).save_pretrained(
                folder, max_shard_size="100KB"
            )
            make_tokenizer(name.startswith("llama")).save_pretrained(folder)
        return str(folder)

    return get
