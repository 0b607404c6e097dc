"""The planner against random search and Optuna's TPE, by the true value of the pick.

Each gets the same number of noisy runs. The peers pick their best run, as their users
do. A second column lets the planner's model pick among their runs, to tell a better
search from a better pick.
"""

import argparse
import json
import random
import statistics
import subprocess
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import optuna
from objectives import OBJECTIVES, Objective, Values

Trials = list[tuple[Values, float]]


class Planner:
    def __init__(self, program: str, objective: Objective, seed: int) -> None:
        self.given = {"space": objective.space, "seed": seed}
        self.process = subprocess.Popen(
            [program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1
        )

    def ask(self, **more: Any) -> Any:
        assert self.process.stdin and self.process.stdout
        print(json.dumps(self.given | more), file=self.process.stdin)
        return json.loads(self.process.stdout.readline())


def suggest(trial: optuna.Trial, space: dict[str, Any]) -> Values:
    values: Values = {}
    for key, about in space.items():
        if any(values.get(other) != choice for other, choice in about.get("when", {}).items()):
            continue
        if "choices" in about:
            values[key] = str(trial.suggest_categorical(key, about["choices"]))
        else:
            draw = trial.suggest_int if about.get("integer") else trial.suggest_float
            low, high = about.get("log") or about["linear"]
            values[key] = str(draw(key, low, high, log="log" in about))
    return values


def one_repeat(options: argparse.Namespace, name: str, seed: int) -> dict[str, float]:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    objective = OBJECTIVES[name]
    planner = Planner(options.program, objective, seed)
    noise = random.Random(seed)

    def measure(values: Values) -> tuple[Values, float]:
        return values, objective.truth(values) + noise.gauss(0, objective.noise)

    def modelled_pick(trials: Trials) -> float:
        return objective.truth(trials[planner.ask(trials=trials)["best"]][0])

    trials: Trials = []
    pending: list[Values] = []
    for _ in range(options.runs):
        pending.append(planner.ask(trials=trials, pending=pending)["next"])
        if len(pending) == options.parallel:
            trials.append(measure(pending.pop(0)))
    picks = {"planner": modelled_pick(trials + [measure(values) for values in pending])}

    samplers = {
        "random": optuna.samplers.RandomSampler(seed=seed),
        "tpe": optuna.samplers.TPESampler(seed=seed, constant_liar=options.parallel > 1),
    }
    for peer, sampler in samplers.items():
        study = optuna.create_study(direction="maximize", sampler=sampler)
        trials = []
        for number in range(options.runs):
            trials.append(measure(suggest(study.ask(), objective.space)))
            if (told := number + 1 - options.parallel) >= 0:
                study.tell(told, trials[told][1])
        picks[peer] = objective.truth(max(trials, key=lambda trial: trial[1])[0])
        picks[f"{peer}+model"] = modelled_pick(trials)
    planner.process.communicate()
    return picks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="bench-planner")
    parser.add_argument("--runs", type=int, default=60)
    parser.add_argument("--repeats", type=int, default=100)
    parser.add_argument("--parallel", type=int, default=1, help="runs under way at once")
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    columns = ["planner", "tpe", "tpe+model", "random", "random+model"]
    print(f"The pick's true value after {options.runs} runs: mean ± standard error")
    print(f"{'':12}" + "".join(f"{column:>15}" for column in columns))
    seeds = range(options.first_seed, options.first_seed + options.repeats)
    with ProcessPoolExecutor() as pool:
        for name in OBJECTIVES:
            repeats = list(pool.map(partial(one_repeat, options, name), seeds))
            line = f"{name:12}"
            for column in columns:
                picks = [repeat[column] for repeat in repeats]
                error = statistics.stdev(picks) / len(picks) ** 0.5
                line += f"{statistics.mean(picks):8.3f} ±{error:.3f}"
            print(line, flush=True)


if __name__ == "__main__":
    main()
