import json

import pytest
from django.test import Client

from sessions_app import access


class Dashboard:
    """Requests as the pages make them. A path that does not start with / is below session "s"."""

    def __init__(self):
        self.client = Client(headers={"Host": "127.0.0.1"})
        self.client.get("/sign-in/", {"token": access.token()})

    def get(self, path, /, **params):
        return self.client.get(self._url(path), params)

    def text(self, path, /, **params):
        """The page, with its white space collapsed."""
        response = self.get(path, **params)
        assert response.status_code == 200
        return " ".join(response.text.split())

    def post(self, path, /, **fields):
        return self.client.post(self._url(path), fields, headers={"HX-Request": "true"})

    def change(self, path, /, **fields):
        """Post something that must succeed, and return the notice that it gives."""
        response = self.post(path, **fields)
        assert response.status_code == 204, response.text
        return json.loads(response["HX-Trigger"]).get("notice", {}).get("message")

    def _url(self, path):
        return path if path.startswith("/") else f"/sessions/s/{path}"


@pytest.fixture
def dashboard(wire):
    return Dashboard()


@pytest.fixture
def worked(agent):
    """The agent after three turns, which have left three records."""
    for name in ("first", "second", "third"):
        agent.turn(f"The {name} request", f"The {name} answer")
    return agent
