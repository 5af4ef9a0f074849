import socket

import pytest


@pytest.fixture
def redis_down(dashboard, worked, settings):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        backend = "django.core.cache.backends.redis.RedisCache"
        address = f"redis://127.0.0.1:{deaf.getsockname()[1]}"
        settings.CACHES = settings.CACHES | {"default": {"BACKEND": backend, "LOCATION": address}}
        yield


def test_agents_and_pages_go_on_and_what_needs_it_says_so(
    dashboard, worked, redis_down, person, warnings
):
    worked.turn("Apple")
    assert any(row["text"] == "Apple" for row in person.rows)
    for path in ("/", "overview/", "conversation/"):
        assert "The first request" in dashboard.text(path)
    dashboard.client.raise_request_exception = False
    answer = dashboard.get("autopilot/")
    assert answer.status_code == 503
    assert "Redis" in answer.text
    warnings.clear()
