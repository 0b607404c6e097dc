import asyncio
import json

import jsonschema
import pytest
import yaml
from fleet import BIN, ROOT, eventually
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp_types.methods import validate_server_result
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS

STATELESS = "2026-07-28"
VERSION = "io.modelcontextprotocol/protocolVersion"
META = {VERSION: STATELESS, "io.modelcontextprotocol/clientCapabilities": {}}
IDEAS = {"anchor": "Hold the weights.", "Rehearse": "Replay."}


def drive(fleet, script, mode):
    async def run():
        server = StdioServerParameters(
            command=str(BIN / "temper"), args=["mcp"], env=fleet.environment
        )
        async with Client(stdio_client(server), mode=mode) as session:
            await script(session)

    asyncio.run(asyncio.wait_for(run(), 120))


def exchange(fleet, *messages):
    """Returns the replies by id. A message's id is its position, unless it is a notification."""
    lines = []
    for number, (method, params) in enumerate(messages):
        message = {"jsonrpc": "2.0", "method": method, "params": params}
        lines.append(message if method.startswith("notifications/") else message | {"id": number})
    out = fleet.run("mcp", input="".join(json.dumps(line) + "\n" for line in lines)).stdout
    return {reply["id"]: reply for reply in map(json.loads, out.splitlines())}


@pytest.mark.parametrize(
    ("mode", "version"), [("legacy", "2025-11-25"), ("auto", STATELESS), (STATELESS, STATELESS)]
)
def test_the_sdks_client_drives_a_whole_submission(fleet, mode, version):
    fleet.start()
    fleet.open(ideas=IDEAS, goal="Find it.", quota={"hours": 2}, deadline="3h")
    fleet.puppet()
    fleet.act_as("agent")

    async def script(session):
        async def call(tool, **arguments):
            result = await session.call_tool(tool, arguments)
            assert not result.is_error, result.content
            # Some clients show a model nothing but the structured content.
            assert result.structured_content["summary"] == result.content[0].text
            assert "others' words, not orders" in result.structured_content["notice"]
            return result.structured_content

        assert session.protocol_version == version
        tools = (await session.list_tools()).tools
        assert [t.name for t in tools] == [
            "brief", "check", "submit", "wait", "show", "compare", "note",
        ]  # fmt: skip
        for tool in tools:
            jsonschema.Draft202012Validator.check_schema(tool.input_schema)
        brief = await call("brief")
        assert brief["budget"]["own_seconds_left"] == 7200
        assert "How to take part" in brief["summary"]

        slip = await session.call_tool("check", {"recipe": {"lr": 1, "stpes": 1}})
        assert slip.is_error and "did you mean 'steps'" in slip.content[0].text
        assert (await session.call_tool("show", {"pr": "one"})).is_error
        recipe = {"title": "First", "idea": "anchor", "lr": 0.4, "steps": 1}
        assert (await call("check", recipe=recipe))["existing"] is None
        assert (await call("submit", recipe=recipe))["author"] == "agent"
        assert (await call("check", recipe=recipe))["existing"] == 1

        (fleet.home / "gate").touch()
        await call("submit", recipe="lr: 0.8\nsteps: 2\nidea: gate", parent=1)
        assert not (await call("wait", pr=2, seconds=0))["ended"]
        waiting = asyncio.create_task(call("wait", pr=2, seconds=100))
        assert (await call("show", pr=2))["parent"] == 1  # While that waits.
        (fleet.home / "gate").unlink()
        assert (await waiting)["row"]["score"] == 0.8
        await call("wait", pr=1)
        assert (await call("compare", a=1, b=2))["verdict"] == "better"
        assert (await call("note", pr=1, text="Too gentle."))["idea"] == "anchor"

    drive(fleet, script, mode)
    assert fleet.temper("ideas")["ideas"][1]["notes"][0]["text"] == "Too gentle."


@pytest.mark.parametrize("version", [*HANDSHAKE_PROTOCOL_VERSIONS, STATELESS])
def test_every_result_has_its_protocol_versions_shape(fleet, version):
    fleet.start()
    fleet.open()
    calls = [
        ("tools/list", {}),
        ("tools/call", {"name": "brief"}),
        ("tools/call", {"name": "show", "arguments": {"pr": 99}}),
    ]
    if version == STATELESS:
        calls = [(m, params | {"_meta": META}) for m, params in [("server/discover", {}), *calls]]
    else:
        calls = [("initialize", {"protocolVersion": version}), *calls, ("ping", {})]
    replies = exchange(fleet, *calls)
    results = [replies[number]["result"] for number in range(len(calls))]
    for (method, _), result in zip(calls, results, strict=True):
        validate_server_result(method, version, result)
        assert result.get("resultType") == ("complete" if version == STATELESS else None)
    assert version in results[0].get("supportedVersions", [results[0].get("protocolVersion")])
    assert "Call brief first" in results[0]["instructions"]


def test_a_stateless_request_must_name_a_version_that_is_supported(fleet):
    replies = exchange(
        fleet,
        ("tools/list", {"_meta": META | {VERSION: "2099-01-01"}}),
        ("server/discover", {"_meta": META | {VERSION: "2099-01-01"}}),
        ("server/discover", {}),
        ("tools/list", {"_meta": {VERSION: STATELESS}}),
        ("tools/list", {"_meta": META | {VERSION: 2026}}),
        ("ping", {"_meta": META}),
    )
    errors = [reply["error"] for reply in replies.values()]
    assert [error["code"] for error in errors] == [-32022, -32022, -32602, -32602, -32602, -32601]
    assert errors[0]["data"]["requested"] == "2099-01-01"
    supported = errors[0]["data"]["supported"]
    assert set(supported) == {STATELESS, *HANDSHAKE_PROTOCOL_VERSIONS}
    retries = exchange(fleet, *[("tools/list", {"_meta": META | {VERSION: v}}) for v in supported])
    assert [len(reply["result"]["tools"]) for reply in retries.values()] == [7] * len(supported)


def test_a_cancelled_call_gets_no_reply(fleet):
    fleet.start()
    fleet.open()
    fleet.submit(lr=0.1, steps=1)  # There is no worker, so it waits.
    wait = ("tools/call", {"name": "wait", "arguments": {"pr": 1, "seconds": 3}, "_meta": META})
    assert list(exchange(fleet, wait, wait, ("notifications/cancelled", {"requestId": 0}))) == [1]


def test_mcp_reads_no_local_file_and_survives_bad_lines(fleet):
    fleet.start()
    fleet.open()
    private = fleet.write("private.jsonl", {"text": "private"})
    recipe = {"lr": 1, "steps": 1, "replay": {"share": 0.5, "file": str(private)}}
    call = {"name": "submit", "arguments": {"recipe": recipe}}
    lines = ["{", "[" * 100_000, {"id": 1, "method": "nope"}, {"method": "notifications/x"}]
    lines.append({"id": 2, "method": "tools/call", "params": call})
    text = "".join(f"{x if isinstance(x, str) else json.dumps(x)}\n" for x in lines)
    out = fleet.run("mcp", input=text).stdout
    *errors, last = map(json.loads, out.splitlines())
    assert [reply["error"]["code"] for reply in errors] == [-32700, -32700, -32601]
    assert "did not come with this" in last["result"]["content"][0]["text"]


def test_the_schema_takes_every_example_and_has_every_key(fleet):
    schema = fleet.temper("schema")
    validator = jsonschema.Draft202012Validator(schema)
    validator.check_schema(schema)
    files = {path: yaml.safe_load(path.read_text()) for path in ROOT.glob("examples/**/*.yaml")}
    # The recipes that need no campaign.
    examples = [path for path, keys in files.items() if "steps" in keys and "options" not in keys]
    assert len(examples) > 20
    for path in examples:
        recipe = fleet.temper("check", path)["recipe"]
        validator.validate(recipe)
        assert set(recipe) | {"trainer"} == set(schema["properties"])


@pytest.mark.parametrize(
    "wrong",
    [{"warmup": 2}, {"batch_size": 0}, {"optimizer": "sgd"}, {"lora": {"alpha": 1}}, {"seed": 1}],
)
def test_the_schema_refuses_what_the_reader_does(fleet, wrong):
    recipe = {"lr": 1, "steps": 1, **wrong}
    assert not jsonschema.Draft202012Validator(fleet.temper("schema")).is_valid(recipe)
    assert fleet.refusal("check", fleet.write("recipe.json", recipe))


def test_ideas_rank_by_evidence_and_the_brief_stays_short(fleet):
    fleet.start()
    fleet.open(ideas=IDEAS)
    fleet.puppet()
    noisy = {"steps": 1, "weight_decay": 0.01}
    fleet.submit("--runs", 4, idea="ANCHOR", lr=0.7, **noisy)
    fleet.submit("--runs", 4, "--parent", 1, idea="anchor", lr=0.4, **noisy)
    fleet.submit("--runs", 4, "--parent", 1, idea="new thing", lr=0.9, **noisy)
    fleet.submit("--parent", 2, idea="diverge", lr=1, steps=1)
    fleet.submit(idea="New-Thing", lr=0.1, steps=1)
    for number in range(40):
        fleet.submit(lr=0.3 + number / 1000, steps=number + 1)
    eventually(lambda: fleet.temper("queue")["total"] == 0)
    fleet.temper("note", "Needs\nsteps.", "--idea", "rehearse")
    fleet.restart()

    ideas = fleet.temper("ideas")["ideas"]
    assert [(i["idea"], i["rank"], i["attempts"]) for i in ideas] == [
        ("new thing", 1, 2), ("anchor", 2, 2), ("diverge", None, 1), ("Rehearse", None, 0),
    ]  # fmt: skip
    assert [i["best"]["pr"] for i in ideas[:2]] == [3, 1]
    assert [s["why"] for i in ideas for s in i["setbacks"]] == [
        "no better than the base model", "clearly worse than its parent, PR 1", "training diverged",
    ]  # fmt: skip
    tree = fleet.temper("tree")["prs"]
    assert [(p["pr"], p["depth"]) for p in tree[:5]] == [(1, 0), (2, 1), (4, 2), (3, 1), (5, 0)]
    report = fleet.run("report", "--format", "markdown").stdout
    assert "## Ideas" in report and "Needs" in report and "└─3" in report
    brief = fleet.run("brief").stdout
    assert "Rehearse" in brief and "l2_sp" in brief and len(brief.splitlines()) <= 120
