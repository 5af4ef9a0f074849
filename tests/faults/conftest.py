import os

import pytest

from tests.server import Server


@pytest.fixture
def stopped(tmp_path, monkeypatch):
    monkeypatch.setenv("CONTEXTUI_HOME", str(tmp_path / "home"))
    return Server(tmp_path / "home")


@pytest.fixture
def limit():
    """Call it to cap a resource of a server that the test started."""
    resource = pytest.importorskip("resource")
    if not hasattr(resource, "prlimit"):
        pytest.skip(f"There is no prlimit on {os.name}.")
    return lambda server, name, most: resource.prlimit(
        server.pid, getattr(resource, name), (most, resource.RLIM_INFINITY)
    )
