"""`before_step` through the real client and server, under each autopilot."""

import time
from contextlib import contextmanager

from tests.benchmarks import common
from tests.benchmarks.common import p50, p99, row, timed

STEPS, GROWN_STEPS = 300, 1000
GROWN = 10_000
CASES = {
    "guard, no window": ("guard", None),
    "guard": ("guard", 200_000),
    "saver": ("saver", 200_000),
    "sliding": ("sliding", 200_000),
}


@contextmanager
def session(name, history):
    autopilot, window = CASES[name]
    with common.running() as server:
        server.api("PATCH", "/settings", {"autopilot": autopilot})
        agent = common.agent_of(server, "s", history, window=window)
        yield server, agent
        common.check_managed(server, agent)


def step(agent):
    common.grow(agent.history)
    return timed(agent.step)


def restarts(server, agent):
    server.restart()
    after_the_server = step(agent)
    agent.restart()
    return after_the_server, timed(agent.step)


def synced(name, history):
    """A long history that is new to the server."""
    with session(name, history) as (server, agent):
        first, times = timed(agent.step), [step(agent) for _ in range(STEPS)]
        row(name, f"{len(history) - 1:,}", p50(times), p99(times), first, *restarts(server, agent))


def grown(name, size):
    """A session that was managed from its start, and so has all the edits of that time."""
    with session(name, common.history_of(2)) as (server, agent):
        times = []
        while len(agent.history) < size:
            times.append(step(agent))
        times = times[-GROWN_STEPS:]
        row(name, f"grown to {size:,}", p50(times), p99(times), "", *restarts(server, agent))


def stamped(history):
    """A system prompt of 20 kB that tells the time."""
    prompt = common.text(3000)
    with session("guard", history) as (server, agent):

        def stamp():
            agent.history[0] = {"role": "system", "content": f"It is {time.time()}. {prompt}"}
            return step(agent)

        def measure(action):
            before = server.api("GET", "/storage")["messages"]
            times = [action() for _ in range(STEPS)]
            return times, (server.api("GET", "/storage")["messages"] - before) // STEPS

        first, (times, stored), (_, usual) = stamp(), measure(stamp), measure(lambda: step(agent))
        more = f"{stored - usual} more bytes a step"
        row("stamped", f"{len(history) - 1:,}", p50(times), p99(times), first, more)


if __name__ == "__main__":
    row("autopilot", "messages", "p50", "p99", "first sync", "server restarted", "agent restarted")
    for size in common.sizes():
        history = common.history_of(size)
        for name in CASES:
            synced(name, history)
        for name in CASES if size == GROWN else ():
            grown(name, size)
        stamped(history)
