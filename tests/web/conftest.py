import os

import pytest
from fleet import HOSTILE, Fleet
from playwright.sync_api import sync_playwright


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
