"""Finding the server and talking JSON to it."""

import json
import os
from http.client import HTTPConnection, HTTPSConnection
from pathlib import Path
from ssl import SSLEOFError, SSLZeroReturnError
from typing import Any
from urllib.parse import urlsplit

from platformdirs import user_data_dir

LOOPBACK = ("127.0.0.1", "localhost", "::1")
# The first sync of a long history is given more time than a step.
BYTES_PER_SECOND = 1_000_000
# A quarter of the server's limit. A longer history goes in parts.
LARGEST_BODY = 64 * 2**20


class Refused(Exception):
    """The server understood, and said no."""

    def __init__(self, status: int, answer: dict[str, Any]) -> None:
        super().__init__(f"{status}: {answer['detail']}")
        self.status = status
        self.code = answer.get("code")
        self.detail = answer["detail"]


class Unsendable(ValueError):
    """The body is not JSON, or too large."""


def encode(body: object) -> bytes:
    try:
        text = "" if body is None else json.dumps(body, default=plain)
    except (TypeError, ValueError, RecursionError) as error:
        raise Unsendable(error) from error
    if len(text) > LARGEST_BODY:
        raise Unsendable(f"it is larger than {LARGEST_BODY // 2**20} MB")
    return text.encode()


def plain(value: Any) -> Any:
    """JSON for a provider SDK's object, as that SDK would send it."""
    if not hasattr(value, "model_dump"):
        raise TypeError(f"a {type(value).__name__} cannot be sent as JSON")
    private = getattr(value, "__api_exclude__", None)
    return value.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude=private)


def locate(url: str | None, token: str | None) -> tuple[str, str]:
    folder = os.environ.get("CONTEXTUI_HOME") or user_data_dir("contextui", appauthor=False)
    home = Path(folder).expanduser()
    url = url or os.environ.get("CONTEXTUI_URL")
    token = token or os.environ.get("CONTEXTUI_TOKEN")
    if not url and not (home / "server.json").exists():
        raise ConnectionError(f"no server is running on {home}; start one with `contextui`")
    address: str = url or json.loads((home / "server.json").read_bytes())["url"]
    if not token and urlsplit(address).hostname not in LOOPBACK:
        raise ConnectionError(f"set CONTEXTUI_TOKEN for {address}; the local token stays here")
    return address, token or (home / "token").read_text("ascii").strip()


class Connection:
    """One kept-alive connection, for one thread at a time."""

    def __init__(self, url: str | None, token: str | None, timeout: float) -> None:
        self.url, self.token, self.timeout = url, token, timeout
        self._http: HTTPConnection | None = None
        self._process = os.getpid()

    def another(self, timeout: float | None = None) -> Connection:
        return Connection(self.url, self.token, timeout or self.timeout)

    def close(self) -> None:
        if self._http:
            self._http.close()
        self._http = None

    def call(self, method: str, path: str, body: object = None) -> Any:
        if self._process != os.getpid():
            # A forked process would read its parent's answers.
            self.close()
            self._process = os.getpid()
        kept = self._http is not None
        try:
            return self._exchange(method, path, body)
        except ConnectionError, SSLEOFError, SSLZeroReturnError:
            if not kept:
                raise
        # The idle connection was closed, or the server restarted, perhaps on another port.
        return self._exchange(method, path, body)

    def _open(self) -> HTTPConnection:
        url, token = locate(self.url, self.token)
        address = urlsplit(url)
        kind = HTTPSConnection if address.scheme == "https" else HTTPConnection
        self._root = f"{address.path.rstrip('/')}/api/v1"
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        http = kind(address.netloc, timeout=self.timeout)
        http.connect()
        return http

    def _exchange(self, method: str, path: str, body: object) -> Any:
        try:
            http = self._http = self._http or self._open()
            data = encode(body)
            if http.sock:
                http.sock.settimeout(self.timeout + len(data) / BYTES_PER_SECOND)
            http.request(method, self._root + path, data, self._headers)
            response = http.getresponse()
            content = response.read()
        except BaseException:
            self.close()
            raise
        if response.status == 401:
            self.close()  # so that a new token is read
        return _read(response.status, content)


def _read(status: int, content: bytes) -> Any:
    try:
        answer = json.loads(content or "null")
    except ValueError:
        raise ValueError(f"the server answered {status}, and not in JSON") from None
    if status < 300:
        return answer
    if isinstance(answer, dict) and "detail" in answer:
        raise Refused(status, answer)
    raise ValueError(f"the server answered {status}")
