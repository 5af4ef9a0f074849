"""A scripted agent on the real client, and a person at the API."""

import json
import re

from contextui_client import Context
from contextui_client.shapes import strings
from tests.dialects import CHAT

OUTPUT = "".join(f"{number}: a line of some source file\n" for number in range(80))
INJECTION = "[Standing context"
SUMMARY = "[Summary of earlier"
OUR_START = re.compile(r"\n\n(?=\[[^\]\n]*, not a new request\])")


class Agent:
    def __init__(self, key="s", dialect=CHAT, **options):
        self.key, self.dialect, self.options = key, dialect, {"model": dialect.model} | options
        self.history = dialect.system("You are a coding agent.")
        self.request = []
        self.count = 0
        self.restart()

    def restart(self):
        self.ctx = Context(self.key, format=self.dialect.name, **self.options)

    def step(self, **arguments):
        self.request = self.ctx.before_step(self.history, **arguments)
        return self.request

    def ask(self, text):
        self.history += self.dialect.user(text)
        return self.step()

    def work(self, *outputs, **call):
        """The model calls a tool once per output, and the next step follows."""
        results = {f"call{self.count + n}": text for n, text in enumerate(outputs or [OUTPUT], 1)}
        self.count += len(results)
        self.history += self.dialect.calls(*results, **call) + self.dialect.results(results)
        return self.step()

    def answer(self, text, **arguments):
        self.history += self.dialect.answer(text)
        self.ctx.after_turn(self.history, **arguments)

    def turn(self, request, answer="Done.", output=OUTPUT):
        self.ask(request)
        self.work(output)
        self.answer(answer)

    @property
    def text(self):
        return json.dumps(self.request, ensure_ascii=False)

    @property
    def injection(self):
        return "\n\n".join(ours(self.request, INJECTION))

    @property
    def summaries(self):
        return ours(self.request, SUMMARY)


def ours(request, start):
    """Our texts that begin so, whether they stand alone or a neighbour carries them."""
    texts = (piece for _key, text in strings(request) for piece in OUR_START.split(text))
    return [text for text in texts if text.startswith(start)]


class Person:
    """Acts on one session. `call(method, path, json)` reaches the API."""

    def __init__(self, call, key="s"):
        self.call, self.root = call, f"/sessions/{key}"

    def __call__(self, method, path="", body=None):
        return self.call(method, self.root + path, body)

    def items(self, path):
        return self("GET", path)["items"]

    @property
    def rows(self):
        return self.items("/conversation")

    @property
    def records(self):
        return self.items("/records")

    @property
    def folds(self):
        return self.items("/folds")

    def fold(self, first, last, summary=None):
        """By position, as the Conversation tab numbers them."""
        rows = self.rows
        body = {"first": rows[first - 1]["id"], "last": rows[last - 1]["id"], "summary": summary}
        return self("POST", "/folds", body)

    def undo(self, fold):
        return self("POST", f"/folds/{fold['id']}/undo")

    def status(self, fold):
        return self("GET", f"/folds/{fold['id']}")["status"]

    def write(self, summary, **fields):
        return self("POST", "/records", {"summary": summary, **fields})

    def inject(self, text):
        return self("PUT", "/injection", {"text": text})

    def set(self, **settings):
        return self("PATCH", "/settings", settings)
