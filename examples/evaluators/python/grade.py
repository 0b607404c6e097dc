"""Credits a reply that has the answer, and asks whether it was brief."""

import json
import os
from pathlib import Path

lines = Path(os.environ["TEMPER_QUESTIONS"]).read_bytes().splitlines()
items = [json.loads(line) for line in lines]
right = [item["answer"].lower() in item["reply"].lower() for item in items]
brief = [len(item["reply"].split()) <= 8 for item in items]
scores = {"concise": [a and b for a, b in zip(right, brief, strict=True)], "brief": brief}
Path(os.environ["TEMPER_OUT"], "scores.json").write_text(json.dumps(scores))
