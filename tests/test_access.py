"""Nothing but the health check, static files and the sign-in page answers without the token."""

import json
import re
import socket
import time
from urllib.parse import urlsplit

import pytest
from django.conf import settings
from django.contrib.admindocs.views import extract_views_from_urlpatterns, simplify_regex
from django.test import Client
from django.urls import get_resolver
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from sessions_app import access
from sessions_app.access import credentials
from tests.server import Server

pytestmark = pytest.mark.django_db

PUBLIC = {"/healthz", "/sign-in/", "/button.js", "/button/status"}
SETTINGS = "/api/v1/settings"
CHANGE = json.dumps({"max_injected": 3})


def every_url():
    routes = extract_views_from_urlpatterns(get_resolver().url_patterns)
    return sorted({re.sub("<[^>]+>", "1", simplify_regex(route[1])) for route in routes})


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


@pytest.fixture
def stranger():
    return Client(enforce_csrf_checks=True)


@pytest.fixture
def agent():
    return Client(enforce_csrf_checks=True, headers=bearer(access.token()))


@pytest.fixture
def person():
    client = Client(enforce_csrf_checks=True)
    client.get("/sign-in/", {"token": access.token()})
    return client


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("home")) as server:
        yield server


@pytest.mark.parametrize("method", ["GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"])
@pytest.mark.parametrize("headers", [{}, bearer("wrong"), bearer("")])
def test_every_url_needs_the_token(stranger, method, headers):
    urls = [*every_url(), "/no-such-page"]
    status = {url: stranger.generic(method, url, headers=headers).status_code for url in urls}
    assert {"/", "/api/v1/docs", "/api/v1/openapi.json", SETTINGS} <= set(urls)
    assert {url for url in urls if status[url] != 401} <= PUBLIC


@pytest.mark.parametrize("url", ["/healthz", "/static/css/gate.css"])
def test_public_urls_need_no_token(stranger, url):
    assert stranger.get(url).status_code == 200


@pytest.mark.parametrize(
    ("headers", "cause"), [({}, "header was sent"), (bearer("错"), "The token is wrong")]
)
def test_the_api_says_what_is_wrong_with_the_token(stranger, headers, cause):
    assert cause in stranger.get(SETTINGS, headers=headers).json()["detail"]


def test_checking_the_token_costs_no_query(agent, django_assert_num_queries):
    owner = access.local_user()
    with django_assert_num_queries(0):
        assert agent.get("/healthz").wsgi_request.user == owner


def test_the_sign_in_address_sets_a_private_cookie_and_drops_the_token(stranger):
    response = stranger.get("/sign-in/", {"token": access.token()})
    cookie = response.cookies[settings.SIGN_IN_COOKIE_NAME]
    assert response.url == "/"
    assert (cookie["httponly"], cookie["samesite"]) == (True, "Lax")
    assert cookie["max-age"] > 365 * 24 * 3600
    assert access.token() not in cookie.value
    assert stranger.get("/").status_code == 200


def test_a_pasted_token_leads_to_the_page_that_was_asked_for(stranger):
    form = stranger.get("/api/v1/docs", headers={"Accept": "text/html"})
    fields = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', form.text))
    response = stranger.post("/sign-in/", {**fields, "token": f" {access.token()}\n"})
    assert "contextui open" in form.text
    assert response.url == "/api/v1/docs"


def test_a_wrong_token_does_not_sign_in(stranger):
    assert "That token is wrong" in stranger.get("/sign-in/", {"token": "wrong"}).text
    assert stranger.get("/").status_code == 401


@pytest.mark.parametrize("elsewhere", ["//example.test", "http://example.test", "/\\example.test"])
def test_signing_in_never_leads_to_another_site(stranger, elsewhere):
    assert stranger.get("/sign-in/", {"token": access.token(), "next": elsewhere}).url == "/"


def test_a_ticket_signs_in_one_browser_only():
    address = f"/sign-in/?ticket={credentials.new_ticket()}"
    assert [Client().get(address).status_code for _ in range(2)] == [302, 401]


def test_a_ticket_expires(stranger, monkeypatch):
    ticket, later = credentials.new_ticket(), time.time() + credentials.TICKET_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert "has expired" in stranger.get("/sign-in/", {"ticket": ticket}).text


def test_a_signed_out_tab_reloads_to_show_the_form(stranger):
    assert stranger.get("/", headers={"HX-Request": "true"})["HX-Refresh"] == "true"


def test_the_cookie_changes_nothing_without_a_csrf_token(person):
    statuses = {person.post(url).status_code for url in every_url()}
    assert statuses <= {403, 404}
    assert "CSRF" in person.patch(SETTINGS, CHANGE).json()["detail"]


def test_the_api_takes_the_cookie_with_the_csrf_token_from_its_docs_page(person):
    csrf = re.search(r'data-csrf-token="(\w+)"', person.get("/api/v1/docs").text)[1]
    response = person.patch(SETTINGS, CHANGE, "application/json", headers={"X-CSRFToken": csrf})
    assert response.status_code == 200


def test_the_token_needs_no_csrf_token(agent):
    assert agent.patch(SETTINGS, CHANGE, "application/json").status_code == 200


def test_a_wrong_token_does_not_waive_csrf_for_the_cookie(person):
    assert person.patch(SETTINGS, CHANGE, headers=bearer("wrong")).status_code == 401


@pytest.mark.parametrize("url", ["/", SETTINGS, "/healthz", "/sign-in/", "/static/css/gate.css"])
@pytest.mark.parametrize(
    ("header", "value", "status"),
    [
        ("Host", "example.test", 400),
        ("Origin", "http://example.test", 403),
        ("Origin", "http://127.0.0.1:9000", 403),
        ("Origin", "null", 403),
    ],
)
def test_another_host_or_origin_is_refused_by_name(agent, url, header, value, status):
    response = agent.get(url, headers={"Host": "127.0.0.1:8765", header: value})
    assert response.status_code == status
    assert header in response.text


@pytest.mark.parametrize("host", ["127.0.0.1:8765", "localhost:8765", "[::1]:8765"])
def test_our_own_origin_is_accepted(agent, host):
    assert agent.get("/", headers={"Host": host, "Origin": f"http://{host}"}).status_code == 200


@pytest.mark.parametrize("url", ["/", "/api/v1/docs", "/no-such-page", "/static/css/gate.css"])
def test_the_csp_allows_only_our_own_files(person, stranger, url):
    for client in (person, stranger):
        policy = client.get(url)["Content-Security-Policy"].split("; ")
        assert {"default-src 'self'", "frame-ancestors 'none'"} <= set(policy)
        sources = {source for directive in policy for source in directive.split()[1:]}
        assert sources <= {"'self'", "'none'", "data:"}


def test_an_unknown_api_url_answers_in_json(agent):
    assert agent.get("/api/v1/nope").json()["detail"] == "There is nothing at /api/v1/nope."


def test_a_wrong_method_answers_in_json(agent):
    response = agent.post(SETTINGS)
    assert (response.status_code, response.json()["detail"]) == (405, "Use GET or PATCH here.")


@pytest.mark.parametrize(
    ("headers", "status", "cause"),
    [
        ({"Content-Length": str(2**28 + 1)}, 413, "limit of 256 MB"),
        ({"Transfer-Encoding": "chunked"}, 411, "Content-Length"),
    ],
)
def test_a_body_that_cannot_be_read_is_refused_at_once(running, headers, status, cause):
    reply = running.request("PATCH", SETTINGS, headers=bearer(running.token) | headers)
    assert reply.status == status
    assert cause in json.loads(reply.body)["detail"]


def cookie_of(server):
    reply = server.request("GET", f"/sign-in/?token={server.token}")
    return reply.headers["Set-Cookie"].partition(";")[0]


def test_two_homes_do_not_share_cookie_names(running):
    name = cookie_of(running).partition("=")[0]
    csrf_name = running.request("GET", "/").headers["Set-Cookie"].partition("=")[0]
    assert name.startswith("contextui_")
    assert {name, csrf_name}.isdisjoint({settings.SIGN_IN_COOKIE_NAME, settings.CSRF_COOKIE_NAME})


def test_no_credential_is_logged(running):
    before = running.output
    running.request("GET", "/no-such-page", headers={"Cookie": cookie_of(running)})
    running.request("GET", "/api/v1/nope", headers=bearer(running.token))
    assert running.output == before


def open_socket(server, headers, *, path="/ws/", host=None):
    address = urlsplit(server.url)
    return connect(
        f"ws://{host or address.netloc}{path}",
        # Our own connection, so that `host` changes the header and not where it goes.
        sock=socket.create_connection((address.hostname, address.port)),
        additional_headers=headers,
    )


def test_the_socket_tells_a_signed_in_browser_of_changes(running):
    with open_socket(running, {"Cookie": cookie_of(running), "Origin": running.url}) as live:
        live.send("ignored")
        running.api("PATCH", "/settings", {"max_injected": 3})
        assert json.loads(live.recv(timeout=30)) == {"session": None}


@pytest.mark.parametrize("headers", [{}, bearer("wrong")])
def test_the_socket_needs_the_token(running, headers):
    with pytest.raises(InvalidStatus, match="403"), open_socket(running, headers):
        pass


@pytest.mark.parametrize(
    ("headers", "where"),
    [
        ({"Origin": "http://127.0.0.1:1"}, {}),
        ({}, {"host": "example.test"}),
        ({}, {"path": "/other/"}),
    ],
)
def test_the_socket_refuses_another_origin_host_or_path(running, headers, where):
    headers = {"Cookie": cookie_of(running), **headers}
    with pytest.raises(InvalidStatus, match="403"), open_socket(running, headers, **where):
        pass
