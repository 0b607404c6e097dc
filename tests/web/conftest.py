import os

import pytest
from fleet import HOSTILE, Fleet, eventually
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=30_000)

RATES = [0.0001, 0.0003, 0.001, 0.002, 0.005, 0.02, 0.05, 0.08, 0.2, 0.3, 0.4, 0.5]


@pytest.fixture
def fleet(tmp_path):
    """One that has not been started."""
    own = Fleet(tmp_path)
    yield own
    own.stop()


@pytest.fixture(scope="session")
def campaign(tmp_path_factory):
    """A live campaign of the practice model, with replicates and a failure."""
    own = Fleet(tmp_path_factory.mktemp("campaign"))
    try:
        own.start()
        own.temper(
            "campaign",
            "create",
            own.write("live.json", {"replicate_share": 0, "options": {"panel_items": 20}}),
        )
        for name in ("first", "second"):
            own.spawn("temper-worker", "--name", name, "--threads", "1")
        own.submit("--runs", 3, title="Untouched", steps=0)
        own.submit("--runs", 3, title="Gentle", hypothesis="Less is more.", lr=1e-3, steps=30)
        own.submit(
            "--parent", 2, title=HOSTILE, hypothesis=HOSTILE, lr=1e-2, steps=30, eval_at=[0, 15]
        )
        own.submit(title="Far too hot", lr=1e3, steps=200, clip=0, weight_decay=1)
        own.temper("wait", 1, 2, 3, 4)
        yield own
    finally:
        own.stop()


@pytest.fixture(scope="session")
def ended(tmp_path_factory):
    """The campaign "done", which PR 2 won before the better PR 6 came, and an empty "other"."""
    own = Fleet(tmp_path_factory.mktemp("ended"))
    try:
        own.start()
        own.open(name="done", goal="Learn the game, and keep the tastes.", sealed_runs=3)
        own.puppet()
        noisy = {"steps": 1, "weight_decay": 0.01}
        own.submit("--runs", 3, title="Second best", idea="small", lr=0.4, **noisy)
        own.submit("--runs", 3, "--parent", 1, title="Champion", idea="large", lr=0.6, **noisy)
        own.submit("--runs", 3, title="Third of 4", idea="small", lr=0.3, **noisy)
        own.submit("--runs", 3, title="Straggler", lr=0.1, **noisy)
        own.submit(title="Broken", idea="diverge", lr=0.2, **noisy)
        own.temper("wait", 1, 2, 3, 4, 5)
        own.temper("campaign", "close", "--wait")
        own.submit("--runs", 3, "--wait", title="Latecomer", idea="late", lr=0.8, **noisy)
        own.open(name="other")
        yield own
    finally:
        own.stop()


@pytest.fixture(scope="session")
def varied(tmp_path_factory):
    """12 PRs that score about their lr, in which several other settings vary to no effect."""
    own = Fleet(tmp_path_factory.mktemp("varied"))
    try:
        own.start()
        own.open(name="varied")
        own.puppet()
        for pr, lr in enumerate(RATES, 1):
            own.submit(
                "--runs",
                2,
                title={1: HOSTILE, 2: "@SUM(A1); -1", 3: "-1.5"}.get(pr, f"Try {pr}"),
                lr=lr,
                steps=[5, 10, 20][pr % 3],
                optimizer=["adamw", "muon"][pr % 2],
                weight_decay=0.002,
                **({"lora": {"rank": [2, 16, 4][pr // 4 % 3]}} if pr % 4 < 2 else {}),
            )
        eventually(lambda: [row["runs"] for row in own.temper("board")["rows"]] == [2] * len(RATES))
        yield own
    finally:
        own.stop()


@pytest.fixture(scope="session")
def large(tmp_path_factory):
    """A coordinator with 5,000 PRs."""
    own = Fleet(tmp_path_factory.mktemp("large"))
    try:
        assert own.spawn("temper-seed", own.home, "5000").wait() == 0
        own.start()
        yield own
    finally:
        own.stop()


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=os.environ["TEMPER_CHROMIUM"])


@pytest.fixture
def page(browser):
    """Fails the test on a script error, a broken policy, or a request beyond loopback."""
    context = browser.new_context(viewport={"width": 1280, "height": 900})
    tab = context.new_page()
    problems = []
    tab.on("pageerror", lambda error: problems.append(error))
    tab.on("console", lambda m: "Content Security Policy" in m.text and problems.append(m.text))
    tab.on(
        "request",
        lambda r: (
            r.url.startswith(("http://127.0.0.1:", "file:", "data:")) or problems.append(r.url)
        ),
    )
    yield tab
    context.close()
    assert not problems
