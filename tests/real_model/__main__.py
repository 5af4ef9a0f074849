"""The example agent on a real model server with a strict template, which writes the summaries too.

The model is too small to use tools sensibly, so each turn has one scripted read of the manual.
"""

import re
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
from openai import APIStatusError, OpenAI

from contextui_client import Context
from tests.dialects import CHAT
from tests.harness import Person
from tests.real_model.streams import STREAMS
from tests.server import CHECKOUT, Server

WINDOW, PIN = 3072, "Always answer in one sentence."
EXAMPLE = runpy.run_path(str(CHECKOUT / "examples" / "chat_agent.py"))
PAGES = sorted((CHECKOUT / "docs").glob("*.md"))


@contextmanager
def llama(kept, log):
    command = [kept / "llama" / "bin" / "llama-server", "-m", kept / "model.gguf", "--offline"]
    command += ["--host", "127.0.0.1", "--port", "0", "-c", str(WINDOW), "-np", "1", "-fa", "off"]
    # Left to itself, this model goes on for minutes.
    command += ["--temp", "0", "--jinja", "--grammar", 'root ::= [A-Z] [a-z ]{20,60} "."']
    command += ["--chat-template-file", Path(__file__).with_name("strict.jinja")]
    with log.open("w") as output, subprocess.Popen(command, stderr=output, env={}) as process:
        try:
            while not (ready := re.search(r"listening on (http://\S+)", log.read_text())):
                assert process.poll() is None, log.read_text()
                time.sleep(0.2)
            yield f"{ready[1]}/v1"
        finally:
            process.terminate()
    assert "error parsing grammar" not in log.read_text()


class Chat:
    """The example's own loop, watched on its way to the model."""

    def __init__(self, url, server):
        self.llm, self.person = (
            OpenAI(base_url=url, api_key="none", max_retries=0),
            Person(server.api),
        )
        self.ctx = Context(
            "s", "openai-chat", model="smol", window=WINDOW, url=server.url, token=server.token
        )
        self.history, self.errors, self.refusals = CHAT.system("You are brief."), [], []
        self.chat = SimpleNamespace(completions=self)

    def create(self, **request):
        self.request, expected = str(request["messages"]), self.person("GET", "/meter")["tokens"]
        choice = "none" if self.errors else "auto"
        try:
            reply = self.llm.chat.completions.create(**request, max_tokens=24, tool_choice=choice)
        except APIStatusError as error:
            self.refusals.append(str(error))
            raise
        self.errors.append(abs(expected / reply.usage.prompt_tokens - 1))
        return reply

    def turn(self, chars=1200):
        page, call = PAGES[len(self.errors) % len(PAGES)], f"call{len(self.history)}"
        self.history += CHAT.user(f"What is {page.name} about?") + CHAT.calls(call, path=page.name)
        self.history += CHAT.results({call: page.read_text("utf-8")[:chars]})
        EXAMPLE["run_turn"](self, self.ctx, self.history)


def play(chat):
    person = chat.person
    chat.turn()
    person.set(
        summarize_timeout_ms=60_000, summarize_max_output_tokens=40, emergency_max_tokens=200
    )
    person.write(PIN, pinned=True)
    chat.turn()
    person.fold(2, 5)
    chat.turn()
    assert "[Summary of earlier" in chat.request
    while person("GET")["window_number"] == 1:
        chat.turn()
    assert chat.refusals == []
    # Told of a larger window than there is, it runs into the real one.
    chat.ctx.window = 10 * WINDOW
    while not chat.refusals:
        chat.turn(7000)
    chat.turn()
    assert ["exceeds the available context" in refusal for refusal in chat.refusals] == [True]
    assert chat.request.count(PIN) == 1
    assert "endpoint" in {fold["writer"] for fold in person.folds}
    asked = [m["content"] for m in chat.history if isinstance(m, dict) and m["role"] == "user"]
    assert all(question in chat.request for question in asked), chat.request
    with pytest.raises(APIStatusError, match="alternate"):
        chat.llm.chat.completions.create(model="smol", messages=CHAT.user("A") + CHAT.user("B"))


def relay(url, server, format):
    """A fold and a pin through `contextui gateway`, streamed by that protocol's own SDK."""
    command = [*server.command, "gateway", "--port", "0", "--upstream", url.removesuffix("/v1")]
    with subprocess.Popen(command, env=server.env, stdout=subprocess.PIPE, text=True) as gateway:
        try:
            base, history, sizes = gateway.stdout.readline().strip(), [], []
            for text in (
                f"Read this in {format}: {PAGES[0].read_text()[:600]}",
                "Thanks.",
                "Go on.",
            ):
                if text == "Go on.":
                    person = Person(server.api, server.api("GET", "/sessions")["items"][0]["id"])
                    fold = person.fold(1, 2, "We read a page.")
                    person.set(max_injected=0)
                    person.inject(PIN)
                history += CHAT.user(text)
                said, size = STREAMS[format](base, history)
                history += CHAT.answer(said)
                sizes.append(size)
            server.wait_until(lambda: person.rows[-1]["text"] == said)
            assert (person.status(fold), person("GET", "/meter")["measured"]) == ("done", True)
            assert sizes[2] < sizes[1]
            print(
                f"Through the gateway in {format}: {sizes} prompt tokens, with a fold at the last."
            )
        finally:
            gateway.kill()


def report(chat):
    first, *later = chat.errors
    print(f"{len(chat.errors)} requests were answered, and {len(chat.refusals)} was too long.")
    print(f"Meter error: {first:.1%} at first, then {statistics.median(later):.1%} at the median")
    print(f"and {max(later):.1%} at worst.")
    folds = ((f["source"], f["writer"], f["reason"][:50]) for f in chat.person.folds)
    print("Edits:", dict(Counter(folds)))
    print("Records:", dict(Counter(record["writer"] for record in chat.person.records)))


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        llama(Path(sys.argv[1]), Path(folder, "log")) as url,
    ):
        summaries = {"CONTEXTUI_SUMMARY_URL": url, "CONTEXTUI_SUMMARY_MODEL": "smol"}
        with Server(Path(folder, "relayed")) as server:
            for format in STREAMS:
                relay(url, server, format)
        with Server(Path(folder, "home"), summaries) as server:
            chat = Chat(url, server)
            try:
                play(chat)
            finally:
                report(chat)
