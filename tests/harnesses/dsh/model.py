"""A scripted model on loopback that streams Anthropic Messages, as DSH expects."""

import json
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from itertools import count

from tests import model, referees

CALL_IDS = (f"call_{number}" for number in count(1))


def say(text):
    return {"type": "text", "text": text}


def think(text):
    return {"type": "thinking", "thinking": text, "signature": f"signed: {text}"}


def call(name, **arguments):
    return {"type": "tool_use", "id": next(CALL_IDS), "name": name, "input": arguments}


class Refusal(str):
    """In the script: answer 400 with this message."""


OVERFLOW = Refusal("This model's maximum context length is 8000 tokens")


class Model(model.Model):
    """`script` holds the agent's next replies, each a list of blocks; after them it says "Done."

    `requests` are the agent's. Those for our summaries are in `summaries`, get `summary` as their
    answer, and wait while `open` is clear.
    """

    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = Handler
        self.url = self.url.removesuffix("/v1")
        self.script, self.summaries, self.referee = [], [], referees.DeepSeek()
        self.summary = "Summary: Noted by the model\nDescription: In detail"
        self.while_summarizing = []  # each is called once, before an answer

    def answer(self, body):
        if faults := self.referee.faults(body["messages"]):
            return Refusal(faults)
        if "tools" not in body or "Write the handoff" in json.dumps(body["messages"][-1]):
            self.summaries.append(body)
            while self.while_summarizing:
                self.while_summarizing.pop()()
            self.open.wait()
            return self.summary if isinstance(self.summary, Refusal) else [say(self.summary)]
        self.requests.append(body)
        return self.script.pop(0) if self.script else [say("Done.")]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with suppress(ConnectionError):
            if not self.path.endswith("/messages"):
                return self.send_error(404)
            reply = self.server.answer(json.loads(data))
            if isinstance(reply, Refusal):
                error = {"error": {"type": "invalid_request_error", "message": reply}}
                return self.send(400, "application/json", json.dumps(error))
            events = stream(reply, tokens=len(data) // 4)
            lines = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
            return self.send(200, "text/event-stream", "".join(lines))

    def send(self, status, kind, text):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass


def stream(blocks, *, tokens):
    usage = {"input_tokens": tokens - 10, "cache_read_input_tokens": 10, "output_tokens": 5}
    yield {"type": "message_start", "message": {"id": "reply", "usage": usage}}
    for index, block in enumerate(blocks):
        empty, deltas = pieces(block)
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
        yield {"type": "content_block_stop", "index": index}
    reason = "tool_use" if blocks[-1]["type"] == "tool_use" else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def pieces(block):
    if block["type"] == "tool_use":
        arguments = json.dumps(block["input"])
        return {"input": {}}, [{"type": "input_json_delta", "partial_json": arguments}]
    fields = [name for name in block if name != "type"]
    return dict.fromkeys(fields, ""), [{"type": f"{f}_delta", f: block[f]} for f in fields]
