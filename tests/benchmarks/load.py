"""Many agents at once, a step beside heavy work, and the server's memory."""

import json
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

from tests.benchmarks import common
from tests.benchmarks.common import p99, row, timed
from tests.benchmarks.interfaces import call

AGENTS, STEPS = 32, 100
SESSIONS = 1000


def many_agents(server):
    agents = [common.agent_of(server, f"agent{n}", common.history_of(100)) for n in range(AGENTS)]
    futures = {agent: common.history_of(101 + 2 * STEPS)[101:] for agent in agents}

    def run(agent):
        for start in range(0, 2 * STEPS, 2):
            agent.history += futures[agent][start : start + 2]
            agent.step()
        common.check_managed(server, agent)

    with ThreadPoolExecutor(AGENTS) as pool:
        list(pool.map(lambda agent: agent.step(), agents))
        seconds = timed(lambda: list(pool.map(run, agents))) / 1000
    assert "locked" not in server.output
    row(f"{AGENTS} agents at once", f"{AGENTS * STEPS / seconds:.0f} steps/s")


def beside(server, name, work):
    agent, times = common.agent_of(server, name.replace(" ", "-"), common.history_of(100)), []
    agent.step()
    with ThreadPoolExecutor(1) as pool:
        working = pool.submit(work)
        while not working.done():
            common.grow(agent.history)
            times.append(timed(agent.step))
            time.sleep(0.01)
        working.result()
    common.check_managed(server, agent)
    row(f"a step during {name}", f"p99 {p99(times):.0f} ms, worst {max(times):.0f} ms")


def first_syncs(server):
    """The last has so large a window, and so short messages, that triage trims 13,000 of them."""
    history = common.history_of(30_000)
    short = [m | {"content": m["content"][-160:]} if m["content"] else m for m in history]
    cases = [(mode, history, 200_000) for mode in ("guard", "saver", "sliding")]
    for number, (mode, messages, window) in enumerate([*cases, ("guard", short, 1_300_000)]):
        server.api("PATCH", "/settings", {"autopilot": mode})
        # In a process of its own, or the agent that is timed would wait for this one's interpreter.
        with ProcessPoolExecutor(1) as pool:
            where = SimpleNamespace(url=server.url, token=server.token)
            pool.submit(time.sleep, 0).result()
            work = pool.submit(sync, where, f"long{number}", messages, window).result
            beside(server, f"a first sync of 30,000 under {mode} in {window:,}", work)
        assert server.api("GET", f"/sessions/long{number}/folds?limit=0")["count"]


def sync(server, key, history, window):
    common.agent_of(server, key, history, window=window).step()


def memory(server):
    history = common.history_of(100)
    for number in range(SESSIONS):
        agent = common.agent_of(server, f"session{number}", history)
        agent.step()
        agent.ctx.close()
    status = Path(f"/proc/{server.pid}/status").read_text()
    resident = int(status.split("VmRSS:")[1].split()[0]) // 1024
    row(f"memory after {SESSIONS:,} sessions of 100 messages", f"{resident} MB")


def main():
    with common.running() as server:
        many_agents(server)
        file = json.dumps(common.history_of(50_000), ensure_ascii=False).encode()
        name = f"an import of {len(file) / 1e6:.0f} MB"
        beside(server, name, lambda: call(server, "POST", "/api/v1/imports", file))
        search = "/api/v1/search?mode=regex&query=zepp%7Czopp"
        beside(server, "searches", lambda: [call(server, "GET", search) for _ in range(20)])
    with common.running() as server:
        memory(server)
    with common.running() as server:
        first_syncs(server)


if __name__ == "__main__":
    main()
