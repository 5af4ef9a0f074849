"""The Costs page and command, on a year of imported sessions."""

from datetime import UTC, datetime, timedelta

from tests.benchmarks import common
from tests.benchmarks.common import p50, row, timed
from tests.benchmarks.interfaces import call
from tests.transcripts import Claude, saved

SESSIONS, REQUESTS = 500, 180
PAGES = ("/costs/", "/costs/?by=session", "/?sort=-cost", "/api/v1/costs")


def log_of(number):
    """A request every 30 seconds. One in 20 misses the cache, and one in 60 follows a pause."""
    log = Claude(f"s{number}", cwd=f"/project-{number % 12}")
    at = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(hours=17.5 * number)
    log.user("Go", timestamp=at.isoformat())
    for step in range(REQUESTS):
        at += timedelta(seconds=30 if step % 60 else 900)
        prompt, when = 20_000 + 900 * step + number, {"timestamp": at.isoformat()}
        log.call(f"t{step}", reply=f"m{number}-{step}", prompt=prompt, **when)
        if not step % 20:
            missed = {"cache_read_input_tokens": 0, "cache_creation_input_tokens": prompt - 10}
            log[-1]["message"]["usage"] |= missed
        log.result(f"t{step}", common.text(20), **when)
    return saved(log)


if __name__ == "__main__":
    with common.running() as server:
        for number in range(SESSIONS):
            call(server, "POST", "/api/v1/imports", log_of(number))
        for path in PAGES:
            times = [timed(lambda p=path: call(server, "GET", p)) for _ in range(9)]
            row(path, p50(times), max(times))
        times = [timed(lambda: server.run("costs").check_returncode()) for _ in range(3)]
        row("contextui costs", p50(times), max(times))
