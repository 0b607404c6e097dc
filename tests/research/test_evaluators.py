"""A campaign's own evaluator, in its sandbox, and the two examples."""

import json
import os
import shutil

import pytest
from fleet import ROOT

RUNTIME = os.environ["TEMPER_EVALUATOR_RUNTIME"]
DATA = ROOT / "examples/questions/practice"
LORA = {"lora": {"rank": 8}, "lr": 1e-2, "steps": 80}
# It tries to pass a secret question on, in each way that it has.
NOSY = """
import json, os, sys
items = [json.loads(line) for line in open(os.environ["TEMPER_QUESTIONS"])]
print("SEEN", items[0]["question"], sorted(os.listdir("/input")), "TEMPER_MODEL" in os.environ)
said = [bool(item["reply"]) for item in items]
scores = {"said": said, "half": 0.5, "undeclared": 7, items[0]["question"]: 1}
json.dump(scores, open(os.environ["TEMPER_OUT"] + "/scores.json", "w"))
"""


def campaign(evaluator, *factors, **options):
    files = {"train": str(DATA / "train.jsonl"), "questions": str(DATA / "questions.csv")}
    return {
        "task": "questions",
        "evaluator": {"runtime": RUNTIME} | evaluator,
        "options": files | {"panel_items": 10, "score": factors} | options,
    }


def run(fleet, keys, *flags, recipe=LORA):
    files = fleet.write("r.json", recipe), "--campaign", fleet.write("c.json", keys)
    return fleet.temper("run", *files, *flags)


@pytest.mark.parametrize(
    ("script", "evaluator", "metric"),
    [
        ("python/grade.py", {"metrics": ["concise", "brief"], "needs_model": False}, "concise"),
        ("lm-eval/harness.py", {"metrics": ["harness_acc"]}, "harness_acc"),
    ],
)
def test_the_examples_agree_with_tempers_own_grader(fleet, script, evaluator, metric):
    shutil.copy(ROOT / "examples/evaluators" / script, fleet.folder / "main.py")
    result = run(fleet, campaign({"command": ["python", "main.py"]} | evaluator, metric))
    assert result["score"] == result["metrics"][metric] > 0.3
    assert result["score"] == pytest.approx(result["metrics"]["accuracy"], abs=0.03)


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("raise KeyError('reply')", "exited with code 1: KeyError: 'reply'"),
        ("pass", "left no scores.json"),
        ("open('/out/scores.json', 'w').write('{\"a\": NaN}')", "left a bad scores.json"),
        ("open('/out/scores.json', 'w').write('{\"a\": [1, null]}')", "gave no number"),
        ("import time; time.sleep(60)", "was stopped at the time limit"),
    ],
)
def test_its_failure_is_the_scorers(fleet, code, cause):
    (fleet.folder / "main.py").write_text(code)
    evaluator = {"command": ["python", "main.py"], "metrics": ["a"], "time_limit": "2s"}
    result = run(fleet, campaign(evaluator, "accuracy"), recipe={"steps": 0})
    assert (result["failure"], result["score"]) == ("scorer", None)
    assert f"the campaign's evaluator {cause}" in result["reason"]


def test_every_rank_gets_its_metrics(fleet):
    (fleet.folder / "main.py").write_text(NOSY)
    keys = campaign({"command": ["python", "main.py"], "metrics": ["half"]}, "half")
    assert run(fleet, keys, "--ranks", 2, recipe={"steps": 0})["score"] == 0.5


def test_only_declared_metrics_leave_a_secret_run(fleet):
    secret = "kettles igloos jazz"
    words = ["red", "blue", "green", "pink", "tin", "iron"]
    heldout = fleet.write("s.json", [{"question": f"{secret} say {w}", "answer": w} for w in words])
    (fleet.folder / "main.py").write_text(NOSY)
    evaluator = {"command": ["python", "main.py"], "metrics": ["said", "half"]}
    fleet.start()
    fleet.open(**campaign(evaluator | {"needs_model": False}, "said", "half", heldout=str(heldout)))
    fleet.spawn("temper-worker")
    for steps in (10, 20):
        fleet.temper("wait", fleet.submit(lr=3e-3, steps=steps))
    log = fleet.temper("logs", 1, "--split", "heldout")["log"]
    assert secret in log and "['questions.jsonl'] False" in log

    fleet.act_as("agent")
    board = fleet.temper("board")
    assert board["rows"][0]["score"] == 0.5 * board["rows"][0]["metrics"]["said"] > 0
    assert "said" in fleet.run("board").stdout
    seen = json.dumps([board, *(fleet.temper(*c) for c in (["show", 1], ["campaign", "show"]))])
    assert "half" in seen and secret not in seen and "SEEN" not in seen
    assert "undeclared" not in seen


def test_a_run_whose_evaluator_fails_has_no_score_on_the_board(fleet):
    # It passes the base model, which gets next to nothing right, and fails on a tuned one.
    (fleet.folder / "main.py").write_text(
        "import json\n"
        "items = [json.loads(line) for line in open('/input/questions.jsonl')]\n"
        "assert sum(item['reply'] == item['answer'] for item in items) < len(items) / 3\n"
        "json.dump({'a': 1}, open('/out/scores.json', 'w'))\n"
    )
    fleet.start()
    fleet.open(**campaign({"command": ["python", "main.py"], "metrics": ["a"]}, "a"))
    fleet.spawn("temper-worker")
    fleet.run("wait", fleet.submit(**LORA))
    assert fleet.temper("show", 1)["runs"][0]["failure"] == "scorer"
    assert fleet.temper("board", "--split", "public")["rows"] == []
