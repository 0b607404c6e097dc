import subprocess

import pytest
from fleet import Fleet


@pytest.fixture
def fleet(tmp_path):
    own = Fleet(tmp_path)
    yield own
    own.stop()


@pytest.fixture(scope="module")
def daemons(tmp_path_factory):
    """Starts a scheduler's own programs, and stops them after the module."""
    folder = tmp_path_factory.mktemp("daemons")
    processes = []

    def start(*command, **options):
        with (folder / f"{command[0]}.log").open("a") as log:
            words = list(map(str, command))
            processes.append(subprocess.Popen(words, stdout=log, stderr=log, **options))

    start.folder = folder
    yield start
    for process in reversed(processes):
        process.kill()
        process.wait()
