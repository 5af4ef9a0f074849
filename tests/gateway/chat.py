"""A gateway as a program sees it, and a chat that goes through one."""

import json
from http.client import HTTPConnection
from urllib.parse import urlsplit

from tests.harness import Person

PATHS = {
    "anthropic": "/messages",
    "openai-responses": "/responses",
    "openai-chat": "/chat/completions",
}


class Gateway:
    def __init__(self, process, server):
        self.process, self.server = process, server
        self.url = process.stdout.readline().strip()
        assert self.url, process.stderr.read()

    def send(self, path, body=None, headers=None, method="POST"):
        """Returns the connection, whose answer has not been read."""
        address = urlsplit(self.url + path)
        connection = HTTPConnection(address.netloc, timeout=30)
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        target = address.path + f"?{address.query}" * bool(address.query)
        connection.request(method, target, data, {"Authorization": "secret-key"} | (headers or {}))
        return connection

    def call(self, *request, **options):
        connection = self.send(*request, **options)
        response = connection.getresponse()
        response.body = response.read()
        connection.close()
        return response

    def stop(self):
        """Returns what it logged."""
        self.process.kill()
        return self.process.stderr.read().partition("\n")[2]

    @property
    def sessions(self):
        return self.server.api("GET", "/sessions")["items"]

    def person(self, title):
        [key] = [session["id"] for session in self.sessions if session["title"] == title]
        return Person(self.server.api, key)


class Chat:
    def __init__(self, gateway, upstream, format="openai-chat", **fields):
        self.gateway, self.upstream, self.format, self.history = gateway, upstream, format, []
        self.fields, self.headers = {"model": "gpt-5", "stream": True} | fields, {}

    @property
    def body(self):
        return self.fields | {
            "input" if self.format == "openai-responses" else "messages": self.history
        }

    def post(self):
        return self.gateway.call(PATHS[self.format], self.body, self.headers)

    def say(self, text, reply=None):
        """Returns what the provider received."""
        reply = reply or f"About {text}: {'so it is. ' * 100}".strip()
        self.history.append({"role": "user", "content": text})
        self.upstream.script.append(reply)
        response = self.post()
        assert response.status == 200, response.body
        message = {"role": "assistant", "content": reply}
        if self.format == "openai-responses":
            self.history += last_output(response.body)
        else:
            self.history.append(message)
        return self.upstream.last


def last_output(answer):
    whole = json.loads(answer.rpartition(b"data: ")[2])
    return whole.get("response", whole)["output"]
