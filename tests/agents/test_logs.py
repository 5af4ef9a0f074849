"""Each agent's own log, imported, against what its provider was sent."""

import json

from contextui_client.shapes import strings
from tests.agents.drivers import RULE, Claude, Codex, Gemini
from tests.gateway.upstream import Raw, Upstream
from tests.harness import Person

FIGURES = ("requests", "input", "cache_read", "cache_write", "output")


def exchanged(person):
    """Reminders are left out, since logs and requests group them differently."""
    rows = [row for row in person.rows if row["kind"] in ("person", "assistant", "result")]
    parts = [part for row in rows for part in row["parts"]]
    return [
        (part["type"], part["name"] if part["type"] == "call" else part["text"].strip())
        for part in parts
        if part["type"] in ("text", "call", "result")
    ]


def test_the_import_of_its_log_agrees_with_what_the_gateway_saw(agent, server, upstream):
    missing = agent.read(str(agent.project / "none.txt"))
    agent.ask("Look around", agent.file("first"), missing, "Seen.")
    agent.ask("Once more", agent.file("second"), "Seen again.")
    live, costs = agent.person, server.api("GET", "/costs")["total"]
    [report] = agent.import_logs()
    imported = Person(server.api, report["id"])
    assert (report["id"], report["skipped"]) == (live("GET")["id"] + "-imported", 0)
    assert exchanged(imported) == exchanged(live)
    assert imported("GET")["project"] == str(agent.project)
    assert len(imported.items("/requests")) == len(upstream.steps)
    assert server.api("GET", "/costs")["total"] == costs


def test_claude_codes_log_has_all_that_its_request_had(start, server):
    agent = start(Claude)
    request = agent.ask("Look around", agent.file("first"), "Seen.", managed=False)
    view = Person(server.api, agent.import_logs()[0]["id"])("GET", "/conversation")
    tools, system = (row["text"] for row in view["preamble"])
    shown = "\n".join([system, *(row["text"] for row in view["items"])])
    assert [tool["name"] for tool in json.loads(tools)] == [t["name"] for t in request.tools]
    # The first block is a header for billing, which the model does not get.
    sent = strings([request.body["system"][1:], request.messages])
    assert not [
        text for key, text in sent if key in ("text", "content") and text.strip() not in shown
    ]
    assert RULE in shown


def test_a_codex_fork_has_the_turns_before_it(start, server):
    agent = start(Codex)
    agent.ask("Look around", "Seen.", managed=False)
    [first] = agent.import_logs()
    assert agent.run("exec", "fork", first["id"], "Go on", managed=False).returncode == 0
    [fork] = [report for report in agent.import_logs() if report["id"] != first["id"]]
    said = [text for _, text in exchanged(Person(server.api, fork["id"]))]
    assert said == ["Look around", "Seen.", "Go on", "Done."]
    assert server.api("GET", "/costs")["total"]["requests"] == 2


class Google(Upstream):
    def answer(self, request):
        reply = self.next_reply(request)
        content = {"role": "model", "parts": [{"text": reply} if isinstance(reply, str) else reply]}
        usage = {"promptTokenCount": 9000 + len(self.steps), "cachedContentTokenCount": 8000}
        usage |= {"candidatesTokenCount": 9, "thoughtsTokenCount": 3}
        event = {
            "candidates": [{"content": content, "finishReason": "STOP"}],
            "usageMetadata": usage,
        }
        return Raw(200, [b"data: %s\n\n" % json.dumps(event).encode()], {})


def test_gemini_clis_log_agrees_with_what_its_provider_saw(tmp_path, server):
    with Google() as google:
        agent = Gemini(tmp_path, server, google)
        agent.ask("Look around", agent.file("first"), "Seen.", managed=False)
        request = agent.ask("Once more", agent.file("second"), "Seen again.", managed=False)
    imported = Person(server.api, agent.import_logs()[0]["id"])
    sent = [
        text.strip() for key, text in strings(request.body["contents"]) if key in ("text", "output")
    ]
    assert [text for kind, text in exchanged(imported) if kind != "call"] == [
        *sent[1:],
        "Seen again.",
    ]
    assert imported("GET")["project"] == str(agent.project)
    total = server.api("GET", "/costs")["total"]
    assert [total[name] for name in FIGURES] == [4, 4010, 32_000, 0, 48]
