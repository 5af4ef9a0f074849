"""Bob tries every URL, with every method, on what is Alice's. New URLs are tried by themselves."""

import json
import re
from itertools import product
from urllib.parse import urlencode

import pytest
from django.apps import apps
from django.contrib.admindocs.views import extract_views_from_urlpatterns, simplify_regex
from django.db import transaction
from django.urls import get_resolver

from contextui_client.connection import Connection
from sessions_app import tools
from sessions_app.api import api
from sessions_app.models import Deletion, Folder, LastImport, Session, Window
from sessions_app.services.replay import reviews
from tests.harness import Agent, Person
from tests.teams.members import bearer

SECRET = "zanzibar"
METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"]


def work(member, key, word, monkeypatch):
    """A session with one of everything, all of which holds `word`. Returns each thing's name."""
    monkeypatch.setattr(Connection, "_exchange", lambda _, *ask: member.wire.exchange(*ask))
    agent, person = Agent(key), Person(member.api, key)
    for number in range(3):
        agent.turn(f"Request {number} on {word}", f"Answer on {word}")
    record = person.write(f"Pin on {word}")["id"]
    person("PATCH", f"/records/{record}", {"pinned": True})
    person("PUT", "/notes/plan.md", {"text": word})
    person.inject(word)
    person.set(retrieval_hint=word)
    member.api("PATCH", "/settings", {"retrieval_hint": word})
    fold = person.fold(2, 5, f"Fold on {word}")["id"]
    agent.ask(f"More on {word}")
    person("POST", "/windows", {})
    agent.work()
    newest = person.rows[-1]["id"]
    person("PUT", f"/messages/{newest}/protection", {"protected": True})
    member.api("POST", f"/sessions/{key}/charges", {"usage": {"prompt_tokens": 9}, "model": word})
    Session.objects.filter(owner=member.user).update(launch=f"launch-{member.user.pk}")
    Folder.objects.create(owner=member.user, path="plan.md")
    for model in (Deletion, LastImport):
        model.objects.create(owner=member.user, name=word)
    list(reviews.catch_up(member.user, saver=False))
    window = Window.objects.filter(session__owner=member.user).get()
    turn = window.session.records.exclude(turn=None).first()
    job = turn.jobs.create(session=turn.session, lent=True, max_tokens=1, timeout_ms=1)
    ids = {"record": record, "fold": fold, "edit": fold, "window": window.pk, "job": job.pk}
    return ids | {"token": member.token.pk, "launch": f"launch-{member.user.pk}"}


@pytest.fixture
def hers(alice, monkeypatch):
    return work(alice, "hers", SECRET, monkeypatch)


def addresses(key, ids):
    """A URL with a new kind of parameter fails here, until it is given a value."""
    within = {
        "item": [2],
        "index": [0],
        "number": [1],
        "revision": [1],
        "path": ["plan.md"],
        "name": tools.TOOLS,
    }
    values = (
        within | {"key": [key], "writer": ["w"]} | {name: [value] for name, value in ids.items()}
    )
    routes = extract_views_from_urlpatterns(get_resolver().url_patterns)
    for route in sorted({simplify_regex(route[1]) for route in routes}):
        names = [name.removesuffix("_id") for name in re.findall(r"<(?:\w+:)?(\w+)>", route)]
        for chosen in product(*(values[name] for name in names)):
            yield re.sub("<[^>]+>", "{}", route).format(*chosen)


def fields(ids):
    """Whatever a form, a query or a body might name."""
    named = dict.fromkeys(["neighbour", "before", "record"], ids["record"])
    asked = dict.fromkeys(["q", "query"], SECRET[:4]) | {"session": "hers", "path": "plan.md"}
    written = dict.fromkeys(["summary", "text", "name"], "Bob was here")
    ranges = {"first": 2, "last": 5, "ids": [ids["record"]], "max_injected": 1}
    return named | asked | written | ranges | {"pins": "true"}


def accepted_fields():
    """The API refuses a field that it does not know, so each operation gets only its own."""
    spec = api.get_openapi_schema()
    for path, operations in spec["paths"].items():
        for method, operation in operations.items():
            found = re.search(r"schemas/(\w+)", json.dumps(operation.get("requestBody")))
            schema = spec["components"]["schemas"][found[1]] if found else {}
            yield re.sub(r"\{\w+\}", "[^/]+", path), method.upper(), schema.get("properties")


def attempts(member, key, ids):
    """Each request is undone after it has been looked at, so that none spoils the next."""
    given, operations = fields(ids), list(accepted_fields())
    form = urlencode(given, doseq=True)
    for url, method in product(addresses(key, ids), METHODS):
        if url.startswith("/api/"):
            known = [names for at, m, names in operations if m == method and re.fullmatch(at, url)]
            body = {name: given[name] for name in (known and known[0]) or given if name in given}
            sent = (json.dumps(body), "application/json")
        elif method in ("GET", "POST"):
            sent = (form, "application/x-www-form-urlencoded")
        else:
            continue
        with transaction.atomic():
            ask = member.wire.client.generic
            answer = ask(method, f"{url}?{form}", *sent, headers=bearer(member.secret))
            yield f"{method} {url}", answer
            transaction.set_rollback(True)


def rows_of(member):
    paths = ("owner", "session__owner", "record__owner")
    rows = {}
    for model in apps.get_app_config("sessions_app").get_models():
        names = {field.name for field in model._meta.fields}
        path = next(path for path in paths if path.partition("__")[0] in names)
        rows[model] = list(model.objects.filter(**{path: member.user}).order_by("pk").values())
    return rows


def test_the_walk_finds_what_is_ones_own(alice, hers):
    """Or the tests below would pass on addresses that lead nowhere."""
    before = rows_of(alice)
    assert all(before.values())
    read = [name for name, answer in attempts(alice, "hers", hers) if SECRET in answer.text]
    assert len(read) > 60
    assert {"GET /pins/", "GET /search/", "GET /api/v1/settings"} <= set(read)


@pytest.mark.parametrize("own", [None, "hers"], ids=["no session", "a session of the same id"])
def test_nobody_reads_or_changes_what_is_anothers(alice, bob, hers, own, monkeypatch):
    if own:
        work(bob, own, "timbuktu", monkeypatch)
    before = rows_of(alice)
    for name, answer in attempts(bob, "hers", hers):
        assert SECRET not in answer.text, name
        assert "Laptop of alice" not in answer.text, name
        # A refusal stores nothing, and looking at every row after each would take a minute.
        assert answer.status_code >= 400 or name.startswith("GET") or rows_of(alice) == before, name


def test_an_agent_gets_nothing_of_anothers_by_naming_it_as_kin(bob, hers, monkeypatch):
    about = {"forked_from": "hers"}
    hook = {"format": "openai-chat", "writer": "w", "messages": [{"role": "user", "content": "Hi"}]}
    answers = [
        bob.api("POST", "/sessions/fork/step", hook | {"about": about}),
        bob.api("POST", "/sessions/child/step", hook | {"about": {"parent": "hers"}}),
        bob.browser.get("/sessions/child/").text,
    ]
    assert SECRET not in f"{answers} {rows_of(bob)}"
