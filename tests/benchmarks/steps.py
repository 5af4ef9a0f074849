"""`before_step` through the real client and server, under each autopilot."""

from tests.benchmarks import common
from tests.benchmarks.common import p50, p99, row, timed

STEPS = 300
CASES = {
    "guard, no window": ("guard", None),
    "guard": ("guard", 200_000),
    "saver": ("saver", 200_000),
    "sliding": ("sliding", 200_000),
}


def measure(name, history):
    autopilot, window = CASES[name]
    with common.running() as server:
        server.api("PATCH", "/settings", {"autopilot": autopilot})
        agent = common.agent_of(server, "s", history, window=window)
        first, times = timed(agent.step), []
        for _ in range(STEPS):
            common.grow(agent.history)
            times.append(timed(agent.step))
        server.restart()
        common.grow(agent.history)
        after_restart = timed(agent.step)
        agent.restart()
        resync = timed(agent.step)
        common.check_managed(server, agent)
    row(name, f"{len(history) - 1:,}", p50(times), p99(times), first, after_restart, resync)


if __name__ == "__main__":
    row("autopilot", "messages", "p50", "p99", "first sync", "server restarted", "agent restarted")
    for size in common.sizes():
        history = common.history_of(size)
        for name in CASES:
            measure(name, history)
