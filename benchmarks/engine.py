"""Temper against Transformers and PEFT, in turn, on the same threads, rows and recipes."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from ours import Job, gap_between_runs, temper
from programs import BIN, probe

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SMALL = {"categories": 4, "groups": 4, "panel_items": 20}
PROMPTS = [
    f"{ask} {topic}."
    for ask in ("Explain", "Write a short story about")
    for topic in ("tides", "bread", "bridges", "the moon", "rivers", "chess", "bees", "winter")
]
WINNER = {"modules": ["mlp", "norms"], "lr": 1e-4, "batch_size": 16, "warmup": 0.03, "l2_sp": 1e-2}
LORA_KL = {"lora": {"rank": 32, "alpha": 64}, "lr": 4e-4, "batch_size": 32, "warmup": 0.03}
LORA_KL["kl"] = {"weight": 1, "prompts": PROMPTS}
BODY, MLPS = 106.2e6, 79.6e6  # The model's weights in its projections, and in those that train.
Result = dict[str, Any]


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def step_seconds(result: Result) -> float:
    """Without the first two steps, which allocate or compile."""
    return statistics.median(b - a for a, b in pairwise(result["ends"][2:]))


def run_peer(order: dict[str, Any], **changes: Any) -> Result:
    start = time.time()
    command = [sys.executable, str(Path(__file__).with_name("peer.py"))]
    done = subprocess.run(
        command, input=json.dumps(order | changes), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout.splitlines()[-1])
    return result | {"run": time.time() - start, "ends": [end - start for end in result["ends"]]}


def require_agreement(ours: Result, peer: Result, compute: str) -> dict[str, float]:
    gaps = {"loss": max(abs(a - b) for a, b in zip(ours["losses"], peer["losses"], strict=True))}
    for name, value in peer.get("metrics", {}).items():
        gaps[name] = abs(value - ours["metrics"][name])
    # One near tie between two candidates moves an accuracy by a whole question.
    assert gaps["loss"] < (1e-3 if compute == "fp32" else 0.1), gaps
    assert max(gaps.values()) < (0.01 if compute == "fp32" else 0.1), gaps
    return gaps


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


class Contest:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder = options, folder
        self.campaign = {"model": MODEL, "gpus": int(options.device == "cuda"), "options": SMALL}
        self.campaign["compute"] = options.compute
        self.times: dict[str, dict[str, list[float]]] = {}
        self.gaps: dict[str, float] = {}

    def job(self, name: str, recipe: dict[str, Any], **campaign: Any) -> Job:
        job = Job(self.folder / name, self.campaign | campaign, self.options.threads)
        job.lay_out(recipe)
        return job

    def note(self, side: str, name: str, result: Result) -> None:
        figures = {f"train_{name}": step_seconds(result), f"peak_{name}": result["peak"] / 1e9}
        if name == "full":
            figures |= {"score": result["score"], "first_step": result["ends"][1]}
            figures["run"] = result["run"]
        if result.get("cached"):
            figures["anchor_cache"] = result["cached"]
        say(f"{side:9}{name} " + "  ".join(f"{k} {v:.2f}" for k, v in figures.items()))
        for figure, value in figures.items():
            self.times.setdefault(figure, {}).setdefault(side, []).append(value)

    def hold(self, name: str, recipe: dict[str, Any]) -> None:
        options = self.options
        job = self.job(name, recipe)
        if name == "full":
            job.measure_base()
        order: dict[str, Any] = {
            "recipe": recipe,
            "run": str(job.folder),
            "out": str(self.folder / "saved"),
        }
        order |= {"model": temper("fetch", MODEL)["folder"], "asked": None, "compile": False}
        order |= {"device": options.device, "compute": options.compute, "threads": options.threads}
        for repeat in range(options.repeats):
            ours = job.run("run" if name == "full" else "train")
            self.note("temper", name, ours)
            if name == "full":
                order["asked"] = probe("questions", model=str(job.folder))
            else:
                (kept,) = Path(os.environ["TEMPER_CACHE"]).glob("transcripts/*/tokens.json")
                order["transcripts"] = json.loads(kept.read_text())["transcripts"]
            for side in ["eager"] + ["compiled"] * (options.compile and repeat == 0):
                peer = run_peer(order, compile=side == "compiled")
                self.note(side, name, peer)
                for key, gap in require_agreement(ours, peer, options.compute).items():
                    self.gaps[key] = max(gap, self.gaps.get(key, 0))
            if name == "full":
                self.nodes = statistics.median(peer["nodes"][2:])

    def scaling(self) -> dict[str, Any]:
        """Ours alone, at one and ten times the batch and the panel."""
        figures: dict[str, Any] = {}
        for size in (32, 320):
            done = self.job(f"batch{size}", WINNER | {"steps": 4, "batch_size": size}).run("train")
            figures[f"batch {size}"] = {"seconds": step_seconds(done), "gb": done["peak"] / 1e9}
        for size in (15, 150):
            job = self.job(f"panel{size}", {"steps": 0}, options=SMALL | {"panel_items": size})
            done = job.measure_base()
            asked = len(set(probe("questions", model=str(job.folder))["queries"]))
            figures[f"panel {size}"] = {"seconds": done["score"], "gb": done["peak"] / 1e9}
            figures[f"panel {size}"]["questions"] = asked
        return figures

    def practice(self) -> dict[str, float]:
        job = Job(self.folder / "practice", {}, threads=1)
        job.lay_out({"lr": 3e-3, "steps": 800, "l2_sp": 1e-2})
        job.measure_base()
        seconds = statistics.median(job.run()["run"] for _ in range(3))
        return {"run_seconds": seconds, "gap_seconds": gap_between_runs(self.folder / "fleet")}

    def summary(self) -> dict[str, Any]:
        medians = {
            figure: {side: statistics.median(values) for side, values in sides.items()}
            for figure, sides in self.times.items()
        }
        ratios = {
            figure: min(v for side, v in medians[figure].items() if side != "temper")
            / medians[figure]["temper"]
            for figure in ("train_full", "train_lora", "score", "run")
        }
        # Forward, back to the inputs, and back to the weights that train.
        work = 2 * self.nodes * (2 * BODY + MLPS) / medians["train_full"]["temper"]
        rate = product_rate(self.options.device, self.options.compute)
        report = {"ratios": ratios, "medians": medians, "samples": self.times, "gaps": self.gaps}
        return report | {"gflops": rate / 1e9, "share": work / rate}


def count_steps() -> list[dict[str, Any]]:
    """What one step of the portable path asks of a device. The counts need no GPU."""
    return json.loads(subprocess.check_output([BIN / "bench-step-counts"]))


def show_counts(rows: list[dict[str, Any]]) -> None:
    print("One step of the portable path, on a narrow model:")
    headings = [key.replace("_", " ") for key in rows[0]]
    for first, *rest in [headings, *(row.values() for row in rows)]:
        cells = (f"{cell:>{len(name) + 2}}" for cell, name in zip(rest, headings[1:], strict=True))
        print(f"{first:18}" + "".join(cells))


def show(report: dict[str, Any]) -> None:
    sides = ("temper", "eager", "compiled")
    print(f"{'seconds, or GB':15}" + "".join(f"{side:>24}" for side in sides) + "   ratio")
    for figure, samples in report["samples"].items():
        line = f"{figure:15}"
        for values in (samples.get(side, []) for side in sides):
            spread = f" ({min(values):.2f}-{max(values):.2f})" if len(values) > 1 else ""
            line += f"{f'{statistics.median(values):.2f}{spread}' if values else '-':>24}"
        print(line + (f"{report['ratios'][figure]:8.2f}" if figure in report["ratios"] else ""))
    print("Largest differences:", ", ".join(f"{k} {v:.1e}" for k, v in report["gaps"].items()))
    print(f"A step of the winner runs at {report['share']:.0%} of {report['gflops']:.0f} GFLOP/s.")
    for name, figures in report["alone"].items():
        print(f"{name:15}" + "  ".join(f"{key} {value:.4g}" for key, value in figures.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--compute", choices=["fp32", "bf16"], help="by default, bf16 on a GPU")
    parser.add_argument("--counts-only", action="store_true", help="time nothing")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--no-compile", dest="compile", action="store_false")
    parser.add_argument("--no-scaling", dest="scaling", action="store_false")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    options.compute = options.compute or ("fp32" if options.device == "cpu" else "bf16")
    counts = count_steps()
    if not options.json:
        show_counts(counts)
    if options.counts_only:
        print(json.dumps({"counts": counts}, indent=2) if options.json else "", end="")
        return
    torch.set_num_threads(options.threads)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TEMPER_CACHE"] = str(
            BIN.parent / f"bench-cache-{options.device}-{options.compute}"
        )
        contest = Contest(options, Path(folder))
        contest.hold("full", WINNER | {"steps": 12})
        contest.hold("lora", LORA_KL | {"steps": 5})
        report = contest.summary() | {"counts": counts}
        report["alone"] = contest.scaling() if options.scaling else {}
        report["alone"]["practice"] = contest.practice()
    if options.json:
        print(json.dumps(report, indent=2))
    else:
        show(report)


if __name__ == "__main__":
    main()
