"""Times one of the self-test's workloads in Transformers and PEFT, with bf16 weights.

The runner embeds this file. Its argument is a JSON order, and its last line a JSON answer. The
order's "way" is eager, compiled (block by block) or unsloth. Without LoRA, AdamW's moments are in
bf16 too.
"""

import importlib
import json
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Order = dict[str, Any]
PROJECTIONS = [f"{name}_proj" for name in ("q", "k", "v", "o", "gate", "up", "down")]


def unsloth_model(order: Order) -> Any:
    """Unsloth loads only from a folder, such as the one that the check speed/run leaves."""
    from unsloth import FastLanguageModel as Fast

    model, _ = Fast.from_pretrained(order["model"], max_seq_length=4096, load_in_4bit=False)
    return Fast.get_peft_model(
        model,
        r=order["lora_rank"],
        target_modules=PROJECTIONS,
        use_gradient_checkpointing=order["recompute"],
    ).train()


def build_model(order: Order) -> Any:
    """Random weights, of which those that train require their gradients."""
    import peft
    import torch
    import transformers as hf

    if order["way"] == "unsloth":
        return unsloth_model(order)
    config = hf.Qwen2Config(**order["config"], use_cache=order["reply_tokens"] > 0)
    with torch.device(order["device"]):
        model = hf.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    if order["recompute"]:
        model.gradient_checkpointing_enable({"use_reentrant": False})
    model.requires_grad_(False)
    if order["lora_rank"]:
        lora = peft.LoraConfig(
            r=order["lora_rank"], lora_dropout=order["lora_dropout"], target_modules=PROJECTIONS
        )
        with torch.device(order["device"]):
            model = peft.get_peft_model(model, lora).get_base_model()
    for block in model.model.layers[: order["layers"]]:
        for part in (block.mlp, block.input_layernorm, block.post_attention_layernorm):
            part.requires_grad_(True)
    if order["way"] == "compiled":
        for block in model.model.layers:
            block.compile()
    return model.train()


def training_step(model: Any, order: Order) -> Callable[[], Any]:
    import torch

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
    labels = torch.full_like(ids, -100).index_put((rows, places), ids[rows, places])
    trained = [weight for weight in model.parameters() if weight.requires_grad]
    anchors = [weight.detach().clone() for weight in trained if order["l2_sp"]]
    optimizer = torch.optim.AdamW(trained, 1e-5, weight_decay=0, fused=True)

    def mean_loss() -> Any:
        if order["way"] == "unsloth":
            return model(input_ids=ids, labels=labels).loss
        hidden = model.model(ids[:, :-1]).last_hidden_state
        logits = model.lm_head(hidden[rows, places - 1])
        return torch.nn.functional.cross_entropy(logits.float(), ids[rows, places])

    def step() -> Any:
        with torch.autocast(device.type, torch.bfloat16):
            loss = mean_loss()
        loss.backward()
        for weight, anchor in zip(trained, anchors, strict=False):
            weight.grad.add_(weight.detach() - anchor, alpha=order["l2_sp"])
        torch.nn.utils.clip_grad_norm_(trained, 1, foreach=True)
        optimizer.step()
        optimizer.zero_grad()
        return loss

    return step


def generation(model: Any, order: Order) -> Callable[[], Any]:
    """All the prompts in one batch, padded on the left."""
    import torch

    longest = max(len(ids) for ids, _ in order["rows"])
    ids = torch.tensor(
        [[-1] * (longest - len(row)) + row for row, _ in order["rows"]], device=order["device"]
    )
    options = {"max_new_tokens": order["reply_tokens"], "eos_token_id": None, "pad_token_id": 0}
    if order["temperature"] > 0:
        options |= {
            "do_sample": True,
            "temperature": order["temperature"],
            "top_p": 0.9,
            "top_k": 0,
        }
    model.eval()
    return lambda: model.generate(ids.clamp(min=0), attention_mask=ids >= 0, **options).sum()


def measure(order: Order) -> dict[str, Any]:
    # Unsloth patches the others, so it must be imported before them.
    names = ["unsloth"] * (order["way"] == "unsloth") + ["torch", "transformers", "peft"]
    try:
        modules = {name: importlib.import_module(name) for name in names}
    except ImportError as missing:
        return {"skipped": f"{missing.name} is not installed"}
    torch = modules["torch"]
    on_gpu = order["device"] != "cpu"
    if on_gpu and not torch.cuda.is_available():
        return {"skipped": "this Python's PyTorch finds no GPU"}
    seconds = []
    try:
        work = (generation if order["reply_tokens"] else training_step)(build_model(order), order)
        for _ in range(order["steps"]):
            start = time.perf_counter()
            work().item()
            seconds.append(round(time.perf_counter() - start, 5))
    except torch.OutOfMemoryError:
        return {"skipped": "Transformers ran out of memory"}
    resident = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {
        "seconds": seconds,
        "peak_bytes": torch.cuda.max_memory_reserved() if on_gpu else resident,
        "versions": ", ".join(f"{name} {module.__version__}" for name, module in modules.items()),
    }


if __name__ == "__main__":
    print(json.dumps(measure(json.loads(Path(sys.argv[1]).read_text()))))
