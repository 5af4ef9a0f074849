"""The client behind a proxy that ends TLS."""

import ssl
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import trustme

from contextui_client.connection import Connection


class Impatient(HTTPServer):
    """Closes each connection after one answer, unannounced, as a proxy does with an idle one."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Answer)
        self.closed = threading.Event()

    def close_request(self, request):
        super().close_request(request)
        self.closed.set()


class Answer(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
        self.close_connection = True


@pytest.fixture
def proxy(tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    with Impatient() as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_a_call_is_made_again_when_the_idle_connection_was_closed(proxy):
    connection = Connection(f"https://127.0.0.1:{proxy.server_port}", "token", timeout=5)
    assert connection.call("POST", "/step", {"step": 1}) == {"step": 1}
    assert proxy.closed.wait(5)
    assert connection.call("POST", "/step", {"step": 2}) == {"step": 2}
    connection.close()
