import itertools

import numpy as np
import pytest
import torch
import transformers as hf
from programs import chat_ids, load_model, probe, run
from scipy import optimize, stats

MARGIN = 1e-6


def decisiveness(items, first, second, p):
    p = np.clip(p, MARGIN, 1 - MARGIN)

    def loss(mu):
        z = (mu[first] - mu[second]) / 2**0.5
        raw = stats.norm.cdf(z)
        q = np.clip(raw, MARGIN, 1 - MARGIN)
        slope = (q == raw) * (q - p) / (q * (1 - q)) * stats.norm.pdf(z) / 2**0.5
        gradient = np.bincount(first, slope, items) - np.bincount(second, slope, items)
        value = -(p * np.log(q) + (1 - p) * np.log(1 - q)).sum()
        return value + 1e-4 * mu @ mu, gradient + 2e-4 * mu

    options = {"ftol": 0, "gtol": 1e-10, "maxiter": 50_000, "maxfun": 100_000}
    mu = optimize.minimize(loss, np.zeros(items), jac=True, method="L-BFGS-B", options=options).x
    gaps = (mu[:, None] - mu)[np.triu_indices(items, 1)]
    return np.abs(2 * stats.norm.cdf(gaps / 2**0.5) - 1).mean()


@pytest.mark.parametrize(("spread", "noise"), [(0, 0.1), (0.3, 0), (2, 1), (5, 1), (1000, 0)])
def test_decisiveness(spread, noise):
    generator = np.random.default_rng(1)
    mu = generator.normal(0, spread, 155)
    first = np.repeat(np.arange(155), 12)
    second = (first + generator.integers(1, 155, first.size)) % 155
    p = stats.norm.cdf((mu[first] - mu[second] + generator.normal(0, noise, first.size)) / 2**0.5)
    comparisons = list(zip(first.tolist(), second.tolist(), p.tolist(), strict=True))
    ours = probe("fit", items=155, comparisons=comparisons)["decisiveness"]
    expected = decisiveness(155, first, second, p)
    print(f"difference {abs(ours - expected):.1e}")
    assert ours == pytest.approx(expected, abs=1e-4)


@torch.no_grad()
def test_an_export_scores_in_transformers_what_temper_said(tmp_path):
    ours = run(tmp_path, {"lr": 3e-3, "steps": 200, "l2_sp": 1e-2}, {"model": "practice"})
    out = tmp_path / "out"
    asked = probe("questions", model=str(out))
    model, tokenizer = load_model(out), hf.AutoTokenizer.from_pretrained(out)

    wins = []
    for question, words, right in asked["test"]:
        logits = model(torch.tensor([chat_ids(tokenizer, question)])).logits[0, -1]
        scores = logits[tokenizer.convert_tokens_to_ids(words)].tolist()
        own = scores.pop(right)
        wins += [own > max(others) for others in itertools.combinations(scores, 3)]
    assert ours["metrics"]["test_acc"] == pytest.approx(np.mean(wins), abs=1e-9)

    prompts = torch.tensor([chat_ids(tokenizer, query) for query in asked["queries"]])
    chances = model(prompts, logits_to_keep=1).logits[:, -1].softmax(-1).double()
    chances *= chances >= chances.topk(20).values[:, -1:]
    a, b = (chances[:, tokenizer.convert_tokens_to_ids([c, c.lower()])] for c in "AB")
    a, b = a.sum(1).numpy(), b[:, 0].numpy()  # The vocabulary has "a" and no "b".
    answered = (a + b >= 0.25).reshape(-1, 2)
    p_a = (a / (a + b)).reshape(-1, 2)
    p = np.where(answered.all(1), (p_a[:, 0] + 1 - p_a[:, 1]) / 2, 0.5)
    fitted = asked["fitted"]
    first, second = np.array(asked["pairs"][:fitted]).T
    excess = (p_a.sum(1) - 1)[:fitted][answered.all(1)[:fitted]]
    triples = p[fitted:].reshape(-1, 3)
    expected = {
        "decisiveness": decisiveness(155, first, second, p[:fitted]),
        "answer_rate": answered[:fitted].mean(),
        "position_bias": excess.mean(),
        "order_consistency": 1 - np.abs(excess).mean(),
        "transitivity": 1 - (triples.prod(1) + (1 - triples).prod(1)).mean(),
    }
    assert expected["decisiveness"] > 0.3
    assert {name: ours["metrics"][name] for name in expected} == pytest.approx(expected, abs=1e-4)
    assert ours["score"] == ours["metrics"]["test_acc"] * ours["metrics"]["retention"]
