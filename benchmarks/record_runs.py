"""Trains 60 varied recipes on 10 topologies of the practice model.

Writes the table that the ranking benchmark replays. It takes about 40 core-minutes.

usage: record_runs.py BIN_FOLDER TABLE
"""

import csv
import json
import math
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

RECIPES = 60
TOPOLOGIES = 10
# A curve is the mean loss in each of this many equal parts of a run.
CURVE_POINTS = 12

Record = dict[str, Any]


def log_uniform(draw: random.Random, low: float, high: float) -> float:
    return float(f"{math.exp(draw.uniform(math.log(low), math.log(high))):.2g}")


def draw_recipe(draw: random.Random) -> Record:
    recipe: Record = {
        "lr": log_uniform(draw, 4e-4, 1.2e-2),
        "steps": draw.choice([120, 240, 480, 720]),
        "batch_size": draw.choice([8, 16, 16, 32]),
        "modules": draw.choice(["all", "all", "mlp, norms", "attention", "attention, mlp"]),
        "schedule": draw.choice(["cosine", "cosine", "linear", "constant"]),
        "warmup": draw.choice([0, 0.05]),
    }
    if draw.random() < 0.3:
        recipe["lora"] = {"rank": draw.choice([4, 8, 16])}
    elif draw.random() < 0.75:
        recipe["l2_sp"] = log_uniform(draw, 1e-3, 5e-2)
    if draw.random() < 0.15:
        recipe["replay"] = 0.25
    return recipe


def curve(losses: list[float]) -> str:
    part = len(losses) // CURVE_POINTS
    means = (statistics.fmean(losses[i * part : (i + 1) * part]) for i in range(CURVE_POINTS))
    return " ".join(f"{mean:.3g}" for mean in means)


def public_job(programs: Path, recipe: Record) -> Record:
    """The job that `temper run` gives a runner, which is here stopped after one step."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "recipe.json").write_text(json.dumps(recipe))
        command = [
            str(programs / "temper"),
            "run",
            "recipe.json",
            "--set",
            "steps=1",
            "--out",
            "out",
        ]
        subprocess.run(command, check=True, capture_output=True, cwd=folder)
        job: Record = json.loads(Path(folder, "out/job.json").read_text())
    job["recipe"]["steps"] = recipe["steps"]
    return job


def run_job(programs: Path, job: Record, topology: int) -> Record:
    seeds = job["seeds"] | {"topology": 1234 + topology, "training": 1 + topology}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "job.json").write_text(json.dumps(job | {"seeds": seeds}))
        command = [str(programs / "temper-runner"), "run", folder, "--threads=1"]
        subprocess.run(command, check=True, capture_output=True)
        result: Record = json.loads(Path(folder, "result.json").read_text())
    return result


def main(programs: Path, table: Path) -> None:
    draw = random.Random(2026)
    bases: list[Record] = []
    with table.open("w", newline="", buffering=1) as file:
        rows = csv.writer(file, lineterminator="\n")
        rows.writerow(["recipe", "topology", "score", "test_acc", "retention", "seconds", "losses"])
        for _ in range(RECIPES):
            recipe = draw_recipe(draw)
            job = public_job(programs, recipe)
            if not bases:
                bases = [run_job(programs, job | {"is_base": True}, k) for k in range(TOPOLOGIES)]
            for topology, base in enumerate(bases):
                result = run_job(programs, job | {"base": base}, topology)
                outcome = result["outcome"]
                numbers = [
                    outcome["score"],
                    *map(outcome["metrics"].get, ["test_acc", "retention"]),
                ]
                rows.writerow(
                    [json.dumps(recipe), topology]
                    + [f"{number:.3f}" for number in numbers]
                    + [f"{outcome['seconds']:.2f}", curve(result["detail"]["losses"])]
                )


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
