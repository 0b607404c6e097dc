"""Timing Temper against the fastest way to do the same work in Transformers."""

import argparse
import json
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from ours import Job, temper

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
Result = dict[str, Any]


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def step_seconds(result: Result) -> float:
    """Without the first step, which allocates or compiles."""
    return statistics.median(b - a for a, b in pairwise(result["ends"][1:]))


def run_peer(order: Result, script: str = "peer.py") -> Result | None:
    """None if it gave up."""
    start = time.time()
    command = [sys.executable, str(Path(__file__).with_name(script))]
    done = subprocess.run(command, input=json.dumps(order), capture_output=True, text=True)
    if done.returncode == -signal.SIGALRM:
        return None
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1]) | {"run": time.time() - start}


def must_run_peer(order: Result, script: str = "peer.py") -> Result:
    result = run_peer(order, script)
    assert result is not None
    return result


def fastest_way(ways: Result, time_of: Callable[[Result, float], float | None]) -> Result:
    """Starts from the first value of each choice, and keeps each change that is faster."""
    best = {key: values[0] for key, values in ways.items()}
    fastest = 0.0
    changes = [{key: value} for key, values in ways.items() for value in values[1:]]
    for change in [{}, *changes]:
        seconds = time_of(best | change, 1.5 * fastest)
        say(f"  trial {best | change}: " + ("gave up" if seconds is None else f"{seconds:.2f} s"))
        if seconds is not None and (not fastest or seconds < fastest):
            best, fastest = best | change, seconds
    return best


def product_rate(device: str, compute: str) -> float:
    """The best of this machine's matrix products, in operations a second."""
    size = 2048 if device == "cpu" else 8192
    kind = torch.float32 if compute == "fp32" else torch.bfloat16
    x = torch.randn(size, size, dtype=kind, device=device)
    products = [lambda: x @ x]
    if device == "cpu":
        products.append(lambda: torch.ops.mkldnn._linear_pointwise(x, x, None, "none", [], ""))
    seconds = []
    for product in products * 8:
        start = time.time()
        product()[0, 0].item()
        seconds.append(time.time() - start)
    return 2 * size**3 / min(seconds)


class Race:
    """Holds the samples of every figure, by side."""

    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder = options, folder
        self.model = temper("fetch", MODEL)["folder"]
        self.campaign = {"model": MODEL, "gpus": int(options.device == "cuda")}
        self.campaign["compute"] = options.compute
        self.samples: dict[str, dict[str, list[float]]] = {}
        self.ways: dict[str, Result] = {}  # The fastest peer's, by figure.
        self.operations: dict[str, float] = {}  # Temper's arithmetic, by figure.
        self.gaps: dict[str, float] = {}  # The largest differences from the peer's numbers.
        self.alone: dict[str, dict[str, float]] = {}

    def job(self, name: str, recipe: Result, **campaign: Any) -> Job:
        job = Job(self.folder / name, self.campaign | campaign, self.options.threads)
        job.lay_out(recipe)
        return job

    def order(self, job: Job, recipe: Result) -> Result:
        order = {"recipe": recipe, "run": str(job.folder), "out": str(self.folder / "saved")}
        return order | {
            "model": self.model,
            "asked": None,
            "device": self.options.device,
            "threads": self.options.threads,
        }

    def note(self, figure: str, side: str, value: float) -> None:
        say(f"{figure:40}{side:10}{value:8.2f}")
        self.samples.setdefault(figure, {}).setdefault(side, []).append(value)

    def note_steps(self, name: str, side: str, result: Result) -> None:
        self.note(name, side, step_seconds(result))
        self.note(f"{name}, GB", side, result["peak"] / 1e9)

    def require_agreement(self, name: str, ours: Result, peer: Result, way: Result) -> None:
        exact = self.options.compute == way["compute"] == "fp32"
        pairs = list(zip(ours["losses"], peer["losses"], strict=True))
        # In bf16 the peer reads a trained norm's weights in fp32, and Temper reads them rounded.
        # That moves a large loss by up to 3%.
        assert all(abs(a - b) < (1e-3 if exact else max(0.1, 0.05 * b)) for a, b in pairs), pairs
        gaps = {"loss": max(abs(a - b) for a, b in pairs)}
        for metric, value in peer.get("metrics", {}).items():
            gaps[metric] = abs(value - ours["metrics"][metric])
            # One near tie between two candidates moves an accuracy by a whole question.
            assert gaps[metric] < (0.01 if exact else 0.1), gaps
        for key, gap in gaps.items():
            self.gaps[f"{name}: {key}"] = max(gap, self.gaps.get(f"{name}: {key}", 0))

    def steps(self, name: str, job: Job, order: Result, layouts: list[str]) -> Result:
        """Finds the fastest peer, then runs both sides in turn. Returns the peer's last result."""
        steps = min(order["recipe"]["steps"], 4)

        def trial(way: Result, give_up: float) -> float | None:
            short = {"recipe": order["recipe"] | {"steps": steps}, "give_up": give_up}
            result = run_peer(order | way | short)
            return None if result is None else step_seconds(result)

        ways = {"compute": ["bf16", "fp32"], "rows": layouts}
        way = self.ways[name] = fastest_way(ways | {"compile": self.options.compile}, trial)
        for _ in range(self.options.repeats):
            ours, peer = job.run("train"), must_run_peer(order | way)
            self.note_steps(name, "temper", ours)
            self.note_steps(name, "peer", peer)
            self.require_agreement(name, ours, peer, way)
        return peer

    def whole_runs(self, name: str, job: Job, order: Result, way: Result) -> None:
        """Eager, since compiling costs more than so short a run gains."""
        way = self.ways[name] = way | {"compile": False, "rows": "padded"}
        for _ in range(self.options.repeats):
            ours, peer = job.run(), must_run_peer(order | way)
            self.require_agreement(name, ours, peer, way)
            for side, result in (("temper", ours), ("peer", peer)):
                self.note(name, side, result["run"])
                self.note(f"{name}, its scoring", side, result["score"])
