import re
from datetime import timedelta

import pytest
from django.conf import settings
from django.test import Client
from django.utils import timezone

from contextui_client.connection import Refused
from sessions_app import access
from sessions_app.access import credentials, passwords
from sessions_app.models import Token
from sessions_app.services import accounts
from sessions_app.services.errors import InvalidFieldsError
from tests.teams.members import PASSWORD, bearer, sign_in


def opens(secret):
    return Client(headers=bearer(secret)).get("/api/v1/sessions").status_code == 200


def is_in(browser):
    return browser.get("/account/").status_code == 200


@pytest.mark.parametrize(
    ("name", "password"), [("alice", "wrong"), ("nobody", PASSWORD), ("local", "!"), ("a\0", "\0")]
)
def test_a_wrong_name_or_password_does_not_sign_in(alice, name, password):
    browser, answer = sign_in(name, password)
    assert "That name or password is wrong" in answer.text
    assert not is_in(browser)


def test_nothing_of_the_local_user_opens_a_teams_server(team, client):
    client.cookies[settings.SIGN_IN_COOKIE_NAME] = credentials.cookie_value()
    given = {"token": access.token(), "ticket": credentials.new_ticket()}
    assert client.get("/sign-in/", given).status_code == 401
    assert not opens(access.token())


def test_guessing_is_stopped_without_locking_the_person_out(alice):
    guesses = [sign_in("alice", str(n), REMOTE_ADDR="192.0.2.1")[1] for n in range(60)]
    assert [guess.status_code for guess in guesses] == [401] * 5 + [429] * 55
    assert sign_in("alice", REMOTE_ADDR="192.0.2.1")[1].status_code == 429
    assert is_in(sign_in("alice")[0])


@pytest.mark.parametrize("spread", ["names", "addresses"])
def test_guessing_is_stopped_when_it_is_spread(alice, spread):
    def guess(n):
        name, host = (f"user{n}", 1) if spread == "names" else ("alice", n)
        return sign_in(name, "wrong", REMOTE_ADDR=f"192.0.2.{host}")[1].status_code

    assert [guess(n) for n in range(51)] == [401] * 50 + [429]


def test_signing_in_is_not_counted_as_guessing(alice):
    answers = [sign_in("alice")[1] for _ in range(passwords.MOST_FOR_NAME + 1)]
    assert {answer.status_code for answer in answers} == {302}


def test_a_token_is_shown_once_kept_as_a_hash_and_ends_when_revoked(alice):
    shown = alice.browser.post("/account/tokens/new/", {"name": "<b>CI</b>"}).text
    secret = re.search(r"CONTEXTUI_TOKEN=(\w+)", shown)[1]
    assert opens(secret)
    page = alice.browser.get("/account/").text
    assert "&lt;b&gt;CI" in page
    assert secret not in f"{page} {alice.api('GET', '/tokens')} {list(Token.objects.values())}"
    alice.browser.post(f"/account/tokens/{alice.api('GET', '/tokens')['items'][1]['id']}/revoke/")
    assert (opens(secret), opens(alice.secret)) == (False, True)


def test_signing_out_ends_a_copy_of_the_cookie_too(alice):
    copy = Client()
    copy.cookies.load({name: cookie.value for name, cookie in alice.browser.cookies.items()})
    assert is_in(copy)
    alice.browser.post("/account/sign-out/")
    assert not is_in(copy)


def test_a_sign_in_expires(alice):
    Token.objects.exclude(expires=None).update(expires=timezone.now() - timedelta(seconds=1))
    assert (is_in(alice.browser), opens(alice.secret)) == (False, True)


def test_a_ticket_works_once_and_its_browser_ends_with_the_token(alice, bob):
    ticket, first, second = alice.api("POST", "/tickets")["ticket"], Client(), Client()
    assert not opens(ticket)
    for browser in (bob.browser, first, second):
        browser.get("/sign-in/", {"ticket": ticket})
    assert "Laptop of bob" in bob.browser.get("/account/").text
    assert (is_in(first), is_in(second)) == (True, False)
    alice.api("DELETE", f"/tokens/{alice.token.pk}")
    assert not is_in(first)


def test_a_new_password_needs_the_old_and_signs_other_browsers_out(alice):
    other, new = sign_in("alice")[0], "another long phrase"
    with pytest.raises(Refused, match="That password is wrong"):
        alice.api("PUT", "/password", {"current": "guess", "password": new})
    alice.browser.post("/account/password/", {"current": PASSWORD, "password": new})
    assert (is_in(alice.browser), is_in(other), opens(alice.secret)) == (True, False, True)
    assert is_in(sign_in("alice", new)[0])


def test_a_disabled_account_is_shut_out(alice):
    accounts.disable(alice.user)
    assert not any([is_in(alice.browser), opens(alice.secret), is_in(sign_in("alice")[0])])


@pytest.mark.parametrize(
    ("name", "password", "cause"),
    [("alice", PASSWORD, "already exists"), ("a b", PASSWORD, "valid"), ("eve", "x", "too short")],
)
def test_a_bad_account_is_refused(alice, name, password, cause):
    with pytest.raises(InvalidFieldsError, match=cause):
        accounts.add(name, password)


def test_a_local_server_has_no_accounts(wire):
    with pytest.raises(Refused, match="Only a team's server"):
        wire.api("POST", "/tokens", {"name": "CI"})


def test_the_servers_own_transcripts_are_not_offered(alice, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
    (file := tmp_path / "projects" / "private.jsonl").parent.mkdir()
    file.write_text('{"role": "user", "content": "Hello"}')
    assert alice.api("GET", "/imports/found")["count"] == 0
    assert str(tmp_path) not in alice.browser.get("/import/").text
    with pytest.raises(Refused, match="404"):
        alice.api("POST", "/imports/found", {"path": str(file)})


def test_a_chat_may_frame_only_the_pages_of_who_named_it(alice, bob):
    alice.api("PATCH", "/settings", {"chat_origins": ["http://localhost:3000"]})
    alice.api("POST", "/frame-leases", {"origin": "http://localhost:4000"})
    policies = [
        b.get("/")["Content-Security-Policy"] for b in (alice.browser, bob.browser, Client())
    ]
    assert [policy.partition("frame-ancestors ")[2] for policy in policies] == [
        "http://localhost:3000 http://localhost:4000",
        "'none'",
        "'none'",
    ]


def test_a_new_password_ends_a_lock_out(alice):
    assert [sign_in("alice", "wrong")[1].status_code for _ in range(6)][-1] == 429
    accounts.set_password(alice.user, "another long passphrase")
    assert is_in(sign_in("alice", "another long passphrase")[0])
