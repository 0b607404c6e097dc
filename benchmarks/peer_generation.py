"""Greedy replies in Transformers, for engine.py."""

import json
import sys
import time
from typing import Any

import torch
import transformers as hf

ROWS_AT_ONCE = 32


def reply(model: Any, prompts: list[list[int]], tokens: int, **options: Any) -> list[list[int]]:
    """Prompts of like length are batched together, and padded on the left."""
    end = model.generation_config.eos_token_id
    order = sorted(range(len(prompts)), key=lambda i: len(prompts[i]))
    replies: list[list[int]] = [[] for _ in prompts]
    for first in range(0, len(order), ROWS_AT_ONCE):
        batch = order[first : first + ROWS_AT_ONCE]
        width = len(prompts[batch[-1]])
        ids = torch.tensor([[-1] * (width - len(prompts[i])) + prompts[i] for i in batch])
        ids = ids.to(model.device)
        made = model.generate(
            ids.clamp(min=0),
            attention_mask=ids >= 0,
            max_new_tokens=tokens,
            do_sample=False,
            **options,
        )
        for i, row in zip(batch, made[:, width:].tolist(), strict=True):
            replies[i] = row[: row.index(end) + 1] if end in row else row
    return replies


def main() -> None:
    order = json.load(sys.stdin)
    torch.set_num_threads(order["threads"])
    kind = torch.bfloat16 if order["compute"] == "bf16" else torch.float32
    model = hf.AutoModelForCausalLM.from_pretrained(order["model"], dtype=kind)
    model.generation_config.eos_token_id = None  # Every reply has the same length.
    options = {}
    if order["compile"]:
        options = {"cache_implementation": "static", "disable_compile": True}
        model.forward = torch.compile(model.forward)
    seconds = []
    for _ in range(order["repeats"]):
        start = time.time()
        replies = reply(model, order["prompts"], order["tokens"], **options)
        seconds.append(time.time() - start)
    print(json.dumps({"seconds": seconds, "replies": replies}))


if __name__ == "__main__":
    main()
