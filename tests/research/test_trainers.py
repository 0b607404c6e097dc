import json
import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from fleet import ROOT, Fleet, eventually

RUNTIME = os.environ["TEMPER_RUNTIME"]
SMALL = {"options": {"panel_items": 10}}


def submit(fleet, *words):
    shutil.copy(Path(__file__).with_name("trainer.py"), fleet.folder)
    return fleet.submit(trainer={"command": ["python", "trainer.py", *map(str, words)]})


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """A real worker, and a campaign with tight limits whose PR 1 has looked around."""
    fleet = Fleet(tmp_path_factory.mktemp("guarded"))
    try:
        fleet.start()
        limits = {"runtime": RUNTIME, "time_limit": "5s", "memory_gb": 0.5, "disk_gb": 0.05}
        fleet.open(trainers=limits, **SMALL)
        fleet.token = (fleet.home / "worker.token").read_text().strip()
        fleet.spawn("temper-worker", TEMPER_TOKEN=fleet.token, HF_TOKEN="hub-secret")
        fleet.temper("wait", submit(fleet))
        fleet.log = fleet.temper("logs", 1)["log"]
        fleet.viewer = fleet.temper("token", "create", "agent")["token"]
        yield fleet
    finally:
        fleet.stop()


def test_a_trainer_sees_only_what_it_is_given(guarded):
    facts = json.loads(re.search("FACTS (.*)", guarded.log)[1])
    files = set(facts["seen"]) - {"/etc/ld.so.cache"}
    assert {name for name in files if not name.startswith(("/model/", "/out/"))} == {
        "/code/trainer.py", "/etc/hosts", "/input/recipe.json", "/input/rows.jsonl",
    }  # fmt: skip
    assert "/model/config.json" in files and "/model/temper.panel.yaml" not in files
    assert facts["hosts"] == "127.0.0.1 localhost sandbox\n"
    assert "TEMPER_ROWS" in facts["environments"]
    assert not re.search(f"{guarded.token}|hub-secret|TEMPER_HOME", facts["environments"])
    assert (facts["pids"], facts["fds"]) == (2, 4)
    assert set(json.loads(facts["rows"])) == {"format", "prompt", "answer"}
    board = guarded.temper("board")
    assert board["rows"][0]["score"] == board["base"]["score"]


@pytest.mark.parametrize(
    ("how", "target", "cause"),
    [
        ("read", "{home}/store/CURRENT", "No such file"),
        ("read", "{home}/worker.token", "No such file"),
        ("connect", "{port}", "Connection refused"),
        ("linger", "-", "time limit of 10 s"),
        ("link", "{home}/worker.token", "a link or a special file"),
        ("shape", "-", "model.norm.weight has shape"),
        ("name", "-", "no part of the architecture"),
        ("nan", "-", "model.norm.weight is not finite"),
        ("nothing", "-", "found neither"),
        ("memory", "-", "memory limit of 500 MB"),
        ("disk", "-", "disk limit of 50 MB"),
        ("nameless", "-", "disk limit of 50 MB"),
        ("exit", "-", "exited with code 1: LEAKED"),
    ],
)
def test_a_misbehaving_trainer_fails_and_leaks_nothing(guarded, how, target, cause):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        target = target.format(home=guarded.home, port=listener.getsockname()[1])
        number = submit(guarded, re.search(r"ROWS (\w+)", guarded.log)[1], how, target)
        public, secret = guarded.temper("wait", number)["prs"][0]["runs"]
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert (public["state"], secret["failure"], secret["attempts"]) == ("scored", "trainer", 1)
    assert secret["reason"] == "its own trainer failed, broke a limit, or left unusable weights"
    log = guarded.temper("logs", number, "--split", "heldout")["log"]
    assert "LEAKED" in log and cause in log.splitlines()[-1] and guarded.token not in log
    for command in (["show", number], ["logs", number], ["events"], ["report"], ["brief"]):
        seen = guarded.run(*command, "--json", TEMPER_TOKEN=guarded.viewer).stdout
        assert seen and "LEAKED" not in seen and cause not in seen
    running = subprocess.run(["ps", "-eo", "args"], capture_output=True, text=True).stdout
    assert f"{how} {target}" not in running
    eventually(lambda: not list(guarded.home.glob("work/*/run-*")))


def test_the_example_reaches_the_board_and_its_adapter_scores_alike_outside(fleet):
    fleet.start()
    fleet.open(trainers={"runtime": RUNTIME}, **SMALL)
    fleet.spawn("temper-worker")
    example = ROOT / "examples/own-trainer"
    assert fleet.temper("submit", example / "recipe.yaml", "--wait")["state"] == "scored"
    board = fleet.temper("board")
    assert board["rows"][0]["own_code"] and "read it" in board["conclusions"][0]
    assert board["rows"][0]["metrics"]["train_acc"] > board["base"]["metrics"]["train_acc"] + 0.1
    fleet.temper("source", 1, fleet.folder / "source")
    assert fleet.temper("submit", fleet.folder / "source/recipe.json")["duplicate"]

    public = fleet.temper("export", 1, fleet.folder / "tuned")
    outside = fleet.temper("score", fleet.folder / "tuned", "--campaign", fleet.folder / "c.json")
    assert outside["external"] and outside["score"] == pytest.approx(public["score"], abs=1e-5)


def test_torchrun_and_what_triton_calls_work_in_the_sandbox(fleet):
    (fleet.folder / "ranks.py").write_text(
        "import shutil, torch, torch.distributed as dist\n"
        "dist.init_process_group('gloo')\n"
        "dist.all_reduce(total := torch.ones(1))\n"
        "assert total.item() == 2\n"
        "if dist.get_rank() == 0: shutil.copy('/model/model.safetensors', '/out')\n"
        # Without these, Gloo's threads can abort a rank as Python exits.
        "dist.barrier()\n"
        "dist.destroy_process_group()\n"
    )
    script = "/sbin/ldconfig -p >/dev/null && "
    script += "test -f /usr/include/stdio.h && " * Path("/usr/include/stdio.h").exists()
    script += "torchrun --standalone --nproc-per-node 2 ranks.py"
    trainer = {"command": ["sh", "-c", script], "files": ["ranks.py"]}
    campaign = fleet.write("c.json", {"trainers": {"runtime": RUNTIME, "memory_gb": 4}} | SMALL)
    result = fleet.temper(
        "run", fleet.write("r.json", {"trainer": trainer}), "--campaign", campaign
    )
    assert result["failure"] is None and result["metrics"]["weight_drift"] == 0


def test_without_a_sandbox_or_leave_nothing_runs(fleet):
    fleet.start()
    fleet.open(**SMALL)
    mark = fleet.folder / "ran"
    recipe = fleet.write("recipe.json", {"trainer": {"command": ["touch", str(mark)]}})
    assert "does not take recipes with their own code" in fleet.refusal("submit", recipe)
    fleet.temper("campaign", "close")

    fleet.environment["TEMPER_BWRAP"] = "/bin/true"
    fleet.open(name="open", trainers={"runtime": RUNTIME}, **SMALL)
    fleet.spawn("temper-worker")
    fleet.temper("submit", recipe)
    eventually(lambda: "working sandbox" in fleet.temper("show", 1)["runs"][0]["waiting_for"])
    refusal = fleet.refusal("run", recipe, "--campaign", fleet.folder / "c.json")
    assert "no working sandbox" in refusal and not mark.exists()
