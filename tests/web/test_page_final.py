"""A campaign whose final has ended, on the page and in the report."""

import pytest
from playwright.sync_api import expect
from reading import TITLES, column, cut_off, datasets


@pytest.fixture
def report(ended, tmp_path):
    ended.temper("report", tmp_path / "report.html", "--campaign", "done")
    return (tmp_path / "report.html").as_uri()


def assert_plots_single_out_the_winner(page, plots):
    expect(page.locator("canvas")).to_have_count(plots)
    for plot in range(plots):
        prs = {label: [p.get("pr") for p in points] for label, points in datasets(page, plot)}
        assert prs["winner"] == [2]
        assert 2 not in prs["other PRs"]
        assert 6 not in prs["tied in the final"] + prs["other PRs"] + prs.get("best so far", [])


def test_the_winner_stays_the_winner_when_a_better_pr_comes_late(page, ended, report):
    page.goto(f"{ended.url}#campaign=done")
    expect(page.locator(TITLES)).to_have_text(
        ["Champion", "Second best", "Third of 4", "Straggler", "Latecomer"]
    )
    assert column(page, "Rank") == ["1", "2", "3", "4", "–"]
    expect(page.locator("#board .chip")).to_have_text(["winner", "beaten", "beaten", "post-hoc"])
    assert_plots_single_out_the_winner(page, 3)

    page.get_by_role("link", name="Public").click()
    expect(page.get_by_text("These are public scores")).to_be_visible()
    expect(page.locator("#board tbody tr").first).to_contain_text("Champion winner")
    assert_plots_single_out_the_winner(page, 2)

    page.get_by_role("link", name="Ideas").click()
    expect(page.locator("tbody tr").first).to_contain_text("1large winner")
    expect(page.get_by_role("row", name="Latecomer")).to_contain_text("–late post-hoc")
    expect(page.locator(".tree .chip.good")).to_have_text(["winner"])

    page.get_by_role("link", name="PRs").click()
    expect(page.get_by_role("heading", name="PRs of done")).to_be_visible()
    expect(page.get_by_role("row", name="Champion").locator(".chip")).to_have_text(["winner"])
    page.get_by_role("link", name="Latecomer").click()
    expect(page.locator(".lead")).to_contain_text("Not ranked")
    expect(page.locator(".lead")).not_to_contain_text("tied")

    page.goto(report)
    assert_plots_single_out_the_winner(page, 3)
    expect(page.locator("td[data-label=rank]").first).to_have_text("1")
    expect(page.locator("td[data-label=title]").first).to_have_text("Champion")
    assert "won the final" in ended.run("show", 2).stdout
    assert "not ranked" in ended.run("show", 6).stdout


def test_a_finalists_page_opens_with_the_verdict(page, ended):
    board = ended.temper("board", "--campaign", "done")
    for pr, fate, result in [(2, "won", "winner"), (1, "was beaten in", "beaten")]:
        page.goto(f"{ended.url}#view=pr&pr={pr}")
        first = page.locator(".card").first
        expect(first).to_contain_text(f"This PR {fate} the final. {board['conclusions'][0]}")
        expect(page.locator("h1 .chip")).to_have_text(result)
    page.goto(f"{ended.url}#view=pr&pr=4")
    expect(page.locator(".card").first).to_contain_text("Rank 4")


def test_finalists_are_shown_best_first_whoever_led(page, ended):
    def reverse(route):
        board = route.fetch().json()
        board["verdicts"][0]["finalists"].reverse()
        route.fulfill(json=board)

    page.route("**/api/board?*", reverse)
    page.goto(f"{ended.url}#campaign=done")
    expect(page.locator(".lead td a")).to_have_text(["Champion", "Second best", "Third of 4"])


def test_a_phone_shows_whole_numbers(page, ended, campaign, report):
    page.set_viewport_size({"width": 390, "height": 800})
    for url, sign in [
        (f"{campaign.url}#view=pr&pr=3", "preference_agreement"),
        (f"{ended.url}#view=pr&pr=2", "Sealed mean"),
        (f"{ended.url}#campaign=done", "Straggler"),
        (f"{ended.url}#campaign=done&view=prs", "Broken"),
        (f"{ended.url}#campaign=done&view=ideas", "Attempts"),
        (report, "Champion"),
    ]:
        page.goto(url)
        expect(page.get_by_text(sign).first).to_be_visible()
        assert cut_off(page) == [], url
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, url


def test_an_end_with_no_finalist_says_what_to_do(page, fleet, tmp_path):
    fleet.start()
    fleet.open()
    fleet.puppet()
    fleet.temper("campaign", "close", "--wait")
    fleet.temper("report", tmp_path / "report.html")
    for url in (fleet.url, (tmp_path / "report.html").as_uri()):
        page.goto(url)
        expect(page.get_by_text("ended with no finalist")).to_contain_text("campaign create")
        expect(page.locator("main")).not_to_contain_text("provisional")
