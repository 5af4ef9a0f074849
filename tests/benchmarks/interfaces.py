"""Start-up, the API, pages, search, import and export, on a session of each size."""

import json
from collections import defaultdict

from tests.benchmarks import common
from tests.benchmarks.common import p50, row, timed

RUNS = 5
ROOT = "/api/v1/sessions/s"
READS = {
    "API: 100 messages of the view": f"{ROOT}/conversation?limit=100",
    "API: records": f"{ROOT}/records",
    "API: injection": f"{ROOT}/injection",
    **{f"page: {tab}": f"/sessions/s/{tab}/" for tab in ("records", "conversation", "autopilot")},
    **{f"page: {tab}": f"/sessions/s/{tab}/" for tab in ("injection", "memory")},
    "export: records": f"{ROOT}/export?format=json",
}
QUERIES = {
    "a common word": "retry",
    "two Chinese characters": "缓存",
    "an absent word": "zeppelin",
    "an absent regex": r"zepp\w+ \d{3}",
    "an absent regex with no fixed word": r"zepp|\d{9}",
}


def call(server, method, path, body=None):
    headers = {"Authorization": f"Bearer {server.token}", "Content-Type": "application/json"}
    reply = server.request(method, path, body, headers)
    assert reply.status < 300, (path, reply)


def measure(size):
    history = common.history_of(size)
    with common.running() as server:
        agent = common.agent_of(server, "s", history)
        agent.step()
        server.stop()
        yield "start to first page", timed(lambda: call(server.start(), "GET", "/"))
        for name, path in READS.items():
            yield name, p50([timed(lambda p=path: call(server, "GET", p)) for _ in range(RUNS)])
        for name, query in QUERIES.items():

            def search(query=query):
                assert "items" in json.loads(
                    agent.ctx.call_tool("search_history", {"query": query})
                )

            yield f"search: {name}", p50([timed(search) for _ in range(RUNS)])
        yield "triage, a dry run", timed(lambda: call(server, "POST", f"{ROOT}/triage", b"{}"))
        export = f"{ROOT}/conversation/export?format=openai-chat"
        yield "export: the view", timed(lambda: call(server, "GET", export))
        file = json.dumps(history, ensure_ascii=False).encode()
        yield "import", timed(lambda: call(server, "POST", "/api/v1/imports", file))


if __name__ == "__main__":
    sizes, table = sorted({*common.SIZES, 50_000}), defaultdict(list)
    for size in sizes:
        for name, time in measure(size):
            table[name].append(time)
    row("messages", *(f"{size:,}" for size in sizes))
    for name, times in table.items():
        row(name, *times)
