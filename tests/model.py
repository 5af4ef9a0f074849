"""A scripted OpenAI-compatible model on loopback."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Model(ThreadingHTTPServer):
    """`reply(body)` gives a text, a whole message, or a status and a message to fail with."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests, self.headers = [], set()
        self.reply = lambda body: "Summary: Noted by the model\nDescription: In detail"
        # While the first is clear it is silent, and while the second is it trickles.
        self.open, self.flowing = threading.Event(), threading.Event()
        self.open.set()
        self.flowing.set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.open.set()
        self.shutdown()
        self.server_close()

    @property
    def prompts(self):
        return [request["messages"][-1]["content"] for request in self.requests]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(body)
        self.server.headers.update(self.headers.values())
        self.server.open.wait()
        reply = self.server.reply(body)
        status, complaint = reply if isinstance(reply, tuple) else (200, "")
        answer = completion(reply) if status == 200 else {"error": {"message": complaint}}
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            while not self.server.flowing.wait(0.02):
                self.wfile.write(b" ")
            self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *arguments):
        pass


def completion(reply):
    message = reply if isinstance(reply, dict) else {"role": "assistant", "content": reply}
    reason = message.pop("finish_reason", "stop")
    return {
        "id": "reply",
        "object": "chat.completion",
        "created": 1,
        "model": "scripted",
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
    }
