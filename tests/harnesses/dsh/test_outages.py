"""The agent never depends on the server."""

import json
import os
import signal
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.harnesses.dsh import scenes
from tests.harnesses.dsh.dsh import eventually
from tests.harnesses.dsh.model import call
from tests.harnesses.dsh.scenes import settled, summaries

suspends = pytest.mark.skipif(not hasattr(signal, "SIGSTOP"), reason="No way to suspend a process.")


def test_server_goes_down_and_comes_back_on_another_port(dsh, person, server, model):
    scenes.fold_first_turn(dsh, person)
    person.inject("Answer in French")
    before, tools = dsh.ask("Go on"), model.requests[-1]["tools"]
    server.kill()
    assert dsh.ask("Alone", [call("history_read_item", item_id="#1")])[: len(before)] == before
    assert "unavailable" in dsh.text
    assert "is down" in dsh.command("/ctx")

    dsh.reopen()
    assert model.requests[-1]["tools"] == tools

    server.port = 0
    server.start()
    dsh.ask("Together again")
    scenes.assert_dashboard_is_true(dsh, person)
    assert [edit["status"] for edit in person.folds] == ["done"]
    assert [row["text"] for row in person.items("/messages")].count("Alone") == 1
    assert "Answer in French" in json.dumps(dsh.reopen())


@suspends
def test_dsh_suspended_in_the_middle_of_a_summary(dsh, person, server, model):
    server.api("PATCH", "/settings", {"summarize": False})
    dsh.work("Read the notes")
    dsh.ask("Thanks")
    settled(person)
    server.api("PATCH", "/settings", {"summarize": True, "summarize_timeout_ms": 1000})
    fold = person.fold(1, 5)

    def suspend_until_the_job_expires():
        os.kill(dsh.process.pid, signal.SIGSTOP)
        try:
            eventually(lambda: person.status(fold) == "queued")
        finally:
            os.kill(dsh.process.pid, signal.SIGCONT)

    model.while_summarizing = [suspend_until_the_job_expires]
    [summary] = summaries(dsh.ask("Go on"))
    assert "Read the notes" in summary
    settled(person)
    audit = person("GET", f"/folds/{fold['id']}")
    assert (audit["status"], audit["writer"]) == ("done", "extract")
    assert "did not answer" in audit["reason"]
    dsh.reopen()


@suspends
def test_server_suspended_in_the_middle_of_a_summary(dsh, person, server, model):
    fold = scenes.fold_first_turn(dsh, person, summary=None)
    eventually(lambda: not any(record["summarizing"] for record in person.records))
    model.while_summarizing = [lambda: os.kill(server.pid, signal.SIGSTOP)]
    try:
        assert summaries(dsh.ask("Go on")) == []
        assert summaries(dsh.work("And on")) == []
    finally:
        os.kill(server.pid, signal.SIGCONT)
    person.set(summarize_timeout_ms=1000)
    eventually(lambda: summaries(dsh.ask("Is it back?")))
    scenes.assert_dashboard_is_true(dsh, person)
    assert person.status(fold) == "done"
    dsh.reopen()


def test_after_a_reboot_dsh_starts_one_server_and_a_queued_fold_lands(dsh, person, server):
    fold = scenes.fold_first_turn(dsh, person)
    dsh.process.kill()
    dsh.stop()
    server.kill()

    def pid():
        return json.loads((server.home / "server.json").read_text())["pid"]

    dsh.config["autostart"] = True
    # Another program has the server's last port: this one answers everything with 501.
    squatter = HTTPServer(("127.0.0.1", server.port), BaseHTTPRequestHandler)
    threading.Thread(target=squatter.serve_forever, args=[0.02], daemon=True).start()
    try:
        assert summaries(dsh.ask("After the reboot")) == ["The notes were read."]
        server.url = json.loads((server.home / "server.json").read_text())["url"]
        started = pid()
        dsh.reopen()
        assert pid() == started != server.pid
        assert person.status(fold) == "done"
        assert server.token not in (server.home / "server.log").read_text()
    finally:
        squatter.shutdown()
        squatter.server_close()
        dsh.stop()
        if pid() != server.pid:
            os.kill(pid(), signal.SIGTERM)
