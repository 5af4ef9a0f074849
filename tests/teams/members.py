"""People on a team's server: in this process, or on real ones."""

import json
import subprocess
from urllib.parse import urlencode

from django.test import Client

from sessions_app.services import access_tokens, accounts
from tests.server import PATIENCE, Server
from tests.wire import InProcess

PASSWORD = "correct horse battery"


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def sign_in(name, password=PASSWORD, **client):
    """A new browser, and what it was answered."""
    browser = Client(headers={"Host": "127.0.0.1"}, **client)
    return browser, browser.post("/sign-in/", {"username": name, "password": password})


class Member:
    def __init__(self, name):
        self.user = accounts.add(name, PASSWORD)
        self.token, self.secret = access_tokens.create(self.user, f"Laptop of {name}")
        self.wire = InProcess(Client())
        self.wire.headers |= bearer(self.secret)
        self.api = self.wire.api
        self.browser, _answer = sign_in(name)


class TeamServer(Server):
    token = None

    def __init__(self, home, env=None):
        super().__init__(home, {"CONTEXTUI_HOSTS": "127.0.0.1", **(env or {})})

    def add_user(self, name):
        command = [*self.command, "user", "add", name, "--password-stdin"]
        line = f"{PASSWORD}\n".encode()
        subprocess.run(
            command, input=line, cwd=self.folder, env=self.env, timeout=PATIENCE, check=True
        )

    def enrol(self, name):
        """Add an account, sign in as a browser would, and return its cookies and a new token."""
        self.add_user(name)
        csrf = self.request("GET", "/").headers["Set-Cookie"].partition(";")[0]
        headers = {"Cookie": csrf, "X-CSRFToken": csrf.partition("=")[2]}
        form = urlencode({"username": name, "password": PASSWORD})
        as_form = {"Content-Type": "application/x-www-form-urlencoded"}
        signed_in = self.request("POST", "/sign-in/", form, headers | as_form)
        headers["Cookie"] += "; " + signed_in.headers["Set-Cookie"].partition(";")[0]
        made = self.request("POST", "/api/v1/tokens", json.dumps({"name": "Agent"}), headers)
        return headers, json.loads(made.body)["token"]
