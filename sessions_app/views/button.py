"""The server's side of the Context button: its script, its state, and where it leads."""

from contextlib import suppress
from urllib.parse import urlencode

from django.conf import settings as deployment
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, JsonResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import get_supported_language_variant

from sessions_app.access import credentials, framing
from sessions_app.services import sessions, settings
from sessions_app.services.errors import NotFoundError

from .frame import render_page
from .http import owner, view
from .language import CHOSEN

TABS = ("records", "conversation", "autopilot", "injection", "memory", "pins")


@view("GET")
def script(request: HttpRequest) -> HttpResponse:
    """One classic script, because a module from another origin would need CORS."""
    parts = [path.read_text("utf-8") for path in deployment.BUTTON_SCRIPTS]
    return HttpResponse("\n".join(parts), "text/javascript; charset=utf-8")


@view("GET")
def status(request: HttpRequest) -> HttpResponse:
    """Any page may read this, so that a chat which is not yet named can say what is missing."""
    origin = request.headers.get("Origin", "")
    answer: dict[str, object] = {"state": "refused"}
    user = credentials.signed_in(request)
    if (host := framing.host_of(user)) is None:
        answer = {"state": "connected", "signedIn": False}  # Whose chat it is shows on signing in.
    elif origin in framing.allowed_origins(user):
        enabled = settings.of_owner(host).enabled
        answer = {"state": "connected" if enabled else "off", "signedIn": user is not None}
    cors = {"Access-Control-Allow-Origin": origin, "Access-Control-Allow-Credentials": "true"}
    return JsonResponse(answer, headers=cors)


@view("GET")
def enter(request: HttpRequest) -> HttpResponse:
    """Take on the chat's language unless the person has chosen one, and go to its session."""
    query = urlencode({name: request.GET.get(name, "") for name in ("session", "theme")})
    response = HttpResponseRedirect(f"{reverse('await-session')}?{query}")
    if CHOSEN in request.COOKIES:
        return response
    try:
        language = get_supported_language_variant(request.GET.get("lang", "").lower())
    except LookupError:
        response.delete_cookie(deployment.LANGUAGE_COOKIE_NAME)
    else:
        response.set_cookie(deployment.LANGUAGE_COOKIE_NAME, language, samesite="Lax")
    return response


@view("GET")
def await_session(request: HttpRequest) -> HttpResponse:
    """A chat has its button before its first step. A live update ends the wait."""
    key, theme = request.GET.get("session", ""), urlencode({"theme": request.GET.get("theme", "")})
    if not key:
        return HttpResponseRedirect(f"{reverse('home')}?{theme}")
    with suppress(NotFoundError):
        session = sessions.get(owner(request), key)
        last = request.COOKIES.get("contextui_tab")
        tab = last if last in TABS else "session"
        return HttpResponseRedirect(f"{reverse(tab, args=[session.key])}?{theme}")
    return render_page(request, "sessions/awaited.html", {"awaited": key})


@view("GET")
def share_sign_in(request: HttpRequest) -> HttpResponse:
    """To a browser localhost is another site than 127.0.0.1, and needs a cookie of its own."""
    host, onward = request.GET.get("host"), ""
    if host in deployment.ALLOWED_HOSTS and not deployment.HTTPS_ONLY:
        # The port that the browser used, which a tunnel may have changed.
        port = request.get_host().rpartition("]")[2].partition(":")[2] or "80"
        query = urlencode({"ticket": credentials.ticket_for(request), "next": request.path})
        onward = f"http://{host}:{port}{reverse('sign-in')}?{query}"
    return render(request, "access/signed_in.html", {"onward": onward})
