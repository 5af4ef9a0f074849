"""Search finds what the page shows."""

import json
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from sessions_app.engine.text import searchable
from sessions_app.models import Message
from sessions_app.services import log, sessions
from tests.dialects import CHAT

QUERIES = ['git commit -m "', "修复购物车", "已提交", "commit ", r"\u4fee\u590d", "überweisung"]


@pytest.fixture
def committed(agent):
    agent.history += CHAT.user("Die Überweisung") + CHAT.calls("c", tool="sh")
    command = {"command": 'git commit -m "修复购物车"'}
    agent.history[-1]["tool_calls"][0]["function"]["arguments"] = json.dumps(command)
    agent.history += CHAT.results({"c": json.dumps({"out": "已提交"}, indent=2)})
    agent.step()
    return agent


@pytest.mark.parametrize("query", QUERIES)
def test_the_model_and_the_filter_find_it(committed, owner, query):
    assert json.loads(committed.ctx.call_tool("search_history", {"query": query}))["items"]
    assert log.containing(sessions.get(owner, "s"), query).count() == 1


def test_what_was_stored_with_escapes_is_found_after_the_migration(committed, owner):
    Message.objects.filter(kind="assistant").update(text=f"sh {json.dumps({'a': '修复'})}")
    migration = import_module("sessions_app.migrations.0007_unescape_search_text")
    migration.unescape(apps, SimpleNamespace(connection=connection))
    assert log.containing(sessions.get(owner, "s"), "修复").count() == 1


@pytest.mark.parametrize(
    "code", [r'print("a\n")', r'    "a\nb",', r"C:\new\table", r"x = '\u4e2d'"]
)
def test_code_keeps_its_escapes(code):
    assert searchable(code) == code
