"""A provider on loopback that speaks all three protocols, under the referees' rules.

It answers each step with the next entry of its `script`, and then with "Done.".
"""

import gzip
import itertools
import json
import threading
from collections import deque
from compression import zstd
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tests import referees
from tests.gateway import answers
from tests.referees.common import tokens, unmarked


class Raw(NamedTuple):
    """An answer to the letter. `chunks` may be a generator that waits."""

    status: int
    chunks: object
    headers: dict = {"Content-Type": "application/json"}


class Request(NamedTuple):
    method: str
    path: str
    headers: object
    raw: bytes
    body: dict

    @property
    def messages(self):
        return self.body.get("messages") or self.body.get("input") or []

    @property
    def text(self):
        return json.dumps(self.body, ensure_ascii=False)

    @property
    def tools(self):
        """Codex sends its own as the first item."""
        return unmarked(self.body.get("tools") or self.messages[0].get("tools"))

    @property
    def has_tools(self):
        return bool(self.tools)


class Upstream(ThreadingHTTPServer):
    def __init__(self, *, is_step=lambda request: True):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.is_step, self.script, self.window = is_step, deque(), None
        self.requests, self.steps, self.refusals, self.answered = [], [], [], 0
        self.numbers, self.hung_up = itertools.count(1), threading.Event()
        self.referees = {
            "messages": referees.Anthropic(),
            "responses": referees.Responses(),
            "completions": referees.Chat(),
        }

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def handle_error(self, *arguments):
        """Clients hang up as they please."""

    @property
    def last(self):
        return self.steps[-1]

    def answer(self, request):
        self.requests.append(request)
        api = request.path.partition("?")[0].rpartition("/")[2]
        if api not in self.referees or not request.messages:
            return Raw(200, [b'{"input_tokens": 1}']) if request.raw else Raw(404, [b"{}"])
        referee, messages = self.referees[api], request.messages
        if isinstance(messages, str):
            messages = [{"role": "user", "content": messages}]
        faults = list(referee.rules(messages))
        if self.window and tokens(request.body) > self.window:
            faults.append("prompt is too long")
        if faults:
            self.refusals += faults
            error = {"type": "invalid_request_error", "message": "; ".join(faults)}
            return Raw(400, [json.dumps({"type": "error", "error": error}).encode()])
        reply = self.next_reply(request) if self.is_step(request) else "A title"
        if isinstance(reply, Raw):
            return reply
        self.answered += 1
        apart = tokens([request.body.get(name) for name in ("system", "instructions", "tools")])
        asked = answers.Asked(request.body, messages, referee, next(self.numbers), apart)
        whole, events = getattr(answers, api)(asked, reply)
        if request.body.get("stream"):
            return Raw(200, map(answers.sse, events), {"Content-Type": "text/event-stream"})
        return Raw(200, [json.dumps(whole).encode()])

    def next_reply(self, request):
        """A function in the script acts in mid-turn, and may give the reply."""
        self.steps.append(request)
        reply = None
        while reply is None:
            entry = self.script.popleft() if self.script else "Done."
            reply = entry() if callable(entry) else entry
        return reply


class Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def respond(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        plain, body = raw, {}
        if coding := self.headers.get("Content-Encoding"):
            plain = gzip.decompress(raw) if coding == "gzip" else zstd.decompress(raw)
        with suppress(ValueError):
            body = json.loads(plain)
        answer = self.server.answer(Request(self.command, self.path, self.headers, raw, body))
        try:
            self.send_response(answer.status)
            for name, value in (answer.headers | {"Transfer-Encoding": "chunked"}).items():
                self.send_header(name, value)
            self.end_headers()
            for chunk in itertools.chain(answer.chunks, [b""]) if self.command != "HEAD" else ():
                self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        except ConnectionError:
            self.server.hung_up.set()

    do_GET = do_POST = do_HEAD = do_PUT = do_DELETE = respond  # noqa: N815

    def log_message(self, *arguments):
        pass
