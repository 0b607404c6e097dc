"""The settings as columns and filters of the board, and its CSV."""

import pytest
from fleet import HOSTILE
from playwright.sync_api import expect
from reading import TALLY, TITLES, column, downloaded, listed


def test_the_settings_that_vary_are_columns_and_sort_as_numbers(page, varied):
    page.goto(varied.url)
    expect(page.locator(TITLES)).to_have_count(12)
    headings = page.locator("#board th").all_inner_texts()
    assert {"lr", "steps", "optimizer", "lora.rank"} <= set(headings)
    assert not {"weight_decay", "lora.alpha", "lora.dropout"} & set(headings)
    rates = {pr["pr"]: pr["recipe"]["lr"] for pr in varied.temper("list")["prs"]}
    assert [float(lr) for lr in column(page, "lr")] == [rates[pr] for pr in listed(page)]
    page.get_by_role("button", name="lora.rank").click()
    assert column(page, "lora.rank") == ["2", "2", "4", "4", "16", "16"] + ["none"] * 6

    page.get_by_text("Columns").press("Enter")
    page.get_by_label("lora.alpha").press("Space")
    expect(page.get_by_label("lora.alpha")).to_be_focused()
    page.get_by_label("steps").uncheck()
    page.reload()
    expect(page.locator(TITLES)).to_have_count(12)
    assert column(page, "lora.alpha")[:6] == ["4", "4", "8", "8", "32", "32"]
    assert "steps" not in page.locator("#board th").all_inner_texts()


def test_filters_combine_and_are_in_the_address(page, varied):
    page.goto(varied.url)
    expect(page.locator(TITLES)).to_have_count(12)
    page.get_by_label("Narrow by").select_option("lr")
    page.get_by_label("From", exact=True).fill("1e-3")
    page.get_by_label("To", exact=True).fill("0.2")
    assert sorted(listed(page)) == [3, 4, 5, 6, 7, 8, 9]
    page.get_by_label("Narrow by").select_option("lora.rank")
    page.get_by_label("none (6)").check()
    page.get_by_label("16 (2)").check()
    page.reload()
    expect(page.locator(TALLY)).to_have_text("5 of 12 PRs")
    assert sorted(listed(page)) == [3, 4, 5, 6, 7]
    expect(page.locator(".pill")).to_have_text(["lr: 0.001 to 0.2×", "lora.rank: none or 16×"])

    page.get_by_role("link", name="Explore").click()
    expect(page.locator(".brush")).to_have_count(3)
    page.get_by_label("Remove lr").click()
    expect(page.locator(TALLY)).to_have_text("8 of 12 PRs")


@pytest.mark.parametrize(
    ("address", "prs"),
    [
        ("is.lr=1e-3", [3]),
        ("in.lr=0.3..", [10, 11, 12]),
        ("in.test_acc=0.4..0.5", [11]),
        ("in.lr=low..high&columns=nothing&sort=nothing&prs=x,-1", list(range(1, 13))),
        ("is.__proto__=<img src=x>", []),
    ],
)
def test_an_address_can_be_written_by_hand(page, varied, address, prs):
    page.goto(f"{varied.url}#{address}")
    expect(page.locator(TALLY)).to_contain_text("12 PRs")
    assert sorted(listed(page)) == prs
    assert page.locator("img").count() == 0


def test_the_csv_has_the_rows_as_filtered_and_no_formula(page, varied):
    page.goto(f"{varied.url}#in.lr=..0.002&sort=lr")
    text, rows = downloaded(page)
    assert text.count("\r\n") == text.count("\n") == 5
    assert [row["pr"] for row in rows] == ["1", "2", "3", "4"]
    assert rows[0]["title"].startswith("'" + HOSTILE[:40])
    assert rows[0]["title"].endswith('"quoted" \\')
    assert "\x1b" not in text
    assert [row["title"] for row in rows[1:]] == ["'@SUM(A1); -1", "-1.5", "Try 4"]
    assert [row["lora.rank"] for row in rows] == ["2", "", "", "16"]
    assert {row["batch_size"] for row in rows} == {"16"}
    board = {row["pr"]: row for row in varied.temper("board")["rows"]}
    for row in rows:
        own = board[int(row["pr"])]
        expected = own["metrics"] | {key: own[key] for key in ("rank", "estimate", "low", "score")}
        assert {key: float(row[key]) for key in expected} == expected


def test_a_deleted_campaigns_settings_do_not_outlive_it(page, fleet):
    def search(*rates):
        fleet.open(name="again")
        return [fleet.submit("--wait", lr=lr, steps=1) for lr in rates]

    fleet.start()
    fleet.puppet()
    search(0.2, 0.1)
    page.goto(f"{fleet.url}#campaign=again")
    expect(page.locator("td.setting")).to_have_text(["0.2", "0.1"])
    fleet.temper("campaign", "close", "--wait")
    fleet.temper("campaign", "delete", "again", "--yes")
    expect(page.get_by_text("There is no campaign “again”")).to_be_visible()
    search(0.5, 0.4, 0.3)
    expect(page.locator("td.setting")).to_have_text(["0.5", "0.4", "0.3"])


def test_a_single_lora_recipe_gets_one_column(page, fleet):
    fleet.start()
    fleet.open(name="pair")
    fleet.puppet()
    fleet.submit("--wait", title="Plain", lr=0.1, steps=1)
    fleet.submit("--wait", title="Adapted", lr=0.1, steps=1, lora={"rank": 8})
    page.goto(fleet.url)
    expect(page.get_by_role("button", name="lora.")).to_have_text(["lora.rank"])
