"""Calls Temper's programs, and loads what they write."""

import json
import os
import subprocess
from pathlib import Path

import torch
import transformers as hf

ROOT = Path(__file__).parents[2]
BIN = Path(os.environ["TEMPER_BIN"])
ENVIRONMENT = os.environ | {"TEMPER_CACHE": str(BIN.parent / "test-cache")}


def call(command, request=None):
    done = subprocess.run(command, input=request, capture_output=True, text=True, env=ENVIRONMENT)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def probe(name, **request):
    return call([BIN / "temper-probe"], json.dumps({"probe": name} | request))


def run(folder, recipe, campaign):
    """Does `temper run`, and returns its result. Its files go to folder / "out"."""
    (folder / "recipe.json").write_text(json.dumps(recipe))
    (folder / "campaign.json").write_text(json.dumps(campaign))
    flags = ["--campaign", folder / "campaign.json", "--out", folder / "out", "--merge", "--json"]
    return call([BIN / "temper", "run", folder / "recipe.json", *flags])


def load_model(folder):
    model, info = hf.AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32, output_loading_info=True
    )
    assert not any(info.values()), info
    return model


def chat_ids(tokenizer, question, answer=None):
    """The prompt for a reply or, given `answer`, the chat up to the end of that reply."""
    messages = [{"role": "user", "content": question}]
    if answer is not None:
        messages.append({"role": "assistant", "content": answer})
    ids = tokenizer.apply_chat_template(
        messages, add_generation_prompt=answer is None, enable_thinking=False, return_dict=False
    )
    while answer is not None and ids[-1] != tokenizer.eos_token_id:
        ids.pop()
    return ids
