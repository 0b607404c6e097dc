"""The HTTP routes that list records carry summaries."""

import json

from fleet import fetch
from playwright.sync_api import expect

PROMPTS = [f"{i} {'tea ' * 975}" for i in range(250)]


def test_large_recipes_make_small_lists(page, fleet):
    fleet.start()
    fleet.open(name="fixed", fixed={"kl": {"prompts": PROMPTS, "weight": 1}})
    fleet.open(name="bulky")
    fleet.puppet()
    flags = ["--campaign", "bulky", "--wait"]
    replay = {"share": 0.1, "prompts": PROMPTS}
    fleet.submit(
        *flags, hypothesis="Small.", lr=0.1, steps=1, replay=replay | {"prompts": ["Tea?"]}
    )
    for steps in range(2, 7):
        fleet.submit(*flags, idea="bulk", hypothesis="x" * 9000, lr=0.1, steps=steps, replay=replay)

    for route in ("status", "board", "prs", "ideas", "tree", "fleet"):
        assert len(fetch(f"{fleet.url}api/{route}?campaign=bulky")) < 50_000, route
    large, *_, small = json.loads(fetch(fleet.url + "api/prs?campaign=bulky"))["prs"]
    assert large["abridged"] == ["recipe.hypothesis", "recipe.replay.prompts"]
    assert large["recipe"]["steps"] == 6
    del small["row"]
    assert small == fleet.temper("list", "--campaign", "bulky")["prs"][0]
    whole = json.loads(fetch(fleet.url + "api/pr?pr=6"))
    assert len(whole["recipe"]["replay"]["prompts"]) == len(PROMPTS)

    page.goto(f"{fleet.url}#campaign=bulky&view=prs")
    expect(page.locator("tbody tr")).to_have_count(6)
