"""The dashboards against Grafana's own types and library, and the files that provision them."""

import enum
import importlib
import inspect
import json
import re
import subprocess
import time
import typing

import pytest
import yaml
from fleet import HOSTILE, ROOT, Fleet, eventually
from grafana_foundation_sdk.models import dashboard, prometheus
from prometheus_server import MONITORING, scraping

FILES = sorted((ROOT / "dashboards").glob("*.json"))
LEADERBOARD = (ROOT / "dashboards/leaderboard.json").read_text()
COLUMNS = [
    "group", "rank", "pr", "title", "note", "estimate", "low", "high", "chance_best", "tied",
    "disagrees", "score", "runs", "y", "x",
]  # fmt: skip


def fields(kind):
    """By JSON key. Only the generated from_json says which key is which attribute."""
    hints = typing.get_type_hints(kind)
    source = inspect.getsource(kind.from_json)
    keys = dict(re.findall(r'if "(\w+)" in data:.*?args\["(\w+)"\]', source, re.DOTALL))
    return {key: hints[name] for key, name in keys.items()}


def problems(value, kind, path):
    """The SDK's own reader passes over unknown keys and wrong types, so this walks its types."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is typing.Union:
        return min(
            (problems(value, option, path) for option in arguments if option is not type(None)),
            key=len,
        )
    if origin is list and isinstance(value, list):
        return [
            p for i, item in enumerate(value) for p in problems(item, arguments[0], f"{path}[{i}]")
        ]
    if origin is dict and isinstance(value, dict):
        return [
            p for key, item in value.items() for p in problems(item, arguments[1], f"{path}.{key}")
        ]
    if kind is dashboard.Panel:
        return panel_problems(value, path)
    if hasattr(kind, "from_json") and isinstance(value, dict):
        return member_problems(value, fields(kind), path)
    if origin is typing.Literal:
        fits = value in arguments
    elif isinstance(kind, enum.EnumType):
        fits = value in [member.value for member in kind]
    else:
        fits = origin is None and isinstance(value, (int, float) if kind is float else kind)
    return [] if fits else [f"{path}: {value!r} is not a {kind}"]


def member_problems(value, known, path):
    found = []
    for key, item in value.items():
        if key in known:
            found += problems(item, known[key], f"{path}.{key}")
        elif key != "type":  # Where it is a constant, from_json does not read it.
            found.append(f"{path}.{key} is unknown")
    return found


def panel_problems(panel, path):
    plugin = importlib.import_module(f"grafana_foundation_sdk.models.{panel['type']}")
    known = fields(dashboard.Panel) | {
        "options": plugin.Options,
        "targets": list[prometheus.Dataquery],
        "fieldConfig": dashboard.FieldConfigSource,
    }
    custom = panel["fieldConfig"]["defaults"].get("custom")
    return member_problems(panel, known, path) + (
        problems(custom, plugin.FieldConfig, f"{path}.custom") if custom else []
    )


def dashboard_problems(document):
    return member_problems(
        document, fields(dashboard.Dashboard) | {"panels": list[dashboard.Panel]}, ""
    )


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_a_dashboard_has_grafanas_types(file):
    document = json.loads(file.read_text())
    assert dashboard_problems(document) == []
    assert document["uid"] == f"temper-{file.stem}"


def data_sources(value):
    """Those that any panel, query, variable or annotation names."""
    if isinstance(value, dict):
        return ([value["datasource"]] if "datasource" in value else []) + data_sources(
            list(value.values())
        )
    return [s for item in value for s in data_sources(item)] if isinstance(value, list) else []


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_a_dashboard_asks_whichever_prometheus_is_chosen(file):
    document = json.loads(file.read_text())
    choice, *variables = document["templating"]["list"]
    (source,) = yaml.safe_load((MONITORING / "grafana-datasource.yaml").read_text())["datasources"]
    assert (choice["type"], choice["query"], choice["hide"]) == ("datasource", source["type"], 0)
    assert "regex" not in choice and source["uid"] not in file.read_text()
    # Whatever names no data source would ask Grafana's default one.
    assert all("datasource" in asker for asker in document["panels"] + variables)
    for named in data_sources(document):
        assert named == {"type": "prometheus", "uid": "${" + choice["name"] + "}"}


def test_grafana_does_not_migrate_the_xy_chart():
    """It rewrites the options of one that has no version, or a version before 11.1."""
    (panel,) = [p for p in json.loads(LEADERBOARD)["panels"] if p["type"] == "xychart"]
    assert [int(part) for part in panel["pluginVersion"].split(".")] >= [11, 1]


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ('"gridPos"', '"gridpos"'),
        ('"stepAfter"', '"steps"'),
        ('"showHeader": true', '"showHeader": "yes"'),
        ('"format": "table"', '"format": "tabel"'),
        ('"refresh": 2', '"refresh": 7'),
    ],
)
def test_the_check_finds_a_planted_mistake(right, wrong):
    assert dashboard_problems(json.loads(LEADERBOARD.replace(right, wrong)))


@pytest.fixture(scope="module")
def scraped(tmp_path_factory):
    """A fleet whose three campaigns have nothing left to run, and a Prometheus of it."""
    fleet = Fleet(tmp_path_factory.mktemp("scraped"))

    def submit(campaign, runs, lr, **recipe):
        recipe = {"title": f"lr {lr}", "lr": lr, "steps": 1, "weight_decay": 0.02} | recipe
        fleet.submit("--campaign", campaign, "--runs", runs, **recipe)

    try:
        fleet.start()
        fleet.puppet()
        for name in ("replicated", "single"):
            fleet.open(name=name)
        fleet.open(name="grouped", group_by="lora.rank")
        # Past PR 9, the order of the labels is not that of the numbers.
        for tenths in (3, 9, 1, 7, 5, 8, 2, 6, 4):
            submit("replicated", 1 + tenths % 3, tenths / 10)
        submit("replicated", 3, 0.89, title=HOSTILE)
        submit("replicated", 1, 0.35, title="lr 0.3")
        # With no replicates there are no intervals, so five of the queries find nothing.
        for lr in (0.4, 0.6):
            submit("single", 1, lr)
        for rank, lr in ((2, 0.4), (4, 0.5), (2, 0.6), (4, 0.3)):
            submit("grouped", 4, lr, lora={"rank": rank})
        eventually(lambda: fleet.temper("queue")["total"] == 0)
        with scraping(fleet, tmp_path_factory.mktemp("prometheus")) as ask:
            yield fleet, ask
    finally:
        fleet.stop()


def transformed(ask, text, kind, campaign=""):
    """The tables that Grafana makes for the one panel of that kind in a dashboard's text."""
    (panel,) = [panel for panel in json.loads(text)["panels"] if panel["type"] == kind]
    assert all(t["instant"] and t["format"] == "table" for t in panel["targets"])
    now = time.time()  # Grafana asks all of a panel's queries about one moment.
    replies = [ask(t["expr"].replace("$campaign", campaign), time=now) for t in panel["targets"]]
    output = subprocess.check_output(
        ["node", ROOT / "tests/web/transform.cjs"],
        input=json.dumps({"panel": panel, "replies": replies}),
        text=True,
    )
    return panel, json.loads(output)


def records(table):
    """A table's rows, without their empty cells."""
    return [
        {
            name: cell
            for name, cell in zip(table["columns"], row, strict=True)
            if cell not in (None, "")
        }
        for row in table["rows"]
    ]


def board_records(fleet, campaign):
    """The same of `temper board`, where the labels are text."""
    rows = []
    for row in fleet.temper("board", "--campaign", campaign)["rows"]:
        row |= {
            "pr": str(row["pr"]),
            "title": row["title"].replace("\x1b", "\ufffd").replace("\n", " "),
            "note": "post-hoc" if row["post_hoc"] else None,
            "disagrees": None if row["low"] is None else int(row["disagrees"]),
            "tied": None if row["low"] is None else int(row["tied"]),
            "x": row["metrics"]["retention"],
            "y": row["metrics"]["test_acc"],
        }
        rows.append({name: row[name] for name in COLUMNS if row[name] is not None})
    return rows


def check_table(scraped, text, campaign):
    fleet, ask = scraped
    panel, tables = transformed(ask, text, "table", campaign)
    assert len(tables) == 1
    board = board_records(fleet, campaign)
    assert tables[0]["columns"] == [name for name in COLUMNS if name in tables[0]["columns"]]
    (order,) = panel["options"]["sortBy"]
    assert order["displayName"] in tables[0]["columns"]
    rows = sorted(
        records(tables[0]), key=lambda r: r.get(order["displayName"], 0), reverse=order["desc"]
    )
    # The panel mixes the groups, each of which has its own ranks.
    rows, board = (sorted(each, key=lambda row: row.get("group", "")) for each in (rows, board))
    assert rows == [pytest.approx(row, abs=1e-12) for row in board]
    return rows


@pytest.mark.parametrize(
    ("campaign", "count", "intervals", "groups"),
    [("replicated", 11, True, 1), ("single", 2, False, 1), ("grouped", 4, True, 2)],
)
def test_grafanas_transformations_give_temper_boards_rows(
    scraped, campaign, count, intervals, groups
):
    rows = check_table(scraped, LEADERBOARD, campaign)
    assert ["low" in row for row in rows] == [intervals] * count
    assert len({row.get("group") for row in rows}) == groups


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ('"id": "merge"', '"id": "concatenate"'),
        ('"renameByName"', '"renameBy"'),
        ('"Time": true', '"Time": true, "Value #H": true'),
        ('"Value #C": 6', '"Value #C": 60'),
        ('"Value #H": "score"', '"Value #H": "estimate", "Value #B": "score"'),
    ],
)
def test_the_comparison_finds_a_broken_transformation(scraped, right, wrong):
    with pytest.raises(AssertionError):
        check_table(scraped, LEADERBOARD.replace(right, wrong), "replicated")


def test_the_xy_chart_has_a_point_for_each_row(scraped):
    fleet, ask = scraped
    _, (table,) = transformed(ask, LEADERBOARD, "xychart", "replicated")
    # The chart takes the first column of numbers for x.
    assert table["columns"] == ["x", "y", "pr"]
    assert {pr: [x, y] for x, y, pr in table["rows"]} == {
        row["pr"]: pytest.approx([row["x"], row["y"]], abs=1e-12)
        for row in board_records(fleet, "replicated")
    }


def test_the_fleets_table_has_each_workers_state(scraped):
    _, (table,) = transformed(scraped[1], (ROOT / "dashboards/fleet.json").read_text(), "table")
    assert records(table) == [{"worker": "puppet", "state": "idle"}]


def test_compose_accepts_the_file_and_what_it_mounts_exists():
    command = ["docker-compose", "-f", MONITORING / "compose.yaml", "config", "--format", "json"]
    services = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)[
        "services"
    ]
    mounts = {
        v["target"]: v["source"]
        for s in services.values()
        for v in s["volumes"]
        if v["type"] == "bind"
    }
    assert all((ROOT / source).exists() for source in mounts.values())
    (provider,) = yaml.safe_load((MONITORING / "grafana-dashboards.yaml").read_text())["providers"]
    assert mounts[provider["options"]["path"]] == str(ROOT / "dashboards")
