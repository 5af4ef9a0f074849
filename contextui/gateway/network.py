"""Reaching the provider as the agent would have: through its proxy, with its certificates."""

import ssl
import urllib.request
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import aiohttp
import truststore
from aiohttp_socks import ProxyConnector
from yarl import URL

AUTHORITIES = (
    *("NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE", "SSL_CERT_FILE"),
    *("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
)
# The agent decides how long to wait for a reply.
TIMEOUT = aiohttp.ClientTimeout(total=None, sock_connect=30)
UNASKED = ("Accept", "Accept-Encoding", "Content-Type", "User-Agent")


class Network:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment
        self._clients: dict[URL, tuple[aiohttp.ClientSession, dict[str, Any]]] = {}

    def to(self, url: URL) -> tuple[aiohttp.ClientSession, dict[str, Any]]:
        """The client for this host, and the options of a request to it."""
        if (origin := url.origin()) not in self._clients:
            self._clients[origin] = self._client(origin)
        return self._clients[origin]

    async def close(self) -> None:
        for client, _options in self._clients.values():
            await client.close()

    def _client(self, origin: URL) -> tuple[aiohttp.ClientSession, dict[str, Any]]:
        options: dict[str, Any] = {"ssl": self._tls} if origin.scheme == "https" else {}
        if (proxy := self._proxy(origin)) and proxy.startswith("socks"):
            connector: aiohttp.BaseConnector = ProxyConnector.from_url(
                proxy.replace("socks5h:", "socks5:"), rdns=True, limit=0
            )
        else:
            connector, options["proxy"] = aiohttp.TCPConnector(limit=0), proxy
        client = aiohttp.ClientSession(
            connector=connector,
            timeout=TIMEOUT,
            auto_decompress=False,
            skip_auto_headers=UNASKED,
            cookie_jar=aiohttp.DummyCookieJar(),
            max_field_size=2**16,
        )
        return client, options | {"allow_redirects": False}

    def _proxy(self, origin: URL) -> str | None:
        # Sorted, so that a name in lower case wins.
        named = sorted(item for item in self._environment.items() if item[1])
        proxies = {k.lower()[:-6]: v for k, v in named if k.lower().endswith("_proxy")}
        exempt: Any = urllib.request.proxy_bypass_environment  # type: ignore[attr-defined]
        proxy = proxies.get(origin.scheme) or proxies.get("all")
        if not proxy or exempt(origin.raw_authority, proxies):
            return None
        return proxy if "://" in proxy else f"http://{proxy}"

    @cached_property
    def _tls(self) -> ssl.SSLContext | bool:
        given = self._environment
        if given.get("NODE_TLS_REJECT_UNAUTHORIZED") == "0":
            return False
        context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        for file in filter(None, map(given.get, AUTHORITIES)):
            if Path(file).is_file():
                context.load_verify_locations(file)
        if certificate := given.get("CLAUDE_CODE_CLIENT_CERT"):
            key = given.get("CLAUDE_CODE_CLIENT_KEY")
            password = given.get("CLAUDE_CODE_CLIENT_KEY_PASSPHRASE", "")
            context.load_cert_chain(certificate, key, password)
        return context
