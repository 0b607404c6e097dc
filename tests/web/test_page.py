"""The built-in page and the HTML report, in Chromium."""

import time

from fleet import HOSTILE, ROOT, eventually
from playwright.sync_api import expect
from reading import TALLY, TITLES, column, datasets


def test_the_board_is_the_command_lines_and_sorts_and_filters(page, campaign):
    rows = campaign.temper("board")["rows"]
    page.goto(campaign.url)
    expect(page.locator(TITLES)).to_have_count(len(rows))
    assert column(page, "Estimate") == [f"{row['estimate']:.3f}" for row in rows]
    accuracies = sorted((f"{row['metrics']['test_acc']:.3f}" for row in rows), reverse=True)
    page.get_by_role("button", name="test_acc").focus()
    page.keyboard.press("Enter")
    assert column(page, "test_acc") == accuracies
    page.keyboard.press("Enter")
    assert column(page, "test_acc") == accuracies[::-1]
    page.keyboard.press("/")
    page.keyboard.type("gent")
    expect(page.locator(TITLES)).to_have_text(["Gentle"])

    page.get_by_role("link", name="Public").click()
    expect(page.get_by_text("These are public scores")).to_be_visible()
    public = campaign.temper("board", "--split", "public")["rows"]
    assert column(page, "Score") == [f"{row['score']:.3f}" for row in public]
    assert "Estimate" not in page.locator("#board th").all_inner_texts()


def test_a_pr_appears_within_two_seconds_and_the_page_survives_a_restart(page, campaign):
    page.goto(campaign.url)
    expect(page.locator(TITLES).first).to_be_visible()
    page.evaluate("window.neverReloaded = true")
    campaign.coordinator.kill()
    campaign.coordinator.wait()
    expect(page.get_by_role("alert")).to_contain_text("Cannot reach the coordinator")
    expect(page.locator(TITLES).first).to_be_visible()
    campaign.start()
    expect(page.locator("#link")).to_have_text("live")

    campaign.submit("--wait", title="Newcomer", lr=2e-3, steps=10)
    expect(page.get_by_role("link", name="Newcomer")).to_be_visible(timeout=2000)
    assert page.evaluate("window.neverReloaded")


def test_a_prs_page_has_its_story_and_its_text_stays_text(page, campaign):
    page.goto(campaign.url)
    page.locator(TITLES, has_text="onerror").click()
    expect(page.locator("h1")).to_contain_text('<img src=x onerror="window.hacked=1"> </script>')
    expect(page.get_by_role("row", name="lr")).to_have_text("lr0.010.001")
    expect(page.locator("#log")).to_contain_text("train 30/30")
    expect(page.locator("figcaption")).to_contain_text(["Training loss", "Scores along the way"])
    assert [point["y"] for point in datasets(page, 0)[0][1]] == campaign.temper("show", 3)["losses"]
    assert page.locator("img").count() == 0
    page.get_by_role("link", name="PR 2: Gentle").click()
    expect(page.get_by_text("Less is more.")).to_be_visible()
    page.get_by_role("link", name="PRs").click()
    page.get_by_role("link", name="Far too hot").click()
    expect(page.locator(".lead")).to_contain_text(campaign.temper("show", 4)["runs"][0]["reason"])
    page.goto(campaign.url + "#view=pr&pr=99")
    expect(page.get_by_text("there is no PR 99")).to_be_visible()


def test_every_view_fits_a_phone_and_the_theme_switches(page, campaign):
    page.set_viewport_size({"width": 360, "height": 740})
    for view, sign in [
        ("board", "Untouched"),
        ("prs", "Gentle"),
        ("fleet", "second-"),
        ("pr&pr=3", "Lineage"),
    ]:
        page.goto(f"{campaign.url}#view={view}")
        expect(page.get_by_text(sign).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, view
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.locator("#theme").click()
    page.reload()
    expect(page.locator("body")).not_to_have_css("background-color", light)


def test_a_questions_campaign_has_ideas_tables_and_its_own_words(page, fleet, tmp_path):
    fleet.start()
    data = ROOT / "examples/questions/practice"
    options = {"train": str(data / "train.jsonl"), "questions": str(data / "questions.csv")}
    options["panel_items"] = 10
    fleet.open(task="questions", options=options, ideas={"whole": "All."}, sealed_runs=3)
    fleet.spawn("temper-worker")
    fleet.submit("--wait", title="Plain", idea="whole", lr=3e-3, steps=60)
    fleet.temper("note", HOSTILE, "--idea", "whole")
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(f"{fleet.url}#view=ideas")
    expect(page.get_by_text("window.hacked")).to_be_visible()
    assert page.locator("img").count() == 0
    page.get_by_role("link", name="Plain").first.click()
    for table in fleet.temper("show", 1)["tables"]:
        heading = page.get_by_role("heading", name=f"{table['title']} ({table['total']})")
        expect(heading).to_be_visible()
        cells = [cell.strip() or "(empty)" for row in table["rows"] for cell in row]
        expect(page.locator(".card", has=heading).locator("td")).to_have_text(cells)
    assert page.locator("td.text").count() > 50
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    def silence(route):
        reply = route.fetch().json()
        reply["tables"] = [reply["tables"][0] | {"rows": [["Why?", "", " "]], "total": 1}]
        route.fulfill(json=reply)

    page.route("**/api/pr?*", silence)
    page.reload()
    expect(page.get_by_role("row", name="Why?")).to_have_text("Why?(empty)(empty)")

    fleet.temper("campaign", "close", "--wait")
    fleet.temper("report", tmp_path / "report.html")
    for url, words in [
        (fleet.url + "#split=heldout", "in 3 runs on the sealed questions"),
        (fleet.url + "#split=public", "from the questions that every author can see"),
        ((tmp_path / "report.html").as_uri(), "on the public questions"),
    ]:
        page.goto(url)
        expect(page.get_by_text(words)).to_be_visible()
        assert "topolog" not in page.locator("main").inner_text()
    assert "topolog" not in fleet.run("board").stdout


def test_the_report_needs_no_server(page, campaign, tmp_path):
    campaign.temper("report", tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("canvas")).to_have_count(3)
    expect(page.get_by_role("cell", name="</script>").first).to_be_visible()
    assert page.locator("img").count() == 0


def test_a_token_is_asked_for_and_empty_states_say_what_to_do(page, fleet):
    fleet.start("--http-token")
    page.goto(fleet.url)
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_text("the token is wrong")).to_be_visible()
    page.get_by_label("Token").fill(
        fleet.temper("token", "create", "v", "--role", "viewer")["token"]
    )
    page.keyboard.press("Enter")
    expect(page.get_by_text("No campaign yet")).to_be_visible()
    fleet.temper("campaign", "create", fleet.write("quiet.json", {}))
    expect(page.get_by_text("temper submit RECIPE")).to_be_visible()
    fleet.submit(lr=1e-3, steps=1)
    page.get_by_role("link", name="See the queue").click()
    expect(page.get_by_text("none is connected").first).to_be_visible()


def test_five_thousand_prs_are_all_there_and_the_front_is_right(page, large):
    start = time.monotonic()
    page.goto(large.url)
    page.wait_for_selector(TITLES)
    shown = time.monotonic()
    expect(page.locator(TALLY)).to_have_text("5,000 PRs")
    page.get_by_label("Filter").fill("#4321")
    assert page.locator(TITLES).all_inner_texts() == [
        "Made-up recipe 4321, with a title of the usual length"
    ]
    whole = time.monotonic()
    print(f"5,000 PRs: rows in {shown - start:.2f} s, all filtered in {whole - start:.2f} s")

    page.get_by_label("Filter").fill("")
    expect(page.locator("canvas")).to_have_count(3)
    eventually(lambda: len(dict(datasets(page, 0))["Pareto front"]) > 1)
    points = {
        (r["metrics"]["retention"], r["metrics"]["test_acc"]) for r in large.temper("board")["rows"]
    }
    front = {p for p in points if not any(q != p and q[0] >= p[0] and q[1] >= p[1] for q in points)}
    assert {(p["x"], p["y"]) for p in dict(datasets(page, 0))["Pareto front"]} == front
