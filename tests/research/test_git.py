import subprocess
import time
from itertools import pairwise

import pytest
from fleet import eventually
from github import TOKEN, GitHub


class Remote:
    """A bare repository, and a clone that pushes to it."""

    def __init__(self, folder):
        self.bare, self.clone = folder / "recipes.git", folder / "clone"
        for flags in (["--bare", self.bare], [self.clone]):
            subprocess.run(["git", "init", "--quiet", *flags], check=True, capture_output=True)

    def git(self, *words, date=None):
        who = ["-c", "user.name=agent-1", "-c", "user.email=agent@example.org"]
        dated = ["env", f"GIT_COMMITTER_DATE={date}"] if date else []
        command = [*dated, "git", "-C", self.clone, *who, *words]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    def push(self, ref, recipe, message="A try", date=None, **files):
        for name, text in {"recipe.yaml": recipe, **files}.items():
            (self.clone / name).write_text(text)
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", message, date=date)
        self.git("push", "--force", self.bare, f"HEAD:{ref}")
        return self.git("rev-parse", "HEAD")


@pytest.fixture
def remote(tmp_path):
    return Remote(tmp_path)


@pytest.fixture
def github(fleet):
    server = GitHub()
    fleet.environment["TEMPER_GITHUB_TOKEN"] = TOKEN
    yield server
    server.shutdown()


def watch(fleet, remote, github=None, campaign=None, **keys):
    fleet.start()
    git = {"repository": str(remote.bare), "every": "1s", **keys}
    if github:
        git |= {"github": "lab/recipes", "github_api": github.url}
    fleet.open(git=git, **(campaign or {}))
    fleet.puppet()


def prs(fleet):
    return fleet.temper("list")["prs"]


def test_a_push_is_scored_and_posted_once_through_lost_replies_and_restarts(fleet, remote, github):
    for number in range(230):
        github.comment("issues/7", f"chatter {number}")
    github.mishaps["comments"] = ["lost"]
    github.mishaps["statuses"] = ["lost"]
    watch(fleet, remote, github, pulls=True)
    (fleet.home / "gate").touch()
    sha = remote.push("refs/pull/7/head", "{lr: 0.625, steps: 1, idea: gate}", "Warm\n\nIt helps.")
    eventually(lambda: github.ours("issues/7"))
    fleet.restart()
    (fleet.home / "gate").unlink()
    eventually(lambda: "| heldout | 1 | 0.625 |" in github.ours("issues/7")[0])
    fleet.restart()
    later = remote.push("refs/pull/8/head", "{lr: 0.25, steps: 1}")
    eventually(lambda: "success" in github.states(later))

    assert len(github.ours("issues/7")) == 1
    assert github.states(sha) == ["pending", "success"]
    assert "0.625" in github.statuses[sha][0]["description"]
    first, _ = prs(fleet)
    assert (first["title"], first["recipe"]["hypothesis"]) == ("Warm", "It helps.")
    assert (first["commit"]["sha"], first["author"]) == (sha, "git:agent-1")
    assert any("page=3" in path for _, _, path in github.requests)


def test_a_new_push_supersedes_and_a_broken_one_gets_its_error(fleet, remote, github):
    watch(fleet, remote, github, {"quota": {"prs": 1}}, pulls=True)
    (fleet.home / "gate").touch()
    ref = "refs/pull/1/head"
    first = remote.push(ref, "{lr: 0.5, steps: 1, idea: gate}")
    eventually(lambda: github.states(first))
    second = remote.push(ref, "{lr: 0.75, steps: 1}")
    eventually(lambda: "success" in github.states(second))
    old, new = prs(fleet)
    assert (old["state"], old["superseded_by"], new["parent"]) == ("cancelled", 2, 1)
    assert github.states(first) == ["pending", "error"]

    broken = remote.push(ref, "steps: 1\n'@everyone ```': 1")
    eventually(lambda: "refused" in github.ours("issues/1")[0])
    assert "````text\nrecipe.yaml:2: unknown key '@everyone ```'" in github.ours("issues/1")[0]
    assert github.states(broken) == ["failure"]

    github.comments["issues/1"].clear()  # Someone deleted it.
    (fleet.home / "gate").unlink()
    remote.push(ref, "{lr: 0.5, steps: 1, idea: gate}", "Back to the first")
    eventually(lambda: any("PR 1: scored" in body for body in github.ours("issues/1")))
    assert [pr["superseded_by"] for pr in prs(fleet)] == [None, 1]


def test_rate_limits_and_faults_are_waited_out(fleet, remote, github):
    watch(fleet, remote, github, branches="try/")
    reset = int(time.time()) + 12
    github.mishaps["statuses"] = [
        (429, {"Retry-After": 4}),
        (403, {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": reset}),
        (502, {}),
    ]
    sha = remote.push("refs/heads/try/a", "{lr: 0.5, steps: 1}")
    eventually(lambda: "429" in "".join(fleet.temper("heads")["troubles"]))
    eventually(lambda: "0.500" in "".join(github.ours(f"commits/{sha}")))
    changes = [at for at, method, _ in github.requests if method != "GET"]
    assert not [at for at, _, _ in github.requests if changes[0] < at < changes[0] + 4]
    assert not [at for at, _, _ in github.requests if changes[1] < at < reset]
    assert all(later - earlier >= 1 for earlier, later in pairwise(changes))
    assert len(github.ours(f"commits/{sha}")) == 1


def test_only_the_watched_refs_count_and_old_pull_requests_are_left(fleet, remote):
    remote.push("refs/pull/1/head", "{lr: 0.1, steps: 1}", date="2020-01-01T00:00:00Z")
    remote.push("refs/heads/try/early", "{lr: 0.2, steps: 1}", date="2020-01-01T00:00:00Z")
    remote.push("refs/heads/main", "{lr: 0.3, steps: 1}")
    watch(fleet, remote, branches="try/", pulls=True, merge_requests=True)
    eventually(lambda: prs(fleet))
    remote.push("refs/merge-requests/4/head", "{lr: 0.4, steps: 1}", date="2020-01-01T00:00:00Z")
    remote.push("refs/heads/try/twin", "{steps: 1, lr: 2e-1}")
    eventually(lambda: len(fleet.temper("heads")["heads"]) == 3)
    assert [pr["recipe"]["lr"] for pr in prs(fleet)] == [0.2, 0.4]
    assert [head["pr"] for head in fleet.temper("heads")["heads"]] == [1, 1, 2]


def test_submit_pins_a_commit_with_its_files(fleet, remote):
    fleet.start()
    fleet.open()
    recipe = "{lr: 1, steps: 1, title: Its own, replay: {share: 0.5, file: chats.jsonl}}"
    files = {"chats.jsonl": '{"text": "committed"}\n'}
    sha = remote.push("refs/heads/idea", recipe, "Subject\n\nBody: of it", **files)
    (remote.clone / "chats.jsonl").write_text("not committed")
    made = fleet.temper("submit", "--git", f"file://{remote.bare}", "--ref", "idea")
    assert (made["title"], made["recipe"]["hypothesis"]) == ("Its own", "Body: of it")
    assert (made["commit"]["sha"], made["commit"]["fetched"]) == (sha, False)
    assert fleet.temper("submit", "--git", remote.clone, "--ref", sha[:8])["duplicate"]
    fleet.temper("source", 1, fleet.folder / "source")
    assert "committed" in (fleet.folder / "source/chats.jsonl").read_text()

    assert "cannot find 'nope'" in fleet.refusal("submit", "--git", remote.clone, "--ref", "nope")
    remote.push("refs/heads/idea", recipe.replace("chats.jsonl", "../outside.jsonl"))
    assert "has no file ../outside.jsonl" in fleet.refusal("submit", "--git", remote.clone)


def test_only_an_admin_has_the_coordinator_fetch(fleet, remote):
    fleet.start()
    file = fleet.write("c.json", {"git": {"repository": str(remote.bare), "pulls": True}})
    fleet.act_as("agent")
    assert "needs the admin role" in fleet.refusal("campaign", "create", file)


def test_a_branch_and_its_pull_request_move_as_one(fleet, remote):
    watch(fleet, remote, None, {"quota": {"prs": 1}}, branches="try/", pulls=True)
    (fleet.home / "gate").touch()
    for count, recipe in enumerate(["{lr: 1, steps: 1, idea: gate}", "{lr: 2, steps: 1}"], 1):
        remote.push("refs/heads/try/a", recipe)
        remote.git("push", "--force", remote.bare, "HEAD:refs/pull/1/head")
        eventually(
            lambda n=count: [head["pr"] for head in fleet.temper("heads")["heads"]] == [n, n]
        )
    assert (prs(fleet)[0]["state"], prs(fleet)[0]["superseded_by"]) == ("cancelled", 2)
    remote.git("push", remote.bare, ":refs/heads/try/a")
    eventually(lambda: len(fleet.temper("heads")["heads"]) == 1)
