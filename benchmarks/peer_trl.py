"""TRL's SFTTrainer with its defaults, for engine.py. It orders the rows its own way."""

import json
import resource
import sys
import time
from pathlib import Path
from typing import Any

import datasets
import peft
import torch
import transformers as hf
import trl


class Clock(hf.TrainerCallback):
    def __init__(self) -> None:
        self.ends = [time.time()]

    def on_step_end(self, *_: Any, **__: Any) -> None:
        self.ends.append(time.time())


def main() -> None:
    order = json.load(sys.stdin)
    torch.set_num_threads(order["threads"])
    recipe = order["recipe"]
    rows = [
        {
            "prompt": [
                {"role": "system", "content": row["system"]},
                {"role": "user", "content": row["prompt"]},
            ],
            "completion": [{"role": "assistant", "content": row["completion"]}],
        }
        for row in map(json.loads, Path(order["train"]).read_text().splitlines())
    ]
    # All but what makes it the same work: its default would cut rows at 1,024 tokens.
    settings = trl.SFTConfig(
        order["out"],
        max_steps=recipe["steps"],
        per_device_train_batch_size=recipe["batch_size"],
        learning_rate=recipe["lr"],
        max_length=None,
        use_cpu=order["device"] == "cpu",
        save_strategy="no",
    )
    adapters = None
    if "lora" in recipe:
        adapters = peft.LoraConfig(r=recipe["lora"]["rank"], target_modules="all-linear")
    clock = Clock()
    data = datasets.Dataset.from_list(rows)
    trl.SFTTrainer(
        order["model"], settings, train_dataset=data, peft_config=adapters, callbacks=[clock]
    ).train()
    resident = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak = torch.cuda.max_memory_reserved() if order["device"] == "cuda" else resident
    print("\n" + json.dumps({"ends": clock.ends, "peak": peak}))


if __name__ == "__main__":
    main()
