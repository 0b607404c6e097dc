"""A real Prometheus scrapes a live campaign, and answers every panel's query."""

import json
import os
import re
import subprocess

import pytest
import yaml
from fleet import BIN, ROOT, eventually, fetch, free_port
from prometheus_server import MONITORING, scraping

DASHBOARDS = {
    path.stem: json.loads(path.read_text()) for path in (ROOT / "dashboards").glob("*.json")
}
CAP = 10_000


def promtool(*arguments, **options):
    subprocess.run([os.environ["TEMPER_PROMTOOL"], *arguments], check=True, text=True, **options)


@pytest.fixture(scope="module")
def card_worker(campaign):
    """A worker with a made-up card, too full to be given a run. Returns its metrics' address."""
    tool = campaign.folder / "nvidia-smi"
    tool.write_text("#!/bin/sh\necho 'GPU-1, 60000, 75'\n")
    tool.chmod(0o700)
    port = free_port()
    cards = json.dumps({"gpus": [{"uuid": "GPU-1", "memory_bytes": 80_000_000_000}]})
    worker = campaign.spawn(
        "temper-worker",
        "--name",
        "cards",
        "--runner",
        BIN / "temper-puppet",
        "--metrics-port",
        str(port),
        PATH=str(campaign.folder),
        PUPPET_GPUS=cards,
    )
    eventually(lambda: "temper_gpu_utilization_ratio" in fetch(campaign.url + "metrics"))
    yield f"127.0.0.1:{port}"
    worker.terminate()


@pytest.fixture(scope="module")
def query(campaign, card_worker, tmp_path_factory):
    with scraping(campaign, tmp_path_factory.mktemp("prometheus"), [card_worker]) as ask:
        yield lambda text: ask(text.replace("$campaign", "live").replace("$__rate_interval", "1m"))


def test_every_panel_and_variable_has_data(query):
    asked = 0
    for dashboard in DASHBOARDS.values():
        for panel in dashboard["panels"]:
            for target in panel["targets"]:
                assert [s for s in query(target["expr"]) if s["value"][1] != "NaN"], (
                    panel["title"],
                    target["expr"],
                )
                asked += 1
    assert asked > 30
    values = {}
    for variable in DASHBOARDS["leaderboard"]["templating"]["list"]:
        if variable["type"] == "datasource":
            continue
        selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
        values[variable["name"]] = {series["metric"][label] for series in query(selector)}
    assert values == {"campaign": {"live"}, "x": {"retention"}, "y": {"test_acc"}}


def test_the_table_equals_temper_board(query, campaign):
    (panel,) = [p for p in DASHBOARDS["leaderboard"]["panels"] if p["type"] == "table"]
    names = panel["transformations"][1]["options"]["renameByName"]
    table = {}
    for target in panel["targets"]:
        for series in query(target["expr"]):
            row = table.setdefault(int(series["metric"]["pr"]), {})
            row.update({"title": series["metric"]["title"]} if "title" in series["metric"] else {})
            row[names[f"Value #{target['refId']}"]] = float(series["value"][1])
    board = campaign.temper("board")["rows"]
    assert len(board) == len(table) >= 3
    for row in board:
        shown = table[row["pr"]]
        # Control characters are replaced, and the rest is as it was written.
        assert shown.pop("title") == row["title"].replace("\x1b", "\ufffd").replace("\n", " ")
        row.update(x=row["metrics"]["retention"], y=row["metrics"]["test_acc"])
        assert shown == pytest.approx(
            {name: float(row[name]) for name in names.values()}, abs=1e-12
        )


def test_every_alert_reads_series_that_exist(query):
    for rule in yaml.safe_load((MONITORING / "alerts.yaml").read_text())["groups"][0]["rules"]:
        for selector in re.findall(r"\b(?:temper_\w+|up)(?:\{[^}]*\})?", rule["expr"]):
            assert query(selector), selector


def test_promtool_accepts_the_metrics_the_configuration_and_the_alerts(campaign, card_worker):
    for url in (campaign.url, f"http://{card_worker}/"):
        promtool("check", "metrics", input=fetch(url + "metrics"))
    promtool("check", "config", MONITORING / "prometheus.yaml")
    promtool("test", "rules", ROOT / "tests/web/alerts_test.yaml")


def test_five_thousand_prs_and_two_hundred_restarts_add_no_series(large):
    def series():
        lines = fetch(large.url + "metrics").splitlines()
        return {
            line.rsplit(" ", 1)[0] for line in lines if not line.startswith(("#", "temper_rpc"))
        }

    large.temper("campaign", "pause")
    counts = []
    for start in range(1, 201):
        worker = large.spawn("temper-worker", "--name", "box", "--runner", BIN / "temper-puppet")
        eventually(lambda: fetch(large.url + "api/fleet").count('"id"') == start)  # noqa: B023
        worker.kill()
        worker.wait()
        if start in (1, 200):
            counts.append(series())
    assert counts[0] == counts[1]
    assert 50 * 12 <= len(counts[1]) < CAP / 5
