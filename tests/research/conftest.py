import pytest
from fleet import Fleet


@pytest.fixture
def fleet(tmp_path):
    own = Fleet(tmp_path)
    yield own
    own.stop()
