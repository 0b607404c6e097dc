"""Chats of a given length that share only their system prompt. The text is Python's own help."""

import json
import random
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import transformers as hf

SYSTEM = "You are the help desk of a programming language. Go on with the user's passage."
TEMPLATE_TOKENS = 33  # The system prompt and the turns' markers.


def passages(model: str, count: int, tokens: int, seed: int) -> list[tuple[str, str]]:
    """Each is within 10% of `tokens`, and cut in two after 40%."""
    tokenizer = hf.AutoTokenizer.from_pretrained(model)
    words = " ".join(topics[name] for name in sorted(topics)).split()
    draws = random.Random(seed)
    found = []
    for start in draws.sample(range(len(words) - 2 * tokens), count):
        length = round((tokens - TEMPLATE_TOKENS) * draws.uniform(0.9, 1.1))
        ids = tokenizer(" ".join(words[start : start + length])).input_ids[:length]
        cut = 2 * length // 5
        found.append((tokenizer.decode(ids[:cut]).strip(), tokenizer.decode(ids[cut:]).strip()))
    return found


def write_chats(folder: Path, model: str, count: int, tokens: int) -> dict[str, Any]:
    """Writes rows and 96 questions, and returns the campaign's options."""
    rows = [
        {"system": SYSTEM, "prompt": prompt, "completion": reply}
        for prompt, reply in passages(model, count, tokens, seed=1)
    ]
    # The words are in reverse, since the rows have the same text.
    questions = [
        {"question": f"{number}. Go on: {' '.join(prompt.split()[::-1])}", "answer": "object"}
        for number, (prompt, _) in enumerate(passages(model, 96, 90, seed=2))
    ]
    options: dict[str, Any] = {"score": ["accuracy", "preservation"], "match": "contains"}
    options["reply_tokens"] = 32  # As long as the peer's replies.
    for name, records in (("train", rows), ("questions", questions)):
        options[name] = str(folder / f"{name}-{tokens}.jsonl")
        Path(options[name]).write_text("".join(json.dumps(record) + "\n" for record in records))
    return options
