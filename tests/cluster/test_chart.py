"""The chart's values, as a real API server and its controllers act on them."""

import json
import shlex
import subprocess

import pytest
import yaml
from fleet import ROOT, eventually
from kube import Kube

CHART = ROOT / "deploy/helm/temper"
BASE = {
    "image": "temper:old",
    "insecure": True,
    "workers": {"replicas": 1, "tokenSecret": "worker"},
}
OWN_PROFILE = {"type": "Localhost", "localhostProfile": "temper"}


class Release:
    """The chart, in a namespace of its own."""

    def __init__(self, kube, fleet, namespace):
        self.kube, self.fleet, self.namespace = kube, fleet, namespace

    def kubectl(self, *words):
        return self.kube.must("kubectl", "--namespace", self.namespace, *words)

    def list(self, kind):
        return json.loads(self.kubectl("get", kind, "-o", "json"))["items"]

    def install(self, **values):
        self.kube.must(
            "helm", "upgrade", "--install", "temper", CHART, "--namespace", self.namespace,
            "--create-namespace", "--values", self.fleet.write("values.json", BASE | values),
        )  # fmt: skip

    def coordinator(self):
        return self.list("statefulsets")[0]["spec"]["template"]["spec"]

    def worker_pods(self):
        """The specs of a standing worker's pod, and of one that the launcher starts."""
        maps = {each["metadata"]["name"]: each for each in self.list("configmaps")}
        launcher = yaml.safe_load(maps["temper"]["data"]["launcher.yaml"]) | {"poll": "1s"}
        launcher["kubernetes"] |= {"kubeconfig": str(self.kube.config), "namespace": self.namespace}
        self.fleet.start("--launcher", self.fleet.write("launcher.json", launcher))
        self.fleet.spawn("temper", "doctor", "--launcher")
        pods = eventually(lambda: len(found := self.list("pods")) == 2 and found)
        owners = {pod["metadata"]["ownerReferences"][0]["kind"] for pod in pods}
        assert owners == {"Job", "ReplicaSet"}
        return [pod["spec"] for pod in pods]


@pytest.fixture(scope="module")
def kube(daemons):
    return Kube(daemons)


@pytest.fixture
def release(kube, fleet, tmp_path):
    return Release(kube, fleet, tmp_path.name.replace("_", "-").lower())


def variables(pod):
    return {entry.pop("name"): entry for entry in pod["containers"][0].get("env", [])}


@pytest.mark.parametrize("replicas", [1, 3, 8])
def test_an_upgrade_replaces_the_workers_with_no_spare_gpu(release, replicas):
    ready = {"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}

    def all_run(image):
        """Plays a node that has one GPU for each replica."""
        pods = release.list("pods")
        running = [pod for pod in pods if pod["status"]["phase"] == "Running"]
        waiting = [pod["metadata"]["name"] for pod in pods if pod not in running]
        for name in waiting[: replicas - len(running)]:
            release.kubectl("patch", "pod", name, "--subresource=status", "-p", json.dumps(ready))
        return [pod["spec"]["containers"][0]["image"] for pod in running] == [image] * replicas

    workers = BASE["workers"] | {"replicas": replicas}
    release.install(workers=workers)
    eventually(lambda: all_run("temper:old"))
    release.install(workers=workers, image="temper:new")
    eventually(lambda: all_run("temper:new"), 60)


def test_every_pod_gets_the_hub_token_and_only_the_coordinator_the_ssh_key(release):
    release.install(
        huggingFaceTokenSecret="hub",
        sshSecret="deploy-key",
        coordinator={"env": [{"name": "HF_HUB_OFFLINE", "value": "1"}]},
        workerPod={"env": [{"name": "NCCL_DEBUG", "value": "INFO"}]},
    )
    token = {"valueFrom": {"secretKeyRef": {"name": "hub", "key": "token"}}}
    for pod in release.worker_pods():
        assert "deploy-key" not in json.dumps(pod)
        found = variables(pod)
        assert (found["HF_TOKEN"], found["NCCL_DEBUG"]) == (token, {"value": "INFO"})
    pod = release.coordinator()
    found = variables(pod)
    assert (found["HF_TOKEN"], found["HF_HUB_OFFLINE"]) == (token, {"value": "1"})

    (volume,) = [v for v in pod["volumes"] if v.get("secret", {}).get("secretName") == "deploy-key"]
    (mount,) = [m for m in pod["containers"][0]["volumeMounts"] if m["name"] == volume["name"]]
    files = {i["key"]: f"{mount['mountPath']}/{i['path']}" for i in volume["secret"]["items"]}
    assert volume["secret"]["defaultMode"] == 0o440
    command = shlex.split(found["GIT_SSH_COMMAND"]["value"])
    assert command[command.index("-i") + 1] == files["ssh-privatekey"]
    # With -G, ssh prints its settings and connects to nothing.
    settings = subprocess.check_output([*command, "-F", "none", "-G", "127.0.0.1"], text=True)
    assert f"userknownhostsfile {files['known_hosts']}" in settings.splitlines()
    assert "stricthostkeychecking true" in settings.splitlines()


@pytest.mark.parametrize(
    ("values", "seccomp", "apparmor"),
    [
        ({}, {"type": "RuntimeDefault"}, None),
        ({"seccompProfile": OWN_PROFILE}, OWN_PROFILE, None),
        ({"sandbox": True}, {"type": "Unconfined"}, {"type": "Unconfined"}),
        ({"sandbox": True, "appArmorProfile": OWN_PROFILE}, {"type": "Unconfined"}, OWN_PROFILE),
    ],
)
def test_confinement_is_lifted_only_for_workers_and_on_request(release, values, seccomp, apparmor):
    release.install(workerPod=values)
    sandbox = values.get("sandbox", False)
    for pod in release.worker_pods():
        assert pod["securityContext"]["seccompProfile"] == seccomp
        assert pod["securityContext"].get("appArmorProfile") == apparmor
        assert pod["securityContext"]["runAsNonRoot"]
        assert pod.get("hostUsers", True) == (not sandbox)
        assert pod["containers"][0]["securityContext"] == {
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
        } | ({"procMount": "Unmasked"} if sandbox else {})
    assert release.coordinator()["securityContext"]["seccompProfile"] == {"type": "RuntimeDefault"}


def test_workers_get_the_runtime_class(release, kube):
    runtime = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "handler": "nvidia"}
    runtime["metadata"] = {"name": "nvidia"}
    kube.must("kubectl", "create", "-f", "-", input=json.dumps(runtime))
    release.install(workerPod={"runtimeClassName": "nvidia"})
    assert [pod["runtimeClassName"] for pod in release.worker_pods()] == ["nvidia", "nvidia"]
    assert "runtimeClassName" not in release.coordinator()
