"""The transcripts of replay and the KL anchor, as token ids."""

import json
import random
from pathlib import Path

import torch
import transformers as hf
from programs import chat_ids

SEED, SAMPLING_STREAM = 1, 4


def from_line(line, tokenizer):
    row = json.loads(line)
    if "text" in row:
        return tokenizer(row["text"]).input_ids
    if "prompt" in row:
        return chat_ids(tokenizer, row["prompt"], row["completion"])
    ids = tokenizer.apply_chat_template(row["messages"], enable_thinking=False, return_dict=False)
    return ids[: len(ids) - ids[::-1].index(tokenizer.eos_token_id)]


@torch.no_grad()
def reply(index, prompt, max_tokens, model, tokenizer):
    """Samples without a cache, from what Transformers' own top-p filter leaves."""
    generator = random.Random(SEED << 64 | SAMPLING_STREAM << 32 | index)
    special = {i for i, token in tokenizer.added_tokens_decoder.items() if token.special}
    ids = chat_ids(tokenizer, prompt)
    for _ in range(max_tokens):
        logits = model(torch.tensor([ids])).logits[:, -1].double() / 0.7
        chances, tokens = hf.TopPLogitsWarper(0.9)(None, logits)[0].softmax(0).sort(descending=True)
        ids += generator.choices(tokens.tolist(), chances.tolist())
        if ids[-1] in special:
            break
    return ids


def transcripts(anchor, model, tokenizer):
    if "file" in anchor:
        return [
            from_line(line, tokenizer) for line in Path(anchor["file"]).read_text().splitlines()
        ]
    return [
        reply(index, prompt, anchor["max_tokens"], model, tokenizer)
        for index, prompt in enumerate(anchor["prompts"])
    ]
