import os

import pytest
import temper
from fleet import Fleet


@pytest.fixture
def fleet(tmp_path, monkeypatch):
    """A fleet that has not started. This process, like the CLI, finds it by TEMPER_HOME."""
    own = Fleet(tmp_path)
    for name in [name for name in os.environ if name.startswith("TEMPER_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("TEMPER_HOME", str(own.home))
    monkeypatch.chdir(tmp_path)
    yield own
    own.stop()


@pytest.fixture
def client(fleet):
    """The admin's client, with a campaign open and no worker."""
    fleet.start()
    fleet.open()
    with temper.connect() as connected:
        yield connected
