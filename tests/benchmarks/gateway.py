"""What the relay and the server add to a growing request, beside two other proxies.

    python -m tests.benchmarks.gateway [FOLDER]

FOLDER holds the commands `litellm` and `headroom`. All get the same sessions, in turns.
"""

import json
import os
import random
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from tests import referees
from tests.gateway import answers
from tests.server import CHECKOUT, Server

ROUNDS, WARM, TIMED, MODEL = 3, 10, 100, "claude-opus-5-6"
LINES = [line for file in sorted(CHECKOUT.glob("sessions_app/**/*.py")) for line in file.open()]
MARK = {"cache_control": {"type": "ephemeral"}}
KEY = f"sk-{os.urandom(24).hex()}"
HEADERS = {"x-api-key": KEY, "anthropic-version": "2023-06-01"}
HEADERS |= {"content-type": "application/json", "anthropic-beta": "context-1m-2025-08-07"}


class Provider(BaseHTTPRequestHandler):
    """It reads the request without parsing it, and streams a call."""

    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_POST(self):
        size = len(self.rfile.read(int(self.headers["Content-Length"])))
        opening = [{"role": "user", "content": "Go"}]
        asked = answers.Asked({"model": MODEL}, opening, referees.Anthropic(), 1, size // 4)
        _, events = answers.messages(asked, answers.Call("Read", {"file_path": "a.py"}))
        stream = b"".join(map(answers.sse, events))
        head = (
            f"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nContent-Length: {len(stream)}"
        )
        self.wfile.write(f"{head}\r\n\r\n".encode() + stream)

    def log_message(self, *arguments):
        pass


def text(lines):
    start = random.randrange(len(LINES) - lines)
    return "".join(LINES[start : start + lines])


def bodies(size):
    """As Claude Code sends them: 50 KB of tools, and a cache mark that moves."""
    schema = {"type": "object", "properties": {}}
    tools = [{"name": f"t{n}", "description": text(90), "input_schema": schema} for n in range(12)]
    history = [json.dumps({"role": "user", "content": "Read the code."})]
    used, foot = (
        0,
        json.dumps({"system": text(100), "tools": tools, "max_tokens": 99, "stream": True}),
    )
    while True:
        name = f"toolu_{len(history)}"
        call = {"type": "tool_use", "id": name, "name": "t1", "input": {"file_path": name}}
        result = {"type": "tool_result", "tool_use_id": name, "content": text(100)}
        history.append(json.dumps({"role": "assistant", "content": [call]}))
        if used > size:
            listed = ",".join([*history, json.dumps({"role": "user", "content": [result | MARK]})])
            yield f'{{"model":"{MODEL}","messages":[{listed}],{foot[1:]}'.encode()
        history.append(json.dumps({"role": "user", "content": [result]}))
        used += len(history[-2]) + len(history[-1])


class Route:
    def __init__(self, url, *pids):
        self.path, self.pids, self.times = urlsplit(url).path + "/v1/messages", pids, []
        self.connection = HTTPConnection(urlsplit(url).netloc, timeout=300)

    def send(self, body, session):
        headers = HEADERS | {"x-claude-code-session-id": session}
        started = time.perf_counter()
        self.connection.request("POST", self.path, body, headers)
        answer = self.connection.getresponse().read()
        self.times.append((time.perf_counter() - started) * 1000)
        assert b"message_stop" in answer, answer

    def cpu(self):
        roots = [psutil.Process(pid) for pid in self.pids]
        every = [*roots, *(child for root in roots for child in root.children(recursive=True))]
        return sum(sum(process.cpu_times()[:2]) for process in every) * 1000


def run(route, size, timed, seed):
    """One session. Returns its median time, and its CPU time for each request."""
    random.seed(seed)
    route.connection.close()
    for number, body in zip(range(WARM + timed), bodies(size), strict=False):
        if number == WARM:
            before = route.cpu()
        route.send(body, f"s{seed}")
    return statistics.median(route.times[-timed:]), (route.cpu() - before) / timed


def measure(routes, size, timed, rounds=ROUNDS):
    seeds = [random.randrange(10**9) for _ in range(rounds)]
    taken = [{name: run(r, size, timed, seed) for name, r in routes.items()} for seed in seeds]
    print(f"From {size / 1e6} MB: milliseconds added at p50, and of CPU, in each round")
    for name in list(routes)[1:]:
        figures = [(each[name][0] - each["direct"][0], each[name][1]) for each in taken]
        print(f"  {name}:", "; ".join(f"{added:.1f} and {cpu:.1f}" for added, cpu in figures))


def started(stack, command, **options):
    process = stack.enter_context(subprocess.Popen(command, text=True, **options))
    stack.callback(process.kill)
    return process


def peer(stack, command, folder, **variables):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    command += ["--host", "127.0.0.1", "--port", str(port)]
    process = started(stack, command, env={"HOME": folder, **variables}, **quiet)
    while process.poll() is None:
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return Route(f"http://127.0.0.1:{port}", process.pid)
        time.sleep(0.5)
    raise RuntimeError(f"{command[0]} ended")


def peers(stack, programs, url, folder):
    model = {"model": f"anthropic/{MODEL}", "api_base": url, "api_key": "dummy"}
    config = Path(folder, "litellm.yaml")
    config.write_text(json.dumps({"model_list": [{"model_name": MODEL, "litellm_params": model}]}))
    litellm = [f"{programs}/litellm", "--config", config, "--telemetry", "False"]
    headroom = [f"{programs}/headroom", "proxy", "--no-rate-limit", "--anthropic-api-url", url]
    local = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_MASTER_KEY": KEY}
    return {
        "LiteLLM": peer(stack, litellm, folder, **local),
        "headroom": peer(stack, headroom, folder, HEADROOM_TELEMETRY="off", HF_HUB_OFFLINE="1"),
    }


def provide():
    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as provider:
        print(f"http://127.0.0.1:{provider.server_port}", flush=True)
        provider.serve_forever()


def main(programs=None):
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        server = stack.enter_context(Server(Path(folder, "home")))
        mock = [sys.executable, "-c", f"import {__spec__.name} as this; this.provide()"]
        url = started(stack, mock, stdout=subprocess.PIPE).stdout.readline().strip()
        command = [*server.command, "gateway", "--port", "0", "--upstream", url]
        relay = started(
            stack, command, env=server.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
        ours = Route(relay.stdout.readline().strip(), relay.pid, server.pid)
        routes = {"direct": Route(url), "contextui": ours}
        measure(routes | (peers(stack, programs, url, folder) if programs else {}), 750_000, TIMED)
        measure(routes, 50_000_000, 20, rounds=1)
        assert [s["revision"] > 20 for s in server.api("GET", "/sessions")["items"]] == [True] * (
            ROUNDS + 1
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
