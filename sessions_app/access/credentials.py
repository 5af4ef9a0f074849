"""The token, the cookie and the ticket that stand in for it, and the user they all belong to."""

import secrets
from functools import cache

from django.conf import settings
from django.contrib.auth.models import User
from django.core import signing
from django.core.cache import cache as spent_tickets
from django.http import HttpRequest
from django.utils.crypto import constant_time_compare, salted_hmac

LOCAL_USERNAME = "local"
TICKET_SECONDS = 120


@cache
def local_user() -> User:
    """The automatic user who owns everything. Cached: the hook must not pay a query for it."""
    return User.objects.get(username=LOCAL_USERNAME)


def create_local_user(**_signal: object) -> None:
    User.objects.get_or_create(username=LOCAL_USERNAME, defaults={"password": "!"})
    local_user.cache_clear()


@cache
def token() -> str:
    return settings.TOKEN_FILE.read_text(encoding="utf-8").strip()


def is_token(candidate: str) -> bool:
    return constant_time_compare(candidate.strip(), token())


@cache
def cookie_value() -> str:
    """Not the token itself, because browsers send a cookie to every port of its host."""
    return salted_hmac("contextui.cookie", "", secret=token(), algorithm="sha256").hexdigest()


def bearer(request: HttpRequest) -> str | None:
    scheme, _, credential = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
    return credential if scheme.lower() == "bearer" else None


def is_owner(request: HttpRequest) -> bool:
    # A bearer token waives the CSRF check, so a wrong one must not fall back on the cookie.
    if (credential := bearer(request)) is not None:
        return is_token(credential)
    cookie = request.COOKIES.get(settings.SIGN_IN_COOKIE_NAME, "")
    return constant_time_compare(cookie, cookie_value())


def new_ticket() -> str:
    """Signs one browser in, soon. Made for command lines, which other users can read."""
    return _ticket_signer().sign(secrets.token_hex(8))


def redeem(ticket: str) -> bool:
    try:
        serial = _ticket_signer().unsign(ticket, max_age=TICKET_SECONDS)
    except signing.BadSignature:
        return False
    return spent_tickets.add(f"ticket:{serial}", True, timeout=TICKET_SECONDS)


def _ticket_signer() -> signing.TimestampSigner:
    return signing.TimestampSigner(key=token(), salt="contextui.ticket", sep=".")
