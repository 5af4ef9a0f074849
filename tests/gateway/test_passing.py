"""The relay is never in the way, and serves nobody else."""

import asyncio
import os
import socket
import socketserver
import ssl
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from http.client import IncompleteRead

import pytest
import trustme
import websockets

from contextui.gateway import guard
from tests.gateway.chat import Chat
from tests.gateway.upstream import Raw, Upstream

ASKED = {"model": "m", "messages": [{"role": "user", "content": "One"}]}


def test_bytes_arrive_as_they_come_and_a_cancel_closes_the_upstream(gateway, upstream):
    cancelled = threading.Event()

    def slowly():
        yield b"data: fir"
        cancelled.wait(30)
        while not upstream.hung_up.wait(0.01):
            yield b"more"

    upstream.script.append(Raw(200, slowly()))
    connection = gateway.send("/messages", ASKED)
    response = connection.getresponse()
    assert response.read1() == b"data: fir"
    response.close()
    connection.close()
    cancelled.set()
    assert upstream.hung_up.wait(30)


def test_a_cut_stream_looks_cut(gateway, upstream):
    def breaking():
        yield b"data: {}\n\n"
        raise RuntimeError

    upstream.script.append(Raw(200, breaking()))
    with pytest.raises(IncompleteRead):
        gateway.call("/messages", ASKED)


@pytest.mark.parametrize("status", [307, 400, 401, 429, 529])
def test_an_answer_passes_to_the_letter(gateway, upstream, status):
    headers = {"Retry-After": "7", "Location": "/elsewhere", "Content-Type": "text/odd"}
    upstream.script.append(Raw(status, [b"{ \xff odd"], headers))
    response = gateway.call("/messages", ASKED, {"Anthropic-Beta": "a,b"})
    assert (response.status, response.body) == (status, b"{ \xff odd")
    assert {name: response.headers[name] for name in headers} == headers
    [sent] = upstream.requests
    assert (sent.headers["Anthropic-Beta"], sent.headers["Authorization"]) == ("a,b", "secret-key")
    assert "User-Agent" not in sent.headers


def test_other_paths_and_methods_pass(gateway, upstream):
    upload = os.urandom(3_000_000)
    assert gateway.call("/models?x=1", method="GET").status == 404
    gateway.call("/files", upload, method="PUT")
    gateway.call("/messages/count_tokens", ASKED)
    seen = [(request.method, request.path) for request in upstream.requests]
    assert seen[:2] == [("GET", "/v1/models?x=1"), ("PUT", "/v1/files")]
    assert (upstream.requests[1].raw, gateway.sessions) == (upload, [])


def test_a_websocket_passes_unless_it_would_carry_a_conversation(start):
    async def echo(connection):
        await connection.send(await connection.recv())

    async def talk():
        async with websockets.serve(echo, "127.0.0.1", 0) as far:
            url = start(f"http://127.0.0.1:{far.sockets[0].getsockname()[1]}").url
            async with websockets.connect(f"ws{url[4:]}/realtime", proxy=None) as near:
                await near.send("Hello")
                assert await near.recv() == "Hello"
            with pytest.raises(websockets.InvalidStatus, match="426"):
                await websockets.connect(f"ws{url[4:]}/responses", proxy=None)

    asyncio.run(talk())


def test_a_provider_that_is_away_is_named_and_no_key_is(start):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        gateway = start(f"http://127.0.0.1:{unused.getsockname()[1]}")
        response = gateway.call("/messages?key=secret-key", ASKED)
    assert response.status == 502
    assert b"Cannot reach 127.0.0.1" in response.body
    assert "secret-key" not in response.body.decode() + gateway.stop()


@pytest.mark.parametrize(
    "headers", [{"Origin": "https://a.example"}, {"Origin": "null"}, {"Host": "a.example"}]
)
def test_a_web_page_is_refused(gateway, upstream, headers):
    assert gateway.call("/messages", ASKED, headers).status == 403
    assert upstream.requests == []


def test_without_the_secret_nothing_passes_and_with_it_the_upstream_is_fixed(gateway, upstream):
    with Upstream() as other:
        gateway.call("/messages", ASKED, {"X-Contextui-Upstream": other.url})
        gateway.url = gateway.url[:-4] + "x/v1"
        assert gateway.call("/messages", ASKED).status == 403
        assert (len(upstream.requests), other.requests) == (1, [])


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="needs a second user")
def test_a_connection_of_another_user_is_told_from_one_of_ours():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        for user in (None, 65534):
            connect = ["bash", "-c", f"exec 3<>/dev/tcp/127.0.0.1/{port}; cat"]
            with subprocess.Popen(connect, user=user, stdin=subprocess.PIPE, cwd="/"):
                connection, (_, peer) = listener.accept()
                with connection:
                    assert guard.is_this_users(peer, to=port) == (user is None)
                    assert user or guard.held_by_a_child(peer)


class Tunnel(socketserver.BaseRequestHandler):
    """A proxy, by CONNECT or SOCKS 5, that leads only to this test's provider."""

    def handle(self):
        near, greeting = self.request, self.request.recv(4096)
        if greeting[0] == 5:
            near.sendall(b"\5\0")
            self.server.asked.append(near.recv(4096))
            near.sendall(b"\5\0\0\1" + bytes(6))
        else:
            self.server.asked.append(greeting)
            near.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        with socket.create_connection(self.server.provider) as far:
            threading.Thread(target=pump, args=[far, near], daemon=True).start()
            pump(near, far)


def pump(source, sink):
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


@contextmanager
def proxy_to(provider):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as proxy:
        proxy.provider, proxy.asked, proxy.daemon_threads = provider.server_address, [], True
        threading.Thread(target=proxy.serve_forever, args=[0.02], daemon=True).start()
        yield proxy
        proxy.shutdown()


@pytest.mark.parametrize(
    ("variable", "scheme"), [("HTTPS_PROXY", "http"), ("all_proxy", "socks5h")]
)
def test_the_users_proxy_and_certificates_hold(start, tmp_path, variable, scheme):
    authority, tls, provider = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), Upstream()
    authority.issue_cert("localhost").configure_cert(tls)
    authority.cert_pem.write_to_path(pem := tmp_path / "ca.pem")
    provider.socket = tls.wrap_socket(provider.socket, server_side=True)
    with provider, proxy_to(provider) as proxy:
        url = f"https://localhost:{provider.server_port}"
        proxied = {variable: f"{scheme}://127.0.0.1:{proxy.server_address[1]}"}
        trusting = proxied | {"NODE_EXTRA_CA_CERTS": str(pem)}
        assert b"certificate" in start(url, **proxied).call("/messages", ASKED).body.lower()
        Chat(start(url, **trusting), provider).say("One")
        Chat(start(url, NO_PROXY="localhost", **trusting), provider).say("Two")
    assert [b"localhost" in asked for asked in proxy.asked] == [True, True]
