"""Synthetic objectives for planner.py. Higher is better, and the best is about 1."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Values = dict[str, str]


@dataclass(frozen=True)
class Objective:
    space: dict[str, Any]  # As in a space file.
    truth: Callable[[Values], float]
    noise: float


def cube(size: int) -> dict[str, Any]:
    return {f"x{i}": {"linear": [0, 1]} for i in range(size)}


def branin(v: Values) -> float:
    x, y = 15 * float(v["x0"]) - 5, 15 * float(v["x1"])
    valley = y - 5.1 * x * x / (4 * math.pi**2) + 5 * x / math.pi - 6
    return 1 - (valley**2 + 10 * (1 - 1 / (8 * math.pi)) * math.cos(x) + 10 - 0.398) / 50


HARTMANN = [
    (1.0, [10, 3, 17, 3.5, 1.7, 8], [1312, 1696, 5569, 124, 8283, 5886]),
    (1.2, [0.05, 10, 17, 0.1, 8, 14], [2329, 4135, 8307, 3736, 1004, 9991]),
    (3.0, [3, 3.5, 1.7, 10, 17, 8], [2348, 1451, 3522, 2883, 3047, 6650]),
    (3.2, [17, 8, 0.05, 10, 0.1, 14], [4047, 8828, 8732, 5743, 1091, 381]),
]


def hartmann(v: Values) -> float:
    total = 0.0
    for height, sharpness, centre in HARTMANN:
        gaps = [float(v[f"x{i}"]) - centre[i] / 1e4 for i in range(6)]
        total += height * math.exp(-sum(s * g * g for s, g in zip(sharpness, gaps, strict=True)))
    return total / 3.322


def sigmoid(x: float) -> float:
    return 1 / (1 + math.exp(-x))


def cliff(v: Values) -> float:
    """Learning rises with the rate until retention collapses. An anchor delays that."""
    push = math.log10(float(v["lr"]) * float(v["steps"]))
    anchor = math.log10(float(v["l2_sp"])) + 4
    learned = sigmoid(4 * (push + 0.5)) * (1 - 0.02 * anchor**2.5)
    return 1.15 * learned * sigmoid(-12 * (push + 0.4 - 0.3 * anchor))


def conditional(v: Values) -> float:
    """Each method has its own best rate, and the best of them has a rank to get right."""
    top, rate = {"whole": (0.7, -4), "lora": (1.0, -2.7), "mlp": (0.8, -3.5)}[v["method"]]
    if v["method"] == "lora":
        top *= math.exp(-((math.log2(float(v["rank"])) - 4) ** 2) / 12)
    top *= {"adamw": 0.85, "muon": 1.0, "sgd": 0.5}[v["optimizer"]]
    return top * math.exp(-((math.log10(float(v["lr"])) - rate) ** 2) / 0.8)


def sparse(v: Values) -> float:
    """Three of twelve keys matter."""
    return math.exp(
        -6 * sum((float(v[f"x{i}"]) - c) ** 2 for i, c in ((1, 0.2), (5, 0.7), (9, 0.85)))
    )


def rugged(v: Values) -> float:
    """Ackley's function, moved off the centre: many local tops."""
    x = [10 * (float(v[f"x{i}"]) - c) for i, c in enumerate((0.3, 0.65, 0.2, 0.75))]
    bowl = 20 * math.exp(-0.2 * math.sqrt(sum(t * t for t in x) / 4))
    return 1 - (20 + math.e - bowl - math.exp(sum(math.cos(2 * math.pi * t) for t in x) / 4)) / 14


RATE = {"log": [1e-5, 1e-2]}
OBJECTIVES = {
    "branin": Objective(cube(2), branin, 0.1),
    "hartmann": Objective(cube(6), hartmann, 0.05),
    "cliff": Objective(
        {
            "lr": RATE,
            "steps": {"log": [50, 2000], "integer": True},
            "l2_sp": {"log": [1e-4, 1]},
            "warmup": {"linear": [0, 0.3]},
        },
        cliff,
        0.1,
    ),
    "conditional": Objective(
        {
            "lr": RATE,
            "method": {"choices": ["whole", "lora", "mlp"]},
            "rank": {"log": [1, 256], "integer": True, "when": {"method": "lora"}},
            "optimizer": {"choices": ["adamw", "muon", "sgd"]},
        },
        conditional,
        0.1,
    ),
    "sparse": Objective(cube(12), sparse, 0.1),
    "rugged": Objective(cube(4), rugged, 0.05),
}
