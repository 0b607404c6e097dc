import json
import shutil

import pytest
import torch
import transformers as hf
from conftest import CONFIGS
from programs import chat_ids, load_model, probe
from safetensors.torch import load_file


def largest_difference(folder, sequences, scratch):
    """Ours come from one prefix tree, and Transformers' from one sequence at a time."""
    probe("logits", model=str(folder), sequences=sequences, out=str(scratch / "logits"))
    model = load_model(folder)
    with torch.no_grad():
        expected = torch.cat([model(torch.tensor([ids])).logits[0] for ids in sequences])
    difference = (load_file(scratch / "logits")["logits"] - expected).abs().max().item()
    print(f"largest difference {difference:.1e}")
    return difference


def branching_sequences():
    ids = torch.randint(400, (300,), generator=torch.Generator().manual_seed(1)).tolist()
    return [ids[:200], ids[:30] + ids[250:], ids[:5], ids[210:220]]


@pytest.mark.parametrize("name", CONFIGS)
def test_random_models(model_folder, name, tmp_path):
    assert largest_difference(model_folder(name), branching_sequences(), tmp_path) < 1e-4


def test_rope_scaling_as_older_configs_write_it(model_folder, tmp_path):
    folder = shutil.copytree(model_folder("qwen2-yarn"), tmp_path / "older")
    config = json.loads((folder / "config.json").read_text())
    rope = config["rope_scaling"] = config.pop("rope_parameters")
    config["rope_theta"], rope["type"] = rope.pop("rope_theta"), rope.pop("rope_type")
    (folder / "config.json").write_text(json.dumps(config))
    assert largest_difference(folder, branching_sequences(), tmp_path) < 1e-4


def test_smollm2(model_folder, tmp_path):
    folder = model_folder("smollm2")
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    chats = [("What is the capital of France?", "Paris."), ("What is 猫 in French? 🎉", "Chat")]
    sequences = [chat_ids(tokenizer, *chat) for chat in chats]
    assert largest_difference(folder, sequences, tmp_path) < 1e-3
