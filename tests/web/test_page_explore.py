"""The parallel coordinates, and which settings matter."""

from fleet import HOSTILE
from playwright.sync_api import expect
from reading import TALLY, TITLES, axis, brush, cut_off, downloaded, listed


def test_a_brush_filters_and_a_click_undoes_it(page, varied):
    page.goto(f"{varied.url}#view=explore")
    expect(axis(page, "lr")).to_contain_text("log scale")
    expect(axis(page, "steps")).not_to_contain_text("log scale")
    brush(page, "lr", "0.001", "0.1")
    assert sorted(listed(page)) == [3, 4, 5, 6, 7, 8]
    brush(page, "optimizer", "muon", "muon")
    assert "is.optimizer=muon" in page.evaluate("location.hash")
    page.reload()
    expect(page.locator(".brush")).to_have_count(2)
    assert sorted(listed(page)) == [3, 5, 7]
    axis(page, "lr").locator(".rail").click()
    assert sorted(listed(page)) == [1, 3, 5, 7, 9, 11]

    axis(page, "steps").get_by_role("button").press("Enter")
    page.keyboard.press("Space")
    assert sorted(listed(page)) == [3, 9]
    page.keyboard.press("Escape")
    expect(page.get_by_label("Narrow by")).to_be_focused()


def test_a_line_names_its_pr_and_selects_it(page, varied):
    page.goto(f"{varied.url}#view=explore&columns=lr&filter=PR+1")
    rail = axis(page, "lr").locator(".rail").bounding_box()
    spot = rail["x"] + rail["width"] + 10, rail["y"] + rail["height"]
    page.mouse.move(*spot)
    expect(page.locator(".tip")).to_contain_text(f"PR 1: {HOSTILE[:40]}")
    expect(page.locator(".tip")).to_contain_text("lr: 1e-4")
    page.mouse.click(*spot)
    expect(page.get_by_label("Select PR 1", exact=True)).to_be_checked()
    assert page.locator("img").count() == 0


def test_what_matters_is_what_analyze_says(page, varied):
    page.goto(f"{varied.url}#view=explore")
    page.get_by_label("Metric").select_option("test_acc")
    page.reload()
    expect(page.locator(".axis button").last).to_have_text("test_acc")
    settings = varied.temper("analyze", "--metric", "test_acc")["importance"]
    rows = page.locator("#importance table").first.locator("tbody tr")
    expect(rows).to_contain_text(
        [f"{s['setting']}{s['importance']:.0%}{s['verdict']}" for s in settings]
    )
    assert settings[0]["setting"] == "lr"
    expect(rows.first).to_contain_text(f"+{settings[0]['effect']:.3f}")
    expect(page.locator(".effects table").first.locator("td.number")).to_have_text(
        [f"{point['estimate']:.3f}" for point in settings[0]["curve"]]
    )


def test_nothing_waits_for_the_analysis(page, varied):
    held = []
    page.route("**/api/importance?*", lambda route: held.append(route))
    page.goto(f"{varied.url}#view=explore")
    expect(page.get_by_text("Working out what matters")).to_be_visible()
    brush(page, "optimizer", "adamw", "adamw")
    expect(page.locator(TITLES)).to_have_count(6)
    for _ in range(2):
        page.wait_for_event("response", lambda reply: "api/status" in reply.url)
    assert len(held) == 1
    held[0].continue_()
    expect(page.locator("#importance")).to_contain_text("12 PRs")


def test_a_young_campaign_says_what_is_missing(page, fleet):
    fleet.start()
    fleet.open()
    fleet.puppet()
    page.goto(f"{fleet.url}#view=explore")
    expect(page.get_by_text("No score yet")).to_be_visible()
    expect(page.get_by_text("Nothing can be said yet")).to_be_visible()
    expect(page.get_by_role("button", name="Download CSV")).to_be_disabled()
    fleet.submit(lr=0.1, steps=1)
    expect(page.get_by_text("No setting varies yet")).to_be_visible()
    fleet.submit(lr=0.2, steps=1)
    expect(page.locator(".axis button")).to_have_text(["lr", "Score"])


def test_the_views_fit_a_phone(page, varied):
    page.set_viewport_size({"width": 360, "height": 740})
    for view, sign in [("explore", "Best minus worst"), ("compare&prs=1,12", "paired replicates")]:
        page.goto(f"{varied.url}#view={view}")
        expect(page.get_by_text(sign)).to_be_visible()
        assert cut_off(page) == [], view
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, view


def test_five_thousand_prs_take_few_elements_and_requests(page, large):
    asked = []
    page.on("request", lambda r: "/api/" in r.url and "status" not in r.url and asked.append(r.url))
    page.goto(f"{large.url}#view=explore")
    expect(page.locator(TALLY)).to_have_text("5,000 PRs")
    assert len(asked) <= 6
    asked.clear()
    brush(page, "lr", "1e-5", "1e-4")
    low, high = map(float, page.evaluate("location.hash").split("in.lr=")[1].split(".."))
    _, rows = downloaded(page)
    assert {int(row["pr"]) for row in rows} == {n for n in range(5001) if low <= n * 1e-7 <= high}
    assert len(rows) > 900
    expect(page.locator(TALLY)).to_have_text(f"{len(rows):,} of 5,000 PRs")
    assert page.locator("main *").count() < 3500
    assert all("importance" in url for url in asked)

    for box in page.locator("td.select input").all()[:12]:
        box.check()
    expect(page.locator("td.select input").nth(12)).to_be_disabled()
    page.get_by_label("Selection").get_by_role("link", name="Compare").click()
    expect(page.locator("#results th")).to_have_count(13)
    assert not any("settings" in url and url.endswith("after=0") for url in asked)
