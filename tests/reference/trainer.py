"""A recipe as a plain PyTorch and PEFT loop over padded batches."""

import json
import math
import random

import peft
import torch
import transformers as hf
from programs import chat_ids, load_model

GROUPS = {
    "attention": ["q_proj", "k_proj", "v_proj", "o_proj"],
    "mlp": ["gate_proj", "up_proj", "down_proj"],
    "norms": ["norm"],
    "embeddings": ["embed_tokens"],
    "head": ["lm_head"],
}
BATCH_STREAM, ADAPTER_STREAM, DROPOUT_STREAMS = 0, 1, 1 << 16


class PositionDropout(torch.nn.Module):
    """Temper's masks: one for each step, adapter and position, shared by the rows."""

    def __init__(self, trainer, adapter, share):
        super().__init__()
        self.draw = lambda: trainer.generator(DROPOUT_STREAMS + adapter, trainer.step)
        self.share = share

    def forward(self, x):
        generator = self.draw()
        kept = [generator.random() >= self.share for _ in range(x.shape[1] * x.shape[2])]
        return x * torch.tensor(kept).view(x.shape[1:]) / (1 - self.share)


class Trainer:
    def __init__(self, base, run, recipe):
        """Takes the rows and the training seed from the folder of a finished `run`."""
        self.recipe = recipe
        self.seed = int(json.loads((run / "job.json").read_text())["seeds"]["training"])
        self.rows = [json.loads(line) for line in (run / "rows.jsonl").read_text().splitlines()]
        self.tokenizer = hf.AutoTokenizer.from_pretrained(base)
        self.model = load_model(base)
        self.step = 0
        parts = [p for name in recipe.get("modules", GROUPS) for p in GROUPS.get(name, [name])]
        if "lora" in recipe:
            self.add_adapters([part for part in parts if part.endswith("_proj")])
        else:
            self.choose_weights(parts)
        self.trained = [weight for weight in self.model.parameters() if weight.requires_grad]

    def generator(self, stream, index):
        return random.Random(self.seed << 64 | stream << 32 | index)

    def choose_weights(self, parts):
        self.model.requires_grad_(False)
        for name, weight in self.model.named_parameters(remove_duplicate=False):
            layer = int(name.split(".")[2]) if ".layers." in name else None
            in_depth = layer is None or layer in self.recipe.get("layers", [layer])
            if in_depth and any(part in name for part in parts):
                weight.requires_grad_(True)

    def add_adapters(self, projections):
        lora = self.recipe["lora"]
        config = peft.LoraConfig(
            r=lora["rank"],
            lora_alpha=lora.get("alpha", 2 * lora["rank"]),
            target_modules=projections,
            layers_to_transform=self.recipe.get("layers"),
        )
        self.model = peft.get_peft_model(self.model, config)
        self.adapted = [module for module in self.model.modules() if hasattr(module, "lora_A")]
        for index, module in enumerate(self.adapted):
            a = module.lora_A["default"].weight
            generator = self.generator(ADAPTER_STREAM, index)
            draws = [(2 * generator.random() - 1) / a.shape[1] ** 0.5 for _ in range(a.numel())]
            a.data = torch.tensor(draws).view(a.shape)
            if "dropout" in lora:
                module.lora_dropout["default"] = PositionDropout(self, index, lora["dropout"])

    def encode(self, row):
        """The row's ids, and how many of them the loss leaves out."""
        prompt, answer = row["prompt"], row["answer"]
        if row["format"] == "chat":
            return chat_ids(self.tokenizer, prompt, answer), len(chat_ids(self.tokenizer, prompt))
        return self.tokenizer(f"{prompt} {answer}").input_ids, len(self.tokenizer(prompt).input_ids)

    def draw_row(self, generator):
        shares = self.recipe.get("format", {"chat": 1})
        name = next(iter(shares))
        if len(shares) > 1:
            name = generator.choices(*zip(*sorted(shares.items()), strict=True))[0]
        return self.encode(generator.choice([row for row in self.rows if row["format"] == name]))

    def loss(self):
        generator = self.generator(BATCH_STREAM, self.step)
        rows = [self.draw_row(generator) for _ in range(self.recipe.get("batch_size", 16))]
        width = max(len(ids) for ids, _ in rows)
        inputs = [ids + [0] * (width - len(ids)) for ids, _ in rows]
        labels = [[-100] * n + ids[n:] + [-100] * (width - len(ids)) for ids, n in rows]
        return self.model(torch.tensor(inputs), labels=torch.tensor(labels)).loss

    def train(self):
        recipe = self.recipe
        optimizer = torch.optim.AdamW(
            self.trained, recipe["lr"], weight_decay=recipe.get("weight_decay", 0)
        )
        kind = recipe.get("schedule", "cosine").replace("constant", "constant_with_warmup")
        warmup = math.ceil(recipe.get("warmup", 0) * recipe["steps"])
        schedule = hf.get_scheduler(kind, optimizer, warmup, recipe["steps"])
        starts = [weight.detach().clone() for weight in self.trained]
        losses = []
        for step in range(recipe["steps"]):
            self.step = step
            loss = self.loss()
            loss.backward()
            for weight, start in zip(self.trained, starts, strict=True):
                weight.grad += recipe.get("l2_sp", 0) * (weight.detach() - start)
            torch.nn.utils.clip_grad_norm_(self.trained, recipe.get("clip", 1) or math.inf)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
            losses.append(loss.item())
        return losses
