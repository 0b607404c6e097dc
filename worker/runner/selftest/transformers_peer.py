"""Times the self-test's workload in Transformers and PEFT, with bf16 weights.

The runner embeds this file. Its argument is a JSON order, and its last line a JSON answer.
Without LoRA, AdamW's moments are in bf16 too, which is cheaper than Temper's fp32.
"""

import json
import resource
import sys
import time
from pathlib import Path
from typing import Any

try:
    import peft
    import torch
    import transformers as hf
except ImportError as missing:
    print(json.dumps({"skipped": f"{missing.name} is not installed"}))
    sys.exit()


def build_model(order: dict[str, Any]) -> Any:
    """Random weights, of which those that train require their gradients."""
    config = hf.Qwen2Config(**order["config"], use_cache=False)
    with torch.device(order["device"]):
        model = hf.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    if order["recompute"]:
        model.gradient_checkpointing_enable({"use_reentrant": False})
    if order["lora_rank"]:
        lora = peft.LoraConfig(r=order["lora_rank"], target_modules="all-linear")
        return peft.get_peft_model(model, lora).get_base_model().train()
    model.requires_grad_(False)
    for block in model.model.layers[: order["layers"]]:
        for part in (block.mlp, block.input_layernorm, block.post_attention_layernorm):
            part.requires_grad_(True)
    return model.train()


def time_steps(order: dict[str, Any]) -> list[float]:
    model = build_model(order)
    device = torch.device(order["device"])
    longest = max(len(ids) for ids, _ in order["rows"])
    # Padding is on the right, so attention needs no mask.
    ids = torch.tensor(
        [row + [0] * (longest - len(row)) for row, _ in order["rows"]], device=device
    )
    cells = [
        (number, place)
        for number, (row, first) in enumerate(order["rows"])
        for place in range(first, len(row))
    ]
    rows, places = torch.tensor(cells, device=device).unbind(1)
    trained = [weight for weight in model.parameters() if weight.requires_grad]
    anchors = [weight.detach().clone() for weight in trained if order["l2_sp"]]
    optimizer = torch.optim.AdamW(trained, 1e-5, weight_decay=0, fused=True)
    seconds = []
    for _ in range(order["steps"]):
        start = time.perf_counter()
        with torch.autocast(device.type, torch.bfloat16):
            hidden = model.model(ids[:, :-1]).last_hidden_state
            logits = model.lm_head(hidden[rows, places - 1])
        loss = torch.nn.functional.cross_entropy(logits.float(), ids[rows, places])
        loss.backward()
        for weight, anchor in zip(trained, anchors, strict=False):
            weight.grad.add_(weight.detach() - anchor, alpha=order["l2_sp"])
        torch.nn.utils.clip_grad_norm_(trained, 1)
        optimizer.step()
        optimizer.zero_grad()
        loss.item()
        seconds.append(time.perf_counter() - start)
    return seconds


def measure(order: dict[str, Any]) -> dict[str, Any]:
    on_gpu = order["device"] != "cpu"
    if on_gpu and not torch.cuda.is_available():
        return {"skipped": "this Python's PyTorch finds no GPU"}
    try:
        seconds = time_steps(order)
    except torch.OutOfMemoryError:
        return {"skipped": "Transformers ran out of memory"}
    resident = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {
        "seconds": [round(each, 5) for each in seconds],
        "peak_bytes": torch.cuda.max_memory_reserved() if on_gpu else resident,
        "versions": f"Transformers {hf.__version__}, PEFT {peft.__version__}",
    }


print(json.dumps(measure(json.loads(Path(sys.argv[1]).read_text()))))
