"""Trades the token, or a ticket, for the cookie."""

from datetime import timedelta

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, QueryDict
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from sessions_app.access import credentials, refusals

COOKIE_LIFE = timedelta(days=400)  # The longest that browsers allow.


@never_cache
@require_http_methods(["GET", "POST"])
def sign_in(request: HttpRequest) -> HttpResponse:
    given = request.POST if request.method == "POST" else request.GET
    destination = _destination(given)
    if not (_admits(given) or credentials.is_owner(request)):
        return refusals.sign_in_form(request, destination=destination, problem=_problem(given))
    # Redirecting takes the token out of the address bar.
    response = HttpResponseRedirect(destination)
    response.set_cookie(
        settings.SIGN_IN_COOKIE_NAME,
        credentials.cookie_value(),
        max_age=COOKIE_LIFE,
        httponly=True,
        samesite="Lax",
    )
    return response


def _admits(given: QueryDict) -> bool:
    return credentials.is_token(given.get("token", "")) or credentials.redeem(
        given.get("ticket", "")
    )


def _problem(given: QueryDict) -> str:
    if "token" in given:
        return _("That token is wrong.")
    if "ticket" in given:
        return _("That address has expired or was already used.")
    return ""


def _destination(given: QueryDict) -> str:
    wanted = given.get("next", "")
    is_ours = wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, allowed_hosts=None)
    return wanted if is_ours else "/"
