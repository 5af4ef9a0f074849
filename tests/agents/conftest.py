import os

import pytest

from tests.agents.drivers import Claude, Codex, OlderClaude, OpenCode, Pi
from tests.gateway.upstream import Upstream


@pytest.fixture(autouse=True, scope="session")
def _installed():
    if "TEST_AGENTS" not in os.environ:
        pytest.skip("scripts/test-agents installs the coding agents, and runs these.")


@pytest.fixture
def upstream():
    with Upstream(is_step=lambda request: request.has_tools) as running:
        yield running
    assert running.refusals == []


@pytest.fixture
def start(tmp_path, server, upstream):
    """The relay hides its faults by design, so one that it logs fails the test."""
    started = []
    yield lambda kind: started.append(kind(tmp_path, server, upstream)) or started[0]
    assert started[0].warnings == ""


@pytest.fixture(params=[Claude, OlderClaude, Codex, OpenCode, Pi], ids=lambda kind: kind.__name__)
def agent(request, start):
    return start(request.param)
