"""A real API server and controller manager on loopback, and a stand-in for a node."""

import base64
import json
import os
import subprocess
import threading

from fleet import BIN, eventually, free_port


class Kube:
    def __init__(self, daemons):
        self.folder = folder = daemons.folder
        etcd, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        self.port = free_port()
        self.authority = folder / "certs/apiserver.crt"
        key = folder / "accounts.key"
        subprocess.run(["openssl", "genrsa", "-out", key], check=True, capture_output=True)
        (folder / "tokens.csv").write_text("root-token,root,1,system:masters\n")
        daemons(
            "etcd", "--data-dir", folder / "etcd", "--listen-peer-urls", peer,
            "--listen-client-urls", etcd, "--advertise-client-urls", etcd,
        )  # fmt: skip
        daemons(
            "kube-apiserver", "--etcd-servers", etcd, "--cert-dir", folder / "certs",
            "--bind-address", "127.0.0.1", "--advertise-address", "127.0.0.1",
            "--secure-port", self.port, "--endpoint-reconciler-type", "none",
            "--authorization-mode", "RBAC", "--token-auth-file", folder / "tokens.csv",
            "--service-account-issuer", "temper-test", "--service-account-key-file", key,
            "--service-account-signing-key-file", key,
            "--service-cluster-ip-range", "10.0.0.0/24",
        )  # fmt: skip
        self.config = self.write_config("root", {"token": "root-token"})
        eventually(lambda: self.run("kubectl", "get", "--raw", "/readyz").stdout == "ok")
        daemons(
            "kube-controller-manager", "--kubeconfig", self.config, "--secure-port", 0,
            "--leader-elect=false",
            "--controllers",
            "job,resourcequota,garbagecollector,serviceaccount,deployment,replicaset",
        )  # fmt: skip

    def write_config(self, name, user):
        site = {"server": f"https://127.0.0.1:{self.port}"}
        site["certificate-authority"] = str(self.authority)
        config = {
            "current-context": "test",
            "clusters": [{"name": "here", "cluster": site}],
            "users": [{"name": name, "user": user}],
            "contexts": [
                {"name": "test", "context": {"cluster": "here", "user": name, "namespace": "lab"}}
            ],
        }
        (self.folder / name).write_text(json.dumps(config))
        (self.folder / name).chmod(0o600)
        return self.folder / name

    def run(self, *command, **options):
        environment = os.environ | {"KUBECONFIG": str(self.config), "HOME": str(self.folder)}
        words = list(map(str, command))
        return subprocess.run(words, env=environment, capture_output=True, text=True, **options)

    def must(self, *command, **options):
        done = self.run(*command, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def list(self, kind):
        return json.loads(self.must("kubectl", "get", kind, "-o", "json"))["items"]


class Node(threading.Thread):
    """Runs each pod's command as a process, and reports on it as a kubelet would."""

    def __init__(self, kube, fleet):
        super().__init__()
        self.kube, self.fleet = kube, fleet
        self.processes = {}
        self.full = False
        self.stopping = threading.Event()

    def report(self, name, status):
        patch = json.dumps({"status": status})
        self.kube.run("kubectl", "patch", "pod", name, "--subresource=status", "-p", patch)

    def begin(self, pod):
        container = pod["spec"]["containers"][0]
        environment = {"TEMPER_HOME": str(self.fleet.folder / "pod")}
        secrets = {secret["metadata"]["name"]: secret for secret in self.kube.list("secrets")}
        for entry in container["env"]:
            if "value" in entry:
                environment[entry["name"]] = entry["value"]
                continue
            source = entry["valueFrom"]["secretKeyRef"]
            if source["name"] not in secrets:
                return
            value = secrets[source["name"]]["data"][source["key"]]
            environment[entry["name"]] = base64.b64decode(value).decode()
        # There is no cluster's DNS, and no volume.
        environment["TEMPER_SERVER"] = f"127.0.0.1:{self.fleet.ports[1]}"
        environment["TEMPER_CACHE"] = str(BIN.parent / "test-cache")
        environment["TMPDIR"] = str(self.fleet.folder)
        name = pod["metadata"]["name"]
        self.processes[name] = self.fleet.spawn(*container["command"], **environment)
        self.report(name, {"phase": "Running"})

    def run(self):
        while not self.stopping.wait(0.3):
            pods = {pod["metadata"]["name"]: pod for pod in self.kube.list("pods")}
            for name, pod in pods.items():
                process = self.processes.get(name)
                if process is None and self.full:
                    why = {"reason": "Unschedulable", "message": "Insufficient nvidia.com/gpu"}
                    condition = {"type": "PodScheduled", "status": "False", **why}
                    self.report(name, {"conditions": [condition]})
                elif process is None:
                    self.begin(pod)
                elif process.poll() is not None and pod["status"]["phase"] == "Running":
                    self.report(name, {"phase": "Failed" if process.returncode else "Succeeded"})
            for name in self.processes.keys() - pods.keys():
                self.processes.pop(name).terminate()
