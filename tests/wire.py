"""The network between the client and a server in the same process."""

import json

from django.http import HttpResponse

from contextui_client import connection
from sessions_app import access


class InProcess:
    """Carries the client's requests to Django's test client, and can fail as a network does."""

    def __init__(self, client):
        self.client = client
        self.headers = {"Authorization": f"Bearer {access.token()}", "Host": "127.0.0.1"}
        self.sent = []
        self.fault = None  # "down", "lose" (the answer), "twice", or the bytes to answer with

    def send(self, method, path, data=b""):
        return self.client.generic(
            method, f"/api/v1{path}", data, "application/json", headers=self.headers
        )

    def api(self, method, path, body=None):
        """Raises the client's `Refused` for a 4xx."""
        response = self.send(method, path, b"" if body is None else json.dumps(body))
        return connection._read(response.status_code, response.content)

    def exchange(self, method, path, body):
        if self.fault == "down":
            raise ConnectionRefusedError("refused")
        if isinstance(self.fault, bytes):
            return connection._read(200, self.fault)
        body = json.loads(connection.encode(body) or "null")
        self.sent.append(body)
        if self.fault == "twice":
            self.fault = None
            self.send(method, path, json.dumps(body))
        answer = self.api(method, path, body)
        if self.fault == "lose":
            raise ConnectionResetError("reset")
        return answer


class OverHttp(InProcess):
    """The same faults, on the way to the real server process."""

    def __init__(self, server):
        self.server, self.sent, self.fault = server, [], None
        self.headers = {"Authorization": f"Bearer {server.token}"}

    def send(self, method, path, data=b""):
        reply = self.server.request(method, f"/api/v1{path}", data, self.headers)
        return HttpResponse(reply.body, status=reply.status)
