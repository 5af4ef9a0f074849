"""The language switch."""

from django.conf import settings as deployment
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from django_htmx.http import HttpResponseClientRefresh

from sessions_app.services.errors import RefusedError

from .http import view

A_YEAR = 365 * 24 * 3600
# Tells the person's own choice from the language that a chat's button has brought.
CHOSEN = "contextui_language_chosen"


@view("POST")
def choose(request: HttpRequest) -> HttpResponse:
    language, known = request.POST.get("language", ""), dict(deployment.LANGUAGES)
    if language not in known:
        raise RefusedError(_("Choose one of: {choices}.").format(choices=", ".join(known)))
    response = HttpResponseClientRefresh()
    for name in (deployment.LANGUAGE_COOKIE_NAME, CHOSEN):
        response.set_cookie(name, language, A_YEAR, samesite="Lax")
    return response
