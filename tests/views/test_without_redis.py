import socket

import pytest

from tests.harness import Agent


@pytest.fixture
def redis_down(dashboard, settings):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        backend = "django.core.cache.backends.redis.RedisCache"
        address = f"redis://127.0.0.1:{deaf.getsockname()[1]}"
        settings.CACHES = settings.CACHES | {"default": {"BACKEND": backend, "LOCATION": address}}
        yield


def test_agents_and_pages_go_on_and_what_needs_it_says_so(dashboard, redis_down, warnings):
    Agent().turn("Apple")
    assert warnings() == []
    for path in ("/", "overview/", "conversation/"):
        assert "Apple" in dashboard.text(path)
    dashboard.client.raise_request_exception = False
    answer = dashboard.get("autopilot/")
    assert answer.status_code == 503
    assert "Redis" in answer.text
