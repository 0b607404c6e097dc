"""LoRA with a faster B (LoRA+, arXiv 2402.12354). docs/recipes.md has the contract."""

import argparse
import json
import os
import random
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, AutoTokenizer

NO_LOSS = -100
Example = tuple[list[int], int]  # Tokens, and where the answer starts.


def encode(tokenizer: Any, row: dict[str, str]) -> Example:
    chat = [{"role": "user", "content": row["prompt"]}]
    prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_dict=False)
    chat.append({"role": "assistant", "content": row["answer"]})
    return tokenizer.apply_chat_template(chat, return_dict=False), len(prompt)


def collate(examples: list[Example], device: str) -> dict[str, torch.Tensor]:
    """Pads on the right, where a causal model needs no mask."""
    width = max(len(tokens) for tokens, _ in examples)
    ids = torch.zeros(len(examples), width, dtype=torch.long)
    labels = torch.full_like(ids, NO_LOSS)
    for i, (tokens, start) in enumerate(examples):
        ids[i, : len(tokens)] = torch.tensor(tokens)
        labels[i, start : len(tokens)] = ids[i, start : len(tokens)]
    return {"input_ids": ids.to(device), "labels": labels.to(device)}


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--b-factor", type=float, default=1)
    b_factor = parser.parse_args().b_factor
    recipe = json.loads(Path(os.environ["TEMPER_RECIPE"]).read_text())
    device = "cuda" if torch.cuda.is_available() else "cpu"

    tokenizer = AutoTokenizer.from_pretrained(os.environ["TEMPER_MODEL"])
    with open(os.environ["TEMPER_ROWS"], encoding="utf-8") as rows:
        examples = [encode(tokenizer, json.loads(line)) for line in rows]
    base = AutoModelForCausalLM.from_pretrained(
        os.environ["TEMPER_MODEL"], dtype=torch.bfloat16 if device == "cuda" else torch.float32
    )
    lora = recipe["lora"]
    config = LoraConfig(r=lora["rank"], lora_alpha=lora["alpha"], target_modules="all-linear")
    model = get_peft_model(base, config).to(device).train()

    optimizer = torch.optim.AdamW(
        [
            {"params": [p for name, p in model.named_parameters() if part in name], "lr": rate}
            for part, rate in (("lora_A", recipe["lr"]), ("lora_B", recipe["lr"] * b_factor))
        ],
        weight_decay=recipe["weight_decay"],
    )
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, recipe["steps"])
    for step in range(1, recipe["steps"] + 1):
        loss = model(**collate(random.choices(examples, k=recipe["batch_size"]), device)).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
        if step % 50 == 0:
            print(f"step {step}  loss {loss.item():.4f}")
    model.save_pretrained(os.environ["TEMPER_OUT"])


if __name__ == "__main__":
    main()
