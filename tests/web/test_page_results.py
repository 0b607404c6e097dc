"""What the page says of each PR's result, and of the fleet."""

import datetime
import json
import zoneinfo

from fleet import eventually, fetch
from playwright.sync_api import expect
from reading import TITLES, column, cut_off


def test_the_list_of_prs_gives_the_boards_figure(page, ended):
    page.goto(f"{ended.url}#campaign=done&view=prs")
    for row in ended.temper("board", "--campaign", "done")["rows"]:
        expect(page.get_by_role("row", name=row["title"])).to_contain_text(
            f"held-out estimate {row['estimate']:.3f}, from 3 runs"
        )


def test_the_board_has_its_goal_and_links_to_the_failures(page, ended):
    page.goto(f"{ended.url}#campaign=done")
    expect(page.get_by_text("Learn the game, and keep the tastes.")).to_be_visible()
    page.get_by_role("link", name="1 failed").click()
    expect(page.locator("h1")).to_have_text("Failed PRs of done")
    expect(page.locator("tbody .title a")).to_have_text(["Broken"])


def test_a_prs_scores_are_beside_its_parents(page, ended):
    own, parent = ended.temper("show", 2), ended.temper("show", 1)
    page.goto(f"{ended.url}#view=pr&pr=2")
    expect(page.locator("#scores tbody tr").first.locator("td")).to_have_text(
        [
            "score",
            f"{own['runs'][0]['score']:.3f}PR 1: {parent['runs'][0]['score']:.3f}",
            f"{own['row']['score']:.3f}PR 1: {parent['row']['score']:.3f}",
        ]
    )


def test_training_that_blew_up_is_not_shown_as_a_success(page, fleet):
    fleet.start()
    fleet.open(options={"panel_items": 10})
    fleet.spawn("temper-worker", "--threads", "1")
    fleet.submit(title="Sound", lr=1e-2, steps=10)
    assert fleet.submit("--wait", title="Wild", lr=1e6, steps=10) == 2
    assert fleet.temper("show", 2)["state"] == "scored"
    page.goto(fleet.url)
    expect(page.get_by_role("row", name="Wild")).to_contain_text("training blew up")
    expect(page.get_by_role("row", name="Sound")).not_to_contain_text("blew up")
    page.get_by_role("link", name="PRs").click()
    expect(page.locator("tbody .chip")).to_have_text(["blew up", "scored"])
    page.get_by_role("link", name="Wild").click()
    expect(page.locator(".lead")).to_contain_text("Its public run: training blew up")
    assert page.locator("main .chip.good").count() == 0
    assert "blew up" in fleet.run("report", "--format", "csv").stdout


def test_groups_are_in_numeric_order(page, fleet):
    fleet.start()
    fleet.open(group_by="lora.rank")
    fleet.puppet()
    for rank in (4, 16, 2):
        recipe = {"lr": rank / 20, "steps": 1, "weight_decay": 0.01, "lora": {"rank": rank}}
        fleet.submit("--runs", 3, "--wait", **recipe)
    page.goto(fleet.url)
    expect(page.locator(TITLES)).to_have_count(3)
    assert column(page, "lora.rank") == ["2", "4", "16"]
    page.get_by_role("button", name="lora.rank").click()
    assert column(page, "lora.rank") == ["16", "4", "2"]
    page.set_viewport_size({"width": 390, "height": 800})
    assert cut_off(page) == []


def test_the_fleet_gives_times_in_the_readers_zone(browser, fleet):
    fleet.start("--lease=3")
    fleet.puppet()

    def workers():
        return json.loads(fetch(fleet.url + "api/fleet"))["workers"]

    eventually(workers)
    fleet.processes[-1].kill()
    eventually(lambda: workers()[0]["state"] == "lost")
    zone = "Asia/Kolkata"
    seen = datetime.datetime.fromisoformat(workers()[0]["seen"]).astimezone(zoneinfo.ZoneInfo(zone))
    with browser.new_context(timezone_id=zone, locale="en-GB") as context:
        page = context.new_page()
        page.goto(f"{fleet.url}#view=fleet")
        expect(page.get_by_text("silent since")).to_contain_text(f"{seen:%Y, %H:%M}")
