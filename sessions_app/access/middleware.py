"""Every URL is protected unless it is listed here. The hook runs all of this on each step."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseForbidden
from django.middleware.csrf import CsrfViewMiddleware

from sessions_app.access import credentials, framing, refusals, screening
from sessions_app.services import locks
from sessions_app.services.storage import presence

Handler = Callable[[HttpRequest], HttpResponse]

# Static files are public too: WhiteNoise answers before `require_owner` is reached.
PUBLIC_PATHS = frozenset({"/healthz", "/sign-in/", "/button.js", screening.BUTTON_STATUS})


def screen_requests(get_response: Handler) -> Handler:
    @presence.reading()
    def middleware(request: HttpRequest) -> HttpResponse:
        objection = screening.objection_to(request)
        response = refusals.refuse(request, *objection) if objection else get_response(request)
        response["Content-Security-Policy"] = _policy_for(request, response)
        response["X-Content-Type-Options"] = "nosniff"  # A refusal meets no other middleware.
        return response

    return middleware


def _policy_for(request: HttpRequest, response: HttpResponse) -> str:
    # Only pages are framed, so a step pays no query. A fault may be the database's own.
    is_page = response.get("Content-Type", "").startswith("text/html")
    framed = is_page and response.status_code < 500
    origins = framing.allowed_origins(credentials.signed_in(request)) if framed else []
    ancestors = " ".join(origins) or "'none'"
    return f"{settings.CONTENT_SECURITY_POLICY}; frame-ancestors {ancestors}"


def require_owner(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        if user := credentials.identify(request):
            request.user = user
            with locks.acting_for(user.pk):
                return refusals.explained(request, _if_it_will_last(request, get_response))
        if request.path_info not in PUBLIC_PATHS:
            return refusals.signed_out(request)
        return refusals.explained(request, get_response(request))

    return middleware


def _if_it_will_last(request: HttpRequest, get_response: Handler) -> HttpResponse:
    """Asked again afterwards, since no change that will be lost may be acknowledged."""
    if request.method in ("GET", "HEAD"):
        return get_response(request)
    if not (lost := presence.loss()):
        response = get_response(request)
        if not (lost := presence.loss()):
            return response
    return refusals.unavailable(request, lost)


class CsrfUnlessBearer(CsrfViewMiddleware):
    """Decides by credential, not by view: ninja exempts its views, yet the cookie opens them."""

    def process_view(
        self, request: HttpRequest, callback: Any, callback_args: Any, callback_kwargs: Any
    ) -> HttpResponseForbidden | None:
        if credentials.bearer(request) is not None:
            return None
        # The wrapper hides the view's `csrf_exempt` mark.
        return super().process_view(request, partial(callback), callback_args, callback_kwargs)
