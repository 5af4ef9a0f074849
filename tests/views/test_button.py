"""Who may frame the dashboard, and where the Context button leads."""

import time

import pytest
from django.core.cache import cache
from django.test import Client

CHAT = "http://localhost:3000"


@pytest.fixture(autouse=True)
def no_leases():
    cache.clear()


@pytest.fixture
def stranger(wire):
    return Client(headers={"Host": "127.0.0.1"})


def ancestors(dashboard):
    return dashboard.get("/")["Content-Security-Policy"].partition("frame-ancestors ")[2]


def test_only_named_origins_may_frame(dashboard, wire):
    assert ancestors(dashboard) == "'none'"
    dashboard.change("/settings/save/", chat_origins=f"{CHAT}/, HTTPS://Chat.Example:443")
    assert wire.api("GET", "/settings")["chat_origins"] == [CHAT, "https://chat.example"]
    assert ancestors(dashboard) == f"{CHAT} https://chat.example"


@pytest.mark.parametrize(
    "origin",
    ["*", "localhost:3000", "http://*.example", f"{CHAT}/chat", "http://a;b", "http://a:99999"],
)
def test_what_is_no_origin_is_refused_and_the_text_kept(dashboard, origin):
    response = dashboard.post("/settings/save/", chat_origins=origin)
    assert response.status_code == 422
    assert "no path or wildcard" in response.text
    assert f'value="{origin}"' in response.text


def test_a_session_has_no_origins_of_its_own(dashboard, worked, wire):
    assert "chat_origins" not in dashboard.text("injection/")
    with pytest.raises(Exception, match="for all sessions at once"):
        wire.api("PATCH", "/sessions/s/settings", {"chat_origins": [CHAT]})


def test_a_lease_ends(dashboard, wire, monkeypatch):
    lease = wire.api("POST", "/frame-leases", {"origin": CHAT})
    assert ancestors(dashboard) == CHAT
    later = time.time() + lease["seconds"]
    monkeypatch.setattr(time, "time", lambda: later)
    assert ancestors(dashboard) == "'none'"


def test_a_named_chat_learns_the_state_and_nothing_else(dashboard, stranger, wire):
    chat = {"Origin": CHAT}
    assert stranger.get("/button/status", headers=chat).json() == {"state": "refused"}
    wire.api("PATCH", "/settings", {"chat_origins": [CHAT], "enabled": False})
    assert stranger.get("/button/status", headers=chat).json() == {
        "state": "off",
        "signedIn": False,
    }
    assert dashboard.client.get("/api/v1/sessions", headers=chat).status_code == 403


def test_a_ticket_signs_in_once(stranger, wire):
    ticket = wire.api("POST", "/tickets")["ticket"]
    assert stranger.get("/sign-in/", {"ticket": ticket}).status_code == 302
    stranger.cookies.clear()
    assert stranger.get("/sign-in/", {"ticket": ticket}).status_code == 401


def test_a_sign_in_is_shared_with_loopback_only(dashboard, stranger):
    assert "http://localhost:80/sign-in/?ticket=" in dashboard.text(
        "/button/sign-in/", host="localhost"
    )
    assert "ticket" not in dashboard.text("/button/sign-in/", host="chat.example")
    assert stranger.get("/button/sign-in/", {"host": "localhost"}).status_code == 401


@pytest.mark.parametrize(("asked", "shown"), [("zh-CN", "zh-hans"), ("en-GB", "en"), ("fi", "en")])
def test_the_dialog_takes_the_language_of_the_chat(dashboard, worked, asked, shown):
    query = {"session": "s", "theme": "dark", "lang": asked}
    page = dashboard.client.get("/button/open/", query, follow=True)
    assert page.redirect_chain[-1][0] == "/sessions/s/?theme=dark"
    assert page["Content-Language"] == shown


def test_the_dialog_leaves_a_chosen_language_alone(dashboard, worked):
    dashboard.post("/language/", language="zh-hans")
    dashboard.get("/button/open/", session="s", lang="en")
    assert '<html lang="zh-hans">' in dashboard.text("records/")
