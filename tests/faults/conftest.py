import os

import pytest

from tests.server import Server


@pytest.fixture
def on_sqlite(tmp_path, monkeypatch):
    """A stopped server with a database file of its own, whatever the other tests run on."""
    monkeypatch.setenv("CONTEXTUI_HOME", str(tmp_path / "home"))
    server = Server(tmp_path / "home")
    server.env = {k: v for k, v in server.env.items() if k not in ("DATABASE_URL", "REDIS_URL")}
    return server


@pytest.fixture
def limit():
    """Call it to cap a resource of a server that the test started."""
    resource = pytest.importorskip("resource")
    if not hasattr(resource, "prlimit"):
        pytest.skip(f"There is no prlimit on {os.name}.")
    return lambda server, name, most: resource.prlimit(
        server.pid, getattr(resource, name), (most, resource.RLIM_INFINITY)
    )
