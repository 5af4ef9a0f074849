"""Generated histories, a server of one's own, and a clock."""

import random
import statistics
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.dialects import CHAT
from tests.harness import Agent
from tests.server import Server

SIZES = (100, 10_000, 100_000)
WORDS = ["parse", "retry", "缓存", "socket", "(self, key):", "return", "\n   ", "Error", "42"]
random.seed(1)


def sizes():
    """Those on the command line. The largest takes the peers too long to be a default."""
    return [int(size) for size in sys.argv[1:]] or SIZES[:2]


def text(words):
    return " ".join(random.choices(WORDS, k=words))


def tool_step(history):
    call = f"call{len(history)}"
    output = f"{text(200)} marker-{len(history)}"
    history += CHAT.calls(call, path=text(3)) + CHAT.results({call: output})


def new_turn(history):
    history += CHAT.answer(text(80)) + CHAT.user(text(30))


def grow(history):
    """One step in ten ends a turn."""
    (tool_step if len(history) % 20 > 1 else new_turn)(history)


def history_of(size):
    history = CHAT.system("You are a coding agent.")
    while len(history) < size:
        grow(history)
    return history


@contextmanager
def running():
    with tempfile.TemporaryDirectory() as home, Server(Path(home)) as server:
        yield server


def agent_of(server, key, history, **options):
    agent = Agent(key, url=server.url, token=server.token, timeout=120, **options)
    agent.history = list(history)
    return agent


def check_managed(server, agent):
    """A client that had fallen back on passing the history through would look very fast."""
    assert server.api("GET", f"/sessions/{agent.key}")["length"] == len(agent.request)


def timed(action):
    started = time.perf_counter()
    action()
    return (time.perf_counter() - started) * 1000


def p50(times):
    return statistics.median(times)


def p99(times):
    return statistics.quantiles(times, n=100, method="inclusive")[98]


def row(name, *cells):
    """A line of a Markdown table. Numbers are milliseconds."""
    shown = (c if isinstance(c, str) else f"{c:,.{1 if c < 20 else 0}f}" for c in cells)
    print(f"| {name} | {' | '.join(shown)} |", flush=True)
