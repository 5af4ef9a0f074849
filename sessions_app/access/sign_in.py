"""Trades the token, a password or a ticket for the cookie."""

from datetime import timedelta

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, QueryDict
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from sessions_app.access import credentials, passwords, refusals
from sessions_app.models import Token
from sessions_app.services import access_tokens

COOKIE_LIFE = timedelta(days=400)  # The longest that browsers allow.


@never_cache
@require_http_methods(["GET", "POST"])
def sign_in(request: HttpRequest) -> HttpResponse:
    given = request.POST if request.method == "POST" else request.GET
    destination = _destination(given)
    try:
        secret = _member_cookie(request, given) if settings.TEAM else _local_cookie(request, given)
    except passwords.ThrottledError as error:
        refusal = refusals.sign_in_form(request, destination=destination, problem=str(error))
        refusal.status_code, refusal["Retry-After"] = error.status, passwords.WINDOW_SECONDS
        return refusal
    if not secret:
        return refusals.sign_in_form(request, destination=destination, problem=_problem(given))
    # Redirecting takes the token out of the address bar.
    response = HttpResponseRedirect(destination)
    response.set_cookie(
        settings.SIGN_IN_COOKIE_NAME,
        secret,
        max_age=COOKIE_LIFE,
        httponly=True,
        secure=settings.HTTPS_ONLY,
        samesite="Lax",
    )
    return response


def _local_cookie(request: HttpRequest, given: QueryDict) -> str | None:
    token, ticket = given.get("token", ""), given.get("ticket", "")
    admitted = credentials.is_token(token) or credentials.redeem(ticket)
    return credentials.cookie_value() if admitted or credentials.signed_in(request) else None


def _member_cookie(request: HttpRequest, given: QueryDict) -> str | None:
    if "password" in request.POST:
        user = passwords.check(request, given.get("username", ""), given.get("password", ""))
        return access_tokens.issue(user, Token.Kind.BROWSER)[1] if user else None
    # A link with somebody else's ticket must not move a browser into their account.
    if credentials.signed_in(request):
        return request.COOKIES.get(settings.SIGN_IN_COOKIE_NAME)
    return access_tokens.redeem(given.get("ticket", "")) if "ticket" in given else None


def _problem(given: QueryDict) -> str:
    if "password" in given:
        return _("That name or password is wrong.")
    if "token" in given:
        return _("That token is wrong.")
    if "ticket" in given:
        return _("That address has expired or was already used.")
    return ""


def _destination(given: QueryDict) -> str:
    wanted = given.get("next", "")
    is_ours = wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, allowed_hosts=None)
    return wanted if is_ours else "/"
