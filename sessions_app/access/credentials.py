"""Who sent a request. Locally, one token with its cookie and tickets stands for one user; on a
team's server that token opens nothing, and each member has their own."""

import secrets
from functools import cache

from django.conf import settings
from django.contrib.auth.models import User
from django.core import signing
from django.core.cache import cache as spent_tickets
from django.http import HttpRequest
from django.utils.crypto import constant_time_compare, salted_hmac

from sessions_app.models import Token
from sessions_app.services import access_tokens

LOCAL_USERNAME = "local"
TICKET_SECONDS = access_tokens.LIFE[Token.Kind.TICKET].seconds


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


def identify(request: HttpRequest) -> User | None:
    if not settings.TEAM:
        return local_user() if _is_local_user(request) else None
    token = member_token(request)
    return token.owner if token else None


def signed_in(request: HttpRequest) -> User | None:
    """Whom the middleware found. A public page may have nobody."""
    return getattr(request, "user", None)


def member_token(request: HttpRequest) -> Token | None:
    if (credential := bearer(request)) is not None:
        return access_tokens.find(credential, Token.Kind.API)
    cookie = request.COOKIES.get(settings.SIGN_IN_COOKIE_NAME)
    return access_tokens.find(cookie, Token.Kind.BROWSER) if cookie else None


def template_context(request: HttpRequest) -> dict[str, bool]:
    return {"team": settings.TEAM}


def _is_local_user(request: HttpRequest) -> bool:
    # A bearer token waives the CSRF check, so a wrong one must not fall back on the cookie.
    if (credential := bearer(request)) is not None:
        return is_token(credential)
    cookie = request.COOKIES.get(settings.SIGN_IN_COOKIE_NAME, "")
    return constant_time_compare(cookie, cookie_value())


def new_ticket() -> str:
    """Signs one browser in, soon. Made for command lines, which other users can read."""
    return _ticket_signer().sign(secrets.token_hex(8))


def ticket_for(request: HttpRequest) -> str:
    """A ticket that signs a browser in as whoever sent this request."""
    if not settings.TEAM:
        return new_ticket()
    token = member_token(request)
    return access_tokens.issue(token.owner, Token.Kind.TICKET, parent=token)[1] if token else ""


def redeem(ticket: str) -> bool:
    try:
        serial = _ticket_signer().unsign(ticket, max_age=TICKET_SECONDS)
    except signing.BadSignature:
        return False
    return spent_tickets.add(f"ticket:{serial}", True, timeout=TICKET_SECONDS)


def _ticket_signer() -> signing.TimestampSigner:
    return signing.TimestampSigner(key=token(), salt="contextui.ticket", sep=".")
