"""The page's address: what it names, and what it remembers."""

import pytest
from playwright.sync_api import expect
from reading import TITLES

COUNT_CHANGES = """() => {
    window.changes = 0;
    new MutationObserver(() => ++window.changes)
        .observe(document.getElementById('view'), {childList: true, subtree: true});
}"""


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("campaign=dome", "There is no campaign “dome”"),
        ("campaign=dome&view=prs", "There is no campaign “dome”"),
        ("view=bored", "There is no view “bored”"),
        ("split=secret", "“secret”"),
        ("view=pr&pr=999", "there is no PR 999"),
        ("view=pr&pr=two", "pr must be a whole number"),
    ],
)
def test_what_does_not_exist_gets_a_steady_message(page, ended, address, message):
    page.goto(f"{ended.url}#{address}")
    expect(page.get_by_text(message)).to_be_visible()
    page.evaluate(COUNT_CHANGES)
    for _ in range(3):
        page.wait_for_event("response", lambda reply: "api/status" in reply.url)
    assert page.evaluate("window.changes") == 0
    assert page.locator("table").count() == 0


def test_a_missing_pr_appears_once_it_exists(page, fleet):
    fleet.start()
    fleet.open()
    page.goto(f"{fleet.url}#view=pr&pr=1")
    expect(page.get_by_text("there is no PR 1")).to_be_visible()
    fleet.submit(title="At last", lr=0.1, steps=1)
    expect(page.locator("h1")).to_contain_text("At last")


def test_the_filter_and_the_order_outlast_back_and_a_reload(page, ended):
    page.goto(f"{ended.url}#campaign=done")
    page.get_by_label("Filter").fill("beaten")
    for _ in range(2):
        page.get_by_role("button", name="Estimate").click()
    expect(page.locator(TITLES)).to_have_text(["Third of 4", "Second best"])
    page.locator(TITLES).first.click()
    expect(page).to_have_title("PR 3: Third of 4 · done · Temper")
    for come_back in (page.go_back, page.reload):
        come_back()
        expect(page.locator(TITLES)).to_have_text(["Third of 4", "Second best"])
        expect(page.get_by_label("Filter")).to_have_value("beaten")
    expect(page).to_have_title("done · Temper")
    page.get_by_role("link", name="Board").click()
    expect(page.locator(TITLES)).to_have_count(5)
    expect(page.get_by_label("Filter")).to_have_value("")


def test_the_filter_finds_a_pr_by_its_number(page, ended):
    page.goto(f"{ended.url}#campaign=done")
    for text, titles in [
        ("PR 4", ["Straggler"]),
        ("#2", ["Champion"]),
        ("pr4", ["Straggler"]),
        ("PR #1, PR 4", ["Second best", "Straggler"]),
        ("PR 5", []),
    ]:
        page.get_by_label("Filter").fill(text)
        expect(page.locator(TITLES)).to_have_text(titles)
    page.get_by_role("link", name="Open PR 5").click()
    expect(page.locator("h1")).to_contain_text("Broken")


def test_changing_the_campaign_keeps_the_view(page, ended):
    page.goto(f"{ended.url}#campaign=done&view=ideas")
    expect(page.locator("h1")).to_have_text("Ideas of done")
    page.get_by_label("Campaign").select_option("other")
    expect(page.locator("h1")).to_have_text("Ideas of other")
