"""Times `search_history` in a 50,000-message session: `python -m tests.benchmarks.search`."""

import json
import random
import statistics
import tempfile
from pathlib import Path

from tests.benchmarks.before_step import timed, tool_step
from tests.harness import Agent, Person
from tests.server import Server

MESSAGES, RUNS = 50_000, 15
QUERIES = {
    "a common word": "retry",
    "two Chinese characters": "缓存",
    "a rare word": "marker-45001",
    "a word that is absent": "zeppelin",
    "a regex that is absent": r"zepp\w+ \d{3}",
}


def main():
    random.seed(1)
    with tempfile.TemporaryDirectory() as home, Server(Path(home)) as server:
        agent = Agent(url=server.url, token=server.token, timeout=120)
        agent.ask("Go")
        while len(agent.history) < MESSAGES:
            tool_step(agent.history)
            agent.history[-1]["content"] += f" marker-{len(agent.history) - 1}"
        agent.step()
        Person(server.api)("POST", "/windows")
        agent.step()
        for name, query in QUERIES.items():

            def search(query=query):
                return json.loads(agent.ctx.call_tool("search_history", {"query": query}))

            p50 = statistics.median(timed(search) for _ in range(RUNS))
            hits, limited = len(search()["items"]), search()["scan_limited"]
            print(f"{name:26}{p50:8.1f} ms  {hits} hits, scan limit reached: {limited}")


if __name__ == "__main__":
    main()
