"""Times `before_step` through the real client and server: `python -m tests.benchmarks.before_step`.

The sessions take their steps in turn, so that a busy machine slows them all alike.
"""

import random
import statistics
import tempfile
import time
from pathlib import Path

from tests.dialects import CHAT
from tests.harness import Agent
from tests.server import Server

SIZES = (100, 10_000)
STEPS = 300
WORDS = ["parse", "retry", "缓存", "socket", "(self, key):", "return", "\n   ", "Error", "42"]


def text(words):
    return " ".join(random.choices(WORDS, k=words))


def tool_step(history):
    call = f"call{len(history)}"
    history += CHAT.calls(call, path=text(3)) + CHAT.results({call: text(300)})


def new_turn(history):
    history += CHAT.answer(text(80)) + CHAT.user(text(30))


def timed(action):
    started = time.perf_counter()
    action()
    return (time.perf_counter() - started) * 1000


def measure(server, grow):
    agents = {n: Agent(f"{grow.__name__}-{n}", url=server.url, token=server.token) for n in SIZES}
    first, times = {}, {size: [] for size in SIZES}
    for size, agent in agents.items():
        while len(agent.history) < size:
            (tool_step if len(agent.history) % 20 > 1 else new_turn)(agent.history)
        first[size] = timed(agent.step)
    for _ in range(STEPS):
        for size, agent in agents.items():
            grow(agent.history)
            times[size].append(timed(agent.step))
    for size, agent in agents.items():
        # A client that had fallen back on passing the history through would look very fast.
        assert server.api("GET", f"/sessions/{agent.key}")["length"] == len(agent.request)
        p50, p99 = statistics.median(times[size]), statistics.quantiles(times[size], n=100)[98]
        print(f"{grow.__name__:10}{size:>10,}{p50:10.2f}{p99:10.2f}{first[size]:12.0f}")


def main():
    random.seed(1)
    print(f"{'each step':10}{'messages':>10}{'p50 ms':>10}{'p99 ms':>10}{'first sync':>12}")
    with tempfile.TemporaryDirectory() as home, Server(Path(home)) as server:
        for grow in (tool_step, new_turn):
            measure(server, grow)


if __name__ == "__main__":
    main()
