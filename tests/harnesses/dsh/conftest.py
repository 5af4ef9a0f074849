import pytest

from tests.harness import Person

pytest.importorskip("deepseek_harness", reason="DSH has no build for this platform.")

from tests.harnesses.dsh.dsh import Dsh
from tests.harnesses.dsh.model import Model


@pytest.fixture
def model():
    with Model() as running:
        yield running


@pytest.fixture
def dsh(tmp_path, model, server):
    """It starts at the first `ask`, so a test can change its `config` and `rows` before."""
    harness = Dsh(tmp_path, model, server.home)
    yield harness
    harness.stop()


@pytest.fixture
def person(server):
    return Person(server.api)
