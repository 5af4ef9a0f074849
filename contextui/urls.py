from django.http import HttpRequest, JsonResponse
from django.urls import include, path
from django.views.decorators.http import require_safe

from contextui import __version__
from sessions_app.access import refusals
from sessions_app.access.sign_in import sign_in
from sessions_app.api import api
from sessions_app.services.storage import presence


@require_safe
def healthz(request: HttpRequest) -> JsonResponse:
    if lost := presence.loss():
        return JsonResponse({"status": "failing", "detail": lost}, status=503)
    return JsonResponse({"status": "ok", "version": __version__})


urlpatterns = [
    path("api/v1/", api.urls),
    path("healthz", healthz, name="healthz"),
    path("sign-in/", sign_in, name="sign-in"),
    path("", include("sessions_app.views.urls")),
]

handler400 = refusals.bad_request
handler404 = refusals.not_found
handler500 = refusals.server_error
