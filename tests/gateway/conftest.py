import subprocess
from contextlib import ExitStack

import pytest

from tests.gateway.chat import Gateway
from tests.gateway.upstream import Upstream
from tests.server import Server


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("gateway") / "home") as running:
        yield running


@pytest.fixture
def server(shared_server):
    """One for all these tests, emptied after each."""
    yield shared_server
    for pin in shared_server.api("GET", "/pins")["items"]:
        shared_server.api("DELETE", f"/pins/{pin['id']}")
    for session in shared_server.api("GET", "/sessions")["items"]:
        if not session["parent"]:
            shared_server.api("DELETE", f"/sessions/{session['id']}")


@pytest.fixture
def upstream():
    with Upstream() as running:
        yield running


@pytest.fixture
def start(server, upstream):
    """Starts `contextui gateway`."""
    with ExitStack() as stack:

        def start(url=None, **variables):
            options = ["gateway", "--port", "0", "--upstream", url or f"{upstream.url}/v1"]
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
            env = {k: v for k, v in server.env.items() if not k.lower().endswith("_proxy")}
            process = subprocess.Popen([*server.command, *options], env=env | variables, **pipes)
            stack.enter_context(process)
            stack.callback(process.kill)
            return Gateway(process, server)

        yield start


@pytest.fixture
def gateway(start):
    return start()
