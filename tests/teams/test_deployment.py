"""The real command, as whoever runs a team's server meets it."""

import json
import subprocess
import sys

import psycopg
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from contextui import deployment, doctor
from contextui.asgi import application
from contextui.errors import CommandError
from tests import backends
from tests.server import Server
from tests.teams.members import TeamServer, bearer
from tests.test_access import open_socket

NAME = "contextui.example.test"
PROXIED = {"Host": NAME, "X-Forwarded-Proto": "https"}
SOCKETS = [f"/{r.pattern}" for r in application.application_mapping["websocket"].routes]
HOOK = {"format": "openai-chat", "writer": "w", "messages": [{"role": "user", "content": "Hi"}]}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with TeamServer(tmp_path_factory.mktemp("home")) as server:
        yield server, server.enrol("alice"), server.enrol("bob")


def call(server, headers, method, path, body=None):
    reply = server.request(method, f"/api/v1{path}", json.dumps(body), headers)
    assert reply.status < 300, reply.body
    return json.loads(reply.body or "null")


@pytest.mark.parametrize("path", [path for path in SOCKETS if path != "/"])
def test_a_socket_tells_of_ones_own_sessions_only(shared, path):
    server, (alice, _), (bob, _) = shared
    with pytest.raises(InvalidStatus, match="403"), open_socket(server, {}, path=path):
        pass
    with open_socket(server, alice, path=path) as hers, open_socket(server, bob, path=path) as his:
        call(server, alice, "POST", "/sessions/hers/step", HOOK)
        assert "hers" in heard(hers, until="hers")
        call(server, bob, "POST", "/sessions/his/step", HOOK)
        assert "hers" not in heard(his, until="his")


def heard(socket, *, until):
    sessions = []
    while until not in sessions:
        sessions.append(json.loads(socket.recv(timeout=30))["session"])
    return sessions


def test_revoking_a_token_closes_its_socket(shared):
    server, (alice, _), _bob = shared
    made = call(server, alice, "POST", "/tokens", {"name": "Brief"})
    with open_socket(server, bearer(made["token"])) as socket:
        call(server, alice, "DELETE", f"/tokens/{made['id']}")
        with pytest.raises(ConnectionClosed):
            heard(socket, until="never")


def test_another_projects_database_url_is_left_alone(monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgresql:///theirs")
    assert deployment.url("DATABASE_URL") == ""
    monkeypatch.setenv("CONTEXTUI_HOSTS", NAME)
    assert deployment.url("DATABASE_URL") == "postgresql:///theirs"


@backends.needs_services
def test_a_database_with_another_programs_tables_is_not_touched(tmp_path):
    url = backends.variables(tmp_path)["CONTEXTUI_DATABASE_URL"]
    with psycopg.connect(url, autocommit=True) as theirs:
        theirs.execute("CREATE TABLE invoices ()")
        env = {"CONTEXTUI_DATABASE_URL": "", "DATABASE_URL": url}
        refusal = TeamServer(tmp_path, env).run("user", "list")
        tables = theirs.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        assert tables.fetchall() == [("invoices",)]
    assert "another program's tables" in refusal.stderr


@pytest.mark.parametrize("hosts", ["*", ".example.test", "https://example.test", "a.test:443"])
def test_hosts_must_be_explicit(monkeypatch, hosts):
    monkeypatch.setenv("CONTEXTUI_HOSTS", hosts)
    with pytest.raises(CommandError, match="no scheme, port or wildcard"):
        deployment.hosts()


def test_a_named_server_passes_the_deployment_check(tmp_path):
    command = [sys.executable, "-m", "django", "check", "--deploy", "--fail-level", "WARNING"]
    env = Server(tmp_path, {"CONTEXTUI_HOSTS": NAME}).env
    done = subprocess.run([*command, "--settings", "contextui.settings"], env=env, check=False)
    assert done.returncode == 0


@pytest.fixture(scope="module")
def named(tmp_path_factory):
    with TeamServer(tmp_path_factory.mktemp("home"), {"CONTEXTUI_HOSTS": f"{NAME},127.0.0.1"}) as s:
        yield s


def test_a_named_server_answers_only_over_https(named):
    plain = named.request("GET", "/", headers={"Host": NAME})
    proxied = named.request("GET", "/", headers=PROXIED)
    assert (plain.status, plain.headers["Location"]) == (301, f"https://{NAME}/")
    assert proxied.headers["Set-Cookie"].startswith("__Host-")
    assert "Secure" in proxied.headers["Set-Cookie"]
    assert "Strict-Transport-Security" in proxied.headers


@pytest.mark.parametrize(
    ("headers", "cause"),
    [
        ({"Host": "other.test"}, f"must be one of: {NAME}"),
        (PROXIED | {"Origin": f"https://{NAME}:8443"}, "the Host header with its port"),
    ],
)
def test_a_proxy_that_changes_the_host_is_told_so(named, headers, cause):
    refusal = named.request("GET", "/api/v1/settings", headers=headers)
    assert cause in json.loads(refusal.body)["detail"]
    assert refusal.headers["X-Content-Type-Options"] == "nosniff"


def test_a_proxy_that_is_not_believed_is_named_and_not_redirected(tmp_path):
    env = {"CONTEXTUI_HOSTS": f"{NAME},127.0.0.1", "CONTEXTUI_PROXIES": "192.0.2.0/24"}
    with TeamServer(tmp_path, env) as server:
        refusal = server.request("GET", "/", headers=PROXIED)
    assert refusal.status == 400
    assert b"The proxy at 127.0.0.1 is not in CONTEXTUI_PROXIES" in refusal.body


@pytest.mark.parametrize("proxies", ["nginx", "*", "192.0.2.1/24", "192.0.2.1:80"])
def test_proxies_must_be_addresses(monkeypatch, proxies):
    monkeypatch.setenv("CONTEXTUI_PROXIES", proxies)
    with pytest.raises(CommandError, match="takes addresses and networks"):
        deployment.proxies()


def test_the_doctor_examines_the_server_that_an_agent_would_reach(shared, monkeypatch):
    def failures(url, token):
        monkeypatch.setenv("CONTEXTUI_URL", url)
        monkeypatch.setenv("CONTEXTUI_TOKEN", token)
        return [finding.detail for finding in doctor.examine(None) if finding.fix]

    server, (_, token), _bob = shared
    assert failures(server.url, token) == []
    assert failures(server.url, "revoked") == ["Refused."]
    assert "SSL" in failures(server.url.replace("http", "https"), token)[0]
    monkeypatch.delattr("contextui.server.ask")  # The local token must not leave.
    assert failures(f"https://{NAME}", "") == [f"There is none for https://{NAME}."]
    assert failures(NAME, token) == [f"{NAME} is not an address."]


def test_a_member_is_told_how_dsh_finds_the_server(alice):
    page = alice.browser.get("/").text
    assert "Set CONTEXTUI_URL" in page.partition('id="way-dsh"')[2].partition("</details>")[0]


def test_several_workers_need_postgresql_and_redis(tmp_path):
    refusal = Server(tmp_path, {"CONTEXTUI_REDIS_URL": ""}).run("--workers", "2", "--port", "0")
    assert "Several workers need PostgreSQL and Redis" in refusal.stderr


def test_a_bad_database_url_is_named_and_a_replay_does_not_look_at_it(tmp_path):
    server = TeamServer(tmp_path, {"CONTEXTUI_DATABASE_URL": "mysql:///theirs"})
    messages = [*HOOK["messages"], {"role": "assistant", "content": "Hello"}]
    (file := tmp_path / "chat.json").write_text(json.dumps(messages))
    assert server.run("user", "list").stderr.startswith("DATABASE_URL must start with postgresql")
    assert server.run("replay", str(file)).returncode == 0
