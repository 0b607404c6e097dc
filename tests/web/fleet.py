"""Temper's real programs, in a home of their own on loopback."""

import json
import os
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

BIN = Path(os.environ["TEMPER_BIN"])
ROOT = Path(__file__).parents[2]
HOSTILE = '=A1 <img src=x onerror="window.hacked=1"> </script>\x1b[2J\n"quoted" \\'


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never came to pass"
        time.sleep(0.05)
    return result


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def fetch(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as reply:
        return reply.read().decode()


class Fleet:
    def __init__(self, folder):
        self.folder = folder
        self.home = folder / "home"
        self.ports = ["--port", str(free_port()), "--http-port", str(free_port())]
        self.url = f"http://127.0.0.1:{self.ports[3]}/"
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith("TEMPER_")}
        self.environment.update(
            TEMPER_HOME=str(self.home), TEMPER_CACHE=str(BIN.parent / "test-cache")
        )
        self.processes = []

    def spawn(self, program, *arguments, **environment):
        with (self.folder / "processes.log").open("a") as log:
            process = subprocess.Popen(
                [BIN / program, *arguments],
                env=self.environment | environment,
                stdout=log,
                stderr=log,
            )
        self.processes.append(process)
        return process

    def start(self, *flags):
        (self.home / "address").unlink(missing_ok=True)
        self.coordinator = self.spawn("temper-coordinator", *self.ports, *flags)
        eventually((self.home / "address").exists)

    def stop(self):
        for process in self.processes:
            process.kill()
            process.wait()

    def temper(self, *arguments):
        done = subprocess.run(
            [BIN / "temper", *map(str, arguments), "--json"],
            env=self.environment,
            capture_output=True,
            check=False,
            timeout=600,
        )
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    def write(self, name, content):
        (self.folder / name).write_text(json.dumps(content))
        return self.folder / name

    def submit(self, *flags, **recipe):
        return self.temper("submit", self.write("recipe.json", recipe), *flags)["pr"]
