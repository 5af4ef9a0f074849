"""Any splice either reaches the model or is refused, and the session still opens."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from sessions_app.formats import FORMATS
from tests.harnesses.dsh import scenes
from tests.harnesses.dsh.dsh import Dsh
from tests.harnesses.dsh.model import call, say

ours = FORMATS["dsh"].write


class Scripted(BaseHTTPRequestHandler):
    """Stands in for contextui: answers the next request step with the server's `answer`."""

    def do_GET(self):
        self.send({"items": []})

    def do_POST(self):
        step = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.steps.append(step)
        due = step["phase"] == "request" and self.server.answers
        splices = self.server.answers.pop() if due else []
        self.send({"revision": 1, "splices": splices, "pending": 0, "jobs": []})

    def send(self, answer):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def stand_in():
    with HTTPServer(("127.0.0.1", 0), Scripted) as server:
        server.steps, server.answers = [], []
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def dsh(tmp_path, model, stand_in):
    harness = Dsh(tmp_path, model, tmp_path)
    url = f"http://127.0.0.1:{stand_in.server_port}"
    harness.env |= {"CONTEXTUI_URL": url, "CONTEXTUI_TOKEN": "any"}
    yield harness
    harness.stop()


def result(call_id, text):
    return {"role": "tool", "toolCallId": call_id, "content": [say(text)]}


def outline(request):
    """Each block's first word; for a call, its id."""
    inner = (block["content"][0] if "content" in block else block for _, block in request)
    return " ".join(b.get("id") or b["text"].split()[0].split(">")[0].strip("<") for b in inner)


# The history is: 0 one, 1 DSH's context, 2 the calls a and b, 3 and 4 their results, 5 Done.,
# 6 two, 7 Done., and the new input, 8 three. Each case gives its request and number of replays.
UNTOUCHED = "one Current a b path path Done. two Done. three"
APPLIED = {
    "trim": ([(4, 5, result("b", "cut"))], "one Current a b path cut Done. two Done. three", 0),
    "trims-and-a-fold": (
        [(3, 8, result("a", "x"), result("b", "y"), ours("sum"))],
        "one Current a b x y sum three",
        0,
    ),
    "several-of-ours": (
        [(2, 7, ours("sum"), ours("pins"), ours("note"))],
        "one Current sum pins note Done. three",
        0,
    ),
    "more-than-fit-at-the-end": (
        [(7, 8, ours("sum"), ours("pins"))],
        "one Current a b path path Done. two sum pins three",
        0,
    ),
    "around-the-input": (
        [(8, 8, ours("pins")), (9, 9, ours("note"))],
        "one Current a b path path Done. two Done. pins three note",
        0,
    ),
    "checkpoint-comes-back": (
        [(6, 8, ours("old") | {"source": {"kind": "compact-checkpoint", "compactionId": "gone"}})],
        "one Current a b path path Done. old three",
        0,
    ),
    "removals": ([(0, 1), (6, 8)], "Current a b path path Done. three", 0),
    "insertion-in-the-middle": (
        [(0, 1, ours("sum")), (2, 2, ours("pins")), (3, 4, result("a", "cut"))],
        "sum Current pins a b cut path Done. two Done. three",
        1,
    ),
}
REFUSED = {
    "parts-a-call": [(0, 1, ours("sum")), (2, 4, ours("sum"))],
    "drops-a-result": [(3, 4)],
    "stray-result": [(6, 7, result("c", "stray"))],
    "system-message": [(0, 1, ours("sum") | {"role": "system"})],
    "retired-source": [(0, 1, ours("sum") | {"source": {"kind": "plugin"}})],
}


def run(dsh, stand_in, key, splices):
    calls = [call("read", file_path="notes.txt") | {"id": name} for name in "ab"]
    dsh.ask("one", calls, key=key)
    dsh.ask("two", key=key)
    stand_in.answers.append([{"start": a, "stop": b, "messages": new} for a, b, *new in splices])
    return outline(dsh.ask("three", key=key))


def test_every_kind_of_splice(dsh, stand_in):
    """One test, since each start of DSH takes over a second."""
    expected = {key: request for key, (_, request, _) in APPLIED.items()}
    expected |= dict.fromkeys([*REFUSED, "nonsense"], UNTOUCHED)
    for key, (splices, request, _) in APPLIED.items():
        assert run(dsh, stand_in, key, splices) == request, key
    assert not any("failed" in step for step in stand_in.steps)
    for refusals, (key, splices) in enumerate(REFUSED.items(), 1):
        assert run(dsh, stand_in, key, splices) == UNTOUCHED, key
        assert sum("failed" in step for step in stand_in.steps) == refusals, key
    assert run(dsh, stand_in, "nonsense", [(7, 99)]) == UNTOUCHED

    *_, step = (step for step in stand_in.steps if step["phase"] == "request")
    known, new = step["messages"]
    assert (known, new["content"]) == ([0, 8], [say("three")]), "a step sends only what is new"
    assert not {"system", "tools", "about"} & step.keys()

    dsh.stop()
    for key, request in expected.items():
        assert outline(dsh.ask("four", key=key)) == f"{request} Done. four", key
    assert [scenes.replays(dsh, key) for key in APPLIED] == [n for *_, n in APPLIED.values()]
