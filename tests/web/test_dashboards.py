"""The dashboards against Grafana's published types, and the files that provision them."""

import enum
import importlib
import inspect
import json
import re
import subprocess
import typing

import pytest
import yaml
from fleet import ROOT
from grafana_foundation_sdk.models import dashboard, prometheus

MONITORING = ROOT / "deploy/monitoring"
FILES = sorted((ROOT / "dashboards").glob("*.json"))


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
def test_a_dashboard_has_grafanas_types_and_the_provisioned_source(file):
    document = json.loads(file.read_text())
    assert dashboard_problems(document) == []
    assert document["uid"] == f"temper-{file.stem}"
    (source,) = yaml.safe_load((MONITORING / "grafana-datasource.yaml").read_text())["datasources"]
    assert {panel["datasource"]["uid"] for panel in document["panels"]} == {source["uid"]}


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
    text = (ROOT / "dashboards/leaderboard.json").read_text()
    assert dashboard_problems(json.loads(text.replace(right, wrong)))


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
