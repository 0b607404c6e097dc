"""Has Optuna propose recipes, and tells it their held-out scores.

With a campaign open, as after `temper up` and `temper campaign create`:

    pip install ./python optuna
    python examples/python/optuna_search.py --trials 20
"""

import argparse
from typing import Any

import optuna
import temper
from optuna.trial import TrialState


def propose(trial: optuna.Trial, steps: int) -> dict[str, Any]:
    recipe: dict[str, Any] = {
        "title": f"Optuna trial {trial.number}",
        "idea": "optuna",
        "steps": steps,
        # Two digits are plenty, and a repeated recipe costs no run.
        "lr": float(f"{trial.suggest_float('lr', 3e-4, 2e-2, log=True):.2g}"),
        "l2_sp": trial.suggest_categorical("l2_sp", [0, 1e-3, 1e-2, 1e-1]),
    }
    if trial.suggest_categorical("method", ["whole", "lora"]) == "lora":
        recipe["lora.rank"] = trial.suggest_categorical("rank", [4, 16])
    return recipe


def objective(client: temper.Client, pr: temper.Pr) -> float | None:
    """The held-out score. None if the PR was cancelled, or failed through no fault of its own."""
    if pr.score is not None or pr.runs[0].state != "failed":
        return pr.score
    # A recipe that diverges in its public run gets no held-out run. The public board gives it
    # the task's worst score, from which Optuna learns to stay away.
    scores = client.board("public").set_index("pr")["score"]
    return float(scores[pr.number]) if pr.number in scores.index else None


def search(client: temper.Client, study: optuna.Study, flags: argparse.Namespace) -> None:
    # By PR. Trials that propose the same recipe share its PR, and so its score.
    in_flight: dict[int, list[optuna.Trial]] = {}
    asked = 0
    while asked < flags.trials or in_flight:
        while asked < flags.trials and len(in_flight) < flags.parallel:
            trial = study.ask()
            asked += 1
            pr = client.submit(propose(trial, flags.steps))
            in_flight.setdefault(pr.number, []).append(trial)

        pr = client.wait_any(in_flight, progress=False)
        score = objective(client, pr)
        for trial in in_flight.pop(pr.number):
            study.tell(trial, score, TrialState.FAIL if score is None else TrialState.COMPLETE)
            told = "no score" if score is None else f"score {score:.3f}"
            print(f"trial {trial.number}: PR {pr.number} {pr.state}, {told}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Has Optuna propose recipes to Temper.")
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--parallel", type=int, default=3, help="PRs to keep in flight")
    parser.add_argument("--steps", type=int, default=400, help="training steps of each recipe")
    parser.add_argument("--seed", type=int, default=0, help="the sampler's seed")
    flags = parser.parse_args()

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    with temper.connect() as client:
        lower_is_better = client.board(limit=1).attrs["lower_is_better"]
        study = optuna.create_study(
            direction="minimize" if lower_is_better else "maximize",
            # The constant liar keeps a new trial away from those in flight.
            sampler=optuna.samplers.TPESampler(seed=flags.seed, constant_liar=True),
        )
        search(client, study, flags)
        # Optuna's best trial is partly the luckiest. The board's estimate allows for noise.
        columns = ["rank", "pr", "estimate", "score", "runs", "lr", "l2_sp", "lora.rank"]
        print(client.board(limit=5)[columns].to_string(index=False))


if __name__ == "__main__":
    try:
        main()
    except temper.TemperError as error:
        raise SystemExit(f"temper: {error}") from None
