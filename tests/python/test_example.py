import re
import shutil
import subprocess
import sys

from fleet import ROOT, eventually


def start_example(fleet, *flags):
    script = shutil.copy(ROOT / "examples/python/optuna_search.py", fleet.folder)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    process = subprocess.Popen([sys.executable, script, *flags], env=fleet.environment, **pipes)
    fleet.processes.append(process)
    return process


def trials_of(example):
    out, errors = example.communicate(timeout=300)
    assert example.returncode == 0, errors
    lines = re.findall(r"trial (\d+): PR (\d+) (.*)", out)
    return {int(trial): (int(pr), result) for trial, pr, result in lines}, out


def test_optuna_searches_with_a_submitters_token(fleet, client):
    fleet.open(name="second")
    fleet.environment["TEMPER_CAMPAIGN"] = client.campaign = "c"
    fleet.act_as("agent")
    example = start_example(fleet, "--trials", "12", "--steps", "1")
    eventually(lambda: len(client.prs()) == 3 or example.poll() is not None)  # All in flight.
    client.cancel(2)
    fleet.puppet()
    trials, out = trials_of(example)

    assert sorted(trials) == list(range(12))
    rows = fleet.temper("board")["rows"]
    results = {row["pr"]: f"scored, score {row['score']:.3f}" for row in rows}
    results[2] = "cancelled, no score"
    assert dict(trials.values()) == results
    assert out.splitlines()[-5].split()[:2] == ["1", str(rows[0]["pr"])]
    assert set(client.prs()["author"]) == {"agent"}

    # The same seed proposes the same first recipes. Here they are duplicates, and one diverged.
    fleet.environment["TEMPER_CAMPAIGN"] = client.campaign = "second"
    scored = client.submit(client.pr(1).recipe)
    diverged = client.submit(client.pr(2).recipe, {"idea": "diverge"})
    again, _ = trials_of(start_example(fleet, "--trials", "2", "--steps", "1"))
    assert again == {0: (scored.pr, results[1]), 1: (diverged.pr, "failed, score 0.000")}
    assert len(client.prs()) == 2


def test_with_no_coordinator_it_says_what_the_cli_does(fleet):
    example = start_example(fleet)
    assert example.communicate(timeout=300)[1] == fleet.refusal("board")
    assert example.returncode == 1
