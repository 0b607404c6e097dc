"""llama.cpp's own benchmark of batched generation, at 16 bits, for engine.py."""

import json
import os
import subprocess
from pathlib import Path

import gguf
import torch
from safetensors.torch import load_file


def write_gguf(model: Path, path: Path, compute: str) -> None:
    """With no tokenizer, and RoPE's channels unpermuted: its benchmark reads random tokens."""
    config = json.loads((model / "config.json").read_text())
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in load_file(model / "model.safetensors").items():
        own = names.get_name(name, try_suffixes=[".weight"])
        if tensor.dim() == 1:
            writer.add_tensor(own, tensor.float().numpy())
        elif compute == "f16":
            writer.add_tensor(own, tensor.half().numpy())
        else:
            cells = tensor.bfloat16().view(torch.uint8).numpy()
            writer.add_tensor(own, cells, raw_dtype=gguf.GGMLQuantizationType.BF16)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def seconds_for(path: Path, rows: int, prompt_tokens: int, tokens: int, threads: int) -> float:
    sizes = {"-npl": rows, "-npp": prompt_tokens, "-ntg": tokens, "-t": threads, "-tb": threads}
    sizes["-c"] = rows * (prompt_tokens + tokens)
    command = [os.environ["TEMPER_LLAMA_BENCH"], "-m", str(path), "--output-format", "jsonl"]
    command += [str(word) for pair in sizes.items() for word in pair]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    (line,) = (line for line in done.stdout.splitlines() if line.startswith("{"))
    return float(json.loads(line)["t"])
