import copy
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import temper

BASE = {"lr": 1e-05, "steps": 3}
ROW = {"messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]}
# Each dict, and what it adds to BASE in clean YAML.
SPELLINGS = [
    ({"lora": None, "title": None, "lora.rank": None, "kl.weight": pd.NA}, ""),
    ({"l2_sp": np.float32(1e-4), "batch_size": np.int64(4)}, "l2_sp: 1e-4\nbatch_size: 4"),
    ({"warmup": np.array(0.1), "batch_size": 8.0}, "warmup: 0.1\nbatch_size: 8"),
    ({"modules": ("mlp", "norms"), "layers": range(2)}, "modules: [mlp, norms]\nlayers: 0-1"),
    ({"modules": {"q_proj", "mlp"}, "layers": np.array([1])}, "modules: q_proj, mlp\nlayers: 1"),
    ({"lora.rank": 8, "lora.alpha": np.float64(4)}, "lora: {rank: 8, alpha: 4}"),
    ({"lora.rank": 2, "lora": {"rank": 8, "dropout": 0.1}}, "lora: {rank: 2, dropout: 0.1}"),
    ({"lora": None, "lora.rank": 4, "modules": np.str_("mlp")}, "lora: {rank: 4}\nmodules: mlp"),
    ({"replay": 0, "replay.share": 0.25, "eval_at": (1, 2)}, "replay: 0.25\neval_at: [1, 2]"),
    (
        {"kl": {"weight": 1, "direction": "forward", "prompts": ["no", "é 🙂: 1"]}},
        "kl: {weight: 1, direction: forward, prompts: ['no', 'é 🙂: 1']}",
    ),
    ({"format": pd.Series({"chat": 3, "plain": 1})}, "format: {chat: 0.75, plain: 0.25}"),
    ({"options.sentences": 4}, "options: {sentences: 4}"),
    ({"optimizer": "muon", "adamw_lr": 1e-3}, "optimizer: muon\nadamw_lr: 1e-3"),
    ({"replay": {"share": 0.5, "file": Path("a.jsonl")}}, "replay: {share: 0.5, file: a.jsonl}"),
    ({"kl.weight": 2, "kl.file": "a.jsonl"}, "kl: {weight: 2, file: a.jsonl}"),
]


def test_dicts_as_people_have_them_are_the_recipes_of_clean_yaml(fleet, client):
    fleet.write("a.jsonl", ROW)
    for keys, clean in SPELLINGS:
        recipe = BASE | keys
        before = repr(recipe)
        pr = client.submit(recipe)
        assert not pr.duplicate and repr(recipe) == before
        Path("recipe.yaml").write_text(f"lr: 0.00001\nsteps: 3\n{clean}\n")
        theirs = fleet.temper("submit", "recipe.yaml")
        assert (theirs["duplicate"], theirs["hash"]) == (True, pr.hash), keys
        assert pr.recipe == theirs["recipe"]
        for again in (pr.recipe, "recipe.yaml"):
            twin = client.submit(again)
            assert (twin.duplicate, twin.pr) == (True, pr.pr)


def test_arguments_and_overrides_are_the_clis_flags(fleet, client):
    parent = client.submit(BASE)
    title = 'Hot: "very" 🙂'
    overrides = {"lr": np.float32(0.3), "lora.rank": 4, "title": title, "warmup": None}
    file = fleet.write("r.json", BASE | {"warmup": 0.5})
    pr = client.submit(file, overrides, parent=parent, runs=3, priority=5, author="ada")
    assert (pr.parent, pr.priority, pr.author, pr.title) == (parent.pr, 5, "ada", title)
    assert pr.hash == client.submit(BASE | overrides).hash
    fleet.puppet()
    assert client.wait(pr).row.runs == 3


def test_files_are_found_beside_the_recipe_and_overrides_in_the_working_folder(fleet, client):
    Path("far").mkdir()
    fleet.write("far/a.jsonl", ROW)
    fleet.write("a.jsonl", {"text": "Another file."})
    recipe = BASE | {"replay": {"share": 0.5, "file": "a.jsonl"}}
    file = fleet.write("far/r.json", recipe)
    beside = fleet.temper("submit", file)["hash"]
    here = fleet.temper("submit", file, "--set", "replay.file=a.jsonl")["hash"]
    assert beside != here
    assert client.submit(file).hash == client.submit(recipe, folder="far").hash == beside
    assert client.submit(recipe, {"replay.file": fleet.folder / "far/a.jsonl"}).hash == beside
    assert client.submit(file, {"replay.file": "a.jsonl"}).hash == here


def test_a_trainer_travels_with_the_files_that_the_cli_sends(fleet):
    fleet.start()
    fleet.open(trainers={"runtime": "/usr"})
    client = temper.connect()
    sent = ["src/deep/b.py", "src/lib.py", "train.py"]
    for name in [*sent, "src/.secret", "src/__pycache__/lib.pyc", "out/unlisted.txt"]:
        Path("code", name).parent.mkdir(parents=True, exist_ok=True)
        Path("code", name).write_text(f"# {name}")
    recipe = BASE | {"trainer": {"command": ["python", "train.py", "out", 4], "files": "./src/"}}
    pr = client.submit(recipe, folder="code")
    assert pr.recipe["trainer"]["files"] == sent
    theirs = fleet.temper("submit", fleet.write("code/r.json", recipe))
    assert (theirs["hash"], theirs["recipe"]) == (pr.hash, pr.recipe)
    assert client.submit("code/r.json").hash == pr.hash

    absolute = copy.deepcopy(recipe)
    absolute["trainer"]["command"][1] = fleet.folder / "code/train.py"
    assert client.submit(absolute, folder="code").hash == pr.hash
    with pytest.raises(temper.InvalidArgument, match="pass the trainer's folder as `folder=`"):
        client.submit(absolute, folder="code/src")
    with pytest.raises(temper.InvalidArgument, match="'train.py' did not come with this"):
        client.submit(recipe | {"trainer.files": None})
    Path("code/src/big").write_bytes(bytes(8 << 20))
    with pytest.raises(temper.InvalidArgument, match="at most 200 files, of 8 MiB in all"):
        client.submit(recipe, folder="code")


def test_a_wrong_recipe_gives_the_clis_error(fleet, client):
    for keys in ({"stpes": 1}, {"lr": float("nan")}, {"lora": {"rank": 0}}, {"steps": 1.5}):
        Path("recipe").write_text(json.dumps(BASE | keys))
        with pytest.raises(temper.InvalidArgument) as raised:
            client.submit(BASE | keys)
        assert f"temper: {raised.value}\n" == fleet.refusal("submit", "recipe")
    Path("broken.yaml").write_text("lr: 1\ntitle: a: b\n")
    for file, kind in [("broken.yaml", temper.InvalidArgument), ("none.yaml", temper.NotFound)]:
        with pytest.raises(kind) as raised:
            client.submit(file)
        assert f"temper: {raised.value}\n" == fleet.refusal("submit", file)
    for keys, kind, text in [
        ({"lr": object()}, temper.InvalidArgument, "lr: found a object"),
        ({"kl": 1, "kl.file": "a"}, temper.InvalidArgument, "kl is one value"),
        ({"kl.weight": 1, "kl.file": "a"}, temper.NotFound, "kl.file: cannot open a"),
    ]:
        with pytest.raises(kind, match=text):
            client.submit(BASE | keys)
    assert client.prs().empty
