"""What is wrong with a request, whoever sent it."""

from http import HTTPStatus
from typing import NamedTuple

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest

# The one address that pages of other origins may ask.
BUTTON_STATUS = "/button/status"


class Objection(NamedTuple):
    status: HTTPStatus
    detail: str


def objection_to(request: HttpRequest) -> Objection | None:
    return (
        _foreign_host(request)
        or _unknown_proxy(request)
        or _foreign_origin(request)
        or _unreadable_body(request)
    )


def _foreign_host(request: HttpRequest) -> Objection | None:
    """A website can point its own name at 127.0.0.1, but it cannot change the Host header."""
    try:
        request.get_host()
    except DisallowedHost:
        hosts = ", ".join(settings.ALLOWED_HOSTS)
        return Objection(HTTPStatus.BAD_REQUEST, f"The Host header must be one of: {hosts}.")
    return None


def _unknown_proxy(request: HttpRequest) -> Objection | None:
    """Redirecting to HTTPS would only bring the same request back."""
    says_https = request.META.get("HTTP_X_FORWARDED_PROTO") == "https"
    if not (settings.HTTPS_ONLY and says_https) or request.is_secure():
        return None
    detail = f"The proxy at {request.META.get('REMOTE_ADDR')} is not in CONTEXTUI_PROXIES."
    return Objection(HTTPStatus.BAD_REQUEST, detail)


def _foreign_origin(request: HttpRequest) -> Objection | None:
    """SameSite is not enough: a page on another local port is sent with our cookie."""
    origin = request.META.get("HTTP_ORIGIN")
    own = f"{request.scheme}://{request.get_host()}"
    if origin in (None, own) or request.path_info == BUTTON_STATUS:
        return None
    detail = f"The Origin {origin} is not this server's own, which is {own}."
    if settings.HTTPS_ONLY:
        detail += " A proxy must pass on the Host header with its port."
    return Objection(HTTPStatus.FORBIDDEN, detail)


def _unreadable_body(request: HttpRequest) -> Objection | None:
    length = request.META.get("CONTENT_LENGTH", "")
    limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    if length.isdecimal() and int(length) > limit:
        detail = f"The request body is larger than the limit of {limit // 2**20} MB."
        return Objection(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, detail)
    # WSGI would read a chunked body as empty, and the error would blame its content.
    if "HTTP_TRANSFER_ENCODING" in request.META:
        detail = "A chunked body is not accepted; send a Content-Length header."
        return Objection(HTTPStatus.LENGTH_REQUIRED, detail)
    return None
