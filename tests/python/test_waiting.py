from concurrent.futures import ThreadPoolExecutor

import pytest
import temper
from fleet import eventually


def test_wait_draws_a_bar_and_returns_the_heldout_score(fleet, client, capsys):
    (fleet.home / "gate").touch()
    fleet.puppet()
    pr = client.submit({"lr": 0.5, "steps": 1, "idea": "gate"})
    eventually(lambda: (client.pr(pr).runs[0].progress or {}).get("done") == 5)
    with pytest.raises(TimeoutError, match="PR 1, public run: train 5/20"):
        client.wait(pr, timeout=0.1)
    assert "PR 1:  12%" in capsys.readouterr().err  # A quarter of the first of two runs.
    (fleet.home / "gate").unlink()
    done = client.wait(pr, timeout=120)
    assert (done.state, done.score, pr.score) == ("scored", 0.5, None)
    assert "100%" in capsys.readouterr().err
    assert client.wait([1], timeout=0, progress=False)[0].score == 0.5
    assert capsys.readouterr().err == ""
    assert client.submit(pr.recipe).score == 0.5


def test_a_pr_that_is_not_scored_raises_what_the_cli_says(fleet, client):
    cancelled = client.cancel(client.submit({"lr": 0.1, "steps": 1}))
    diverged = client.submit({"lr": 0.2, "steps": 1, "idea": "diverge"})
    good = client.submit({"lr": 0.3, "steps": 1})
    fleet.puppet()
    for bad in (cancelled, diverged):
        with pytest.raises(temper.PrFailed) as raised:
            client.wait([bad, good], timeout=120)
        assert fleet.refusal("wait", bad.pr, good.pr).endswith(f"temper: {raised.value}\n")
        assert raised.value.prs[1].score == 0.3
    ended = client.wait(client.prs()["pr"], check=False)
    assert [(pr.state, pr.score) for pr in ended] == [
        ("cancelled", None), ("failed", None), ("scored", 0.3),
    ]  # fmt: skip
    assert client.wait(client.retry(cancelled), timeout=120).score == 0.1
    with pytest.raises(temper.NotFound) as raised:
        client.wait(99)
    assert f"temper: {raised.value}\n" == fleet.refusal("wait", 99)


def test_wait_any_returns_the_pr_that_ended(client):
    prs = [client.submit({"lr": lr, "steps": 1}) for lr in (0.1, 0.2)]
    with pytest.raises(temper.DeadlineExceeded, match="waiting for"):
        client.wait_any(prs, timeout=0)
    client.cancel(prs[1])
    assert client.wait_any(prs, timeout=120).pr == prs[1].pr
    with pytest.raises(temper.InvalidArgument):
        client.wait_any([])


def test_waiting_and_following_outlast_a_restart(fleet, client):
    events = client.events(-1, follow=True)
    pr = client.submit({"lr": 0.5, "steps": 1})

    def follow():
        seen = []
        for event in events:
            seen.append(event)
            if event.kind == "run_scored" and event.pr and event.run.split == "heldout":
                return seen

    fleet.coordinator.kill()
    fleet.coordinator.wait()
    pool = ThreadPoolExecutor()
    waiting, following = pool.submit(client.wait, pr), pool.submit(follow)
    with pytest.raises(temper.DeadlineExceeded, match="cannot reach the coordinator"):
        client.wait(pr, timeout=0.5)
    fleet.start()
    fleet.puppet()
    assert waiting.result(120).score == 0.5
    seen = following.result(120)
    assert seen[0].kind == "pr_submitted"
    assert seen == list(client.events(seen[0].cursor - 1))[: len(seen)]
