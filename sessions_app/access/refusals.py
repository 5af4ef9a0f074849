"""Errors that name their cause: JSON under /api/, a page elsewhere."""

import sys
from http import HTTPStatus

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render

from sessions_app.access import credentials
from sessions_app.services import errors
from sessions_app.services.storage import presence


def refuse(
    request: HttpRequest, status: int, detail: str, *, template: str = "400.html"
) -> HttpResponse:
    if _is_api(request):
        code = HTTPStatus(status).name.lower()
        return JsonResponse({"detail": detail, "code": code, "fields": {}}, status=status)
    return render(request, template, {"detail": detail}, status=status)


def explained(request: HttpRequest, response: HttpResponse) -> HttpResponse:
    """The API's framework refuses a wrong method in plain text."""
    if response.status_code != HTTPStatus.METHOD_NOT_ALLOWED or not _is_api(request):
        return response
    allowed = " or ".join(sorted(response["Allow"].split(", ")))
    refusal = refuse(request, response.status_code, f"Use {allowed} here.")
    refusal["Allow"] = response["Allow"]
    return refusal


def signed_out(request: HttpRequest) -> HttpResponse:
    # The API's documentation is a page, and its reader needs the form.
    if _is_api(request) and "text/html" not in request.headers.get("Accept", ""):
        response = refuse(request, 401, _token_problem(request))
    else:
        response = sign_in_form(request, destination=request.get_full_path())
    response["WWW-Authenticate"] = "Bearer"
    if "HX-Request" in request.headers:
        response["HX-Refresh"] = "true"  # htmx shows no error page, so the tab would seem frozen.
    return response


def sign_in_form(request: HttpRequest, *, destination: str, problem: str = "") -> HttpResponse:
    context = {"next": destination, "problem": problem}
    template = "access/team_sign_in.html" if settings.TEAM else "access/sign_in.html"
    return render(request, template, context, status=401)


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    return refuse(request, 403, f"The CSRF check failed: {reason}", template="403_csrf.html")


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refuse(request, 400, str(exception) or "The request could not be read.")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refuse(request, 404, f"There is nothing at {request.path}.", template="404.html")


def unavailable(request: HttpRequest, detail: str) -> HttpResponse:
    if "HX-Request" in request.headers:
        return HttpResponse(detail, "text/plain; charset=utf-8", status=503)
    return refuse(request, HTTPStatus.SERVICE_UNAVAILABLE, detail, template="500.html")


def server_error(request: HttpRequest) -> HttpResponse:
    if lost := presence.loss():
        return unavailable(request, lost)
    if errors.is_disk_full(sys.exception()):
        return refuse(request, HTTPStatus.INSUFFICIENT_STORAGE, errors.DISK_FULL)
    if errors.is_redis_down(sys.exception()):
        return unavailable(
            request, "This needs Redis, which does not answer. Agents go on without it."
        )
    detail = "contextui failed on this request. Its console shows the cause."
    if errors.is_damage(sys.exception()):
        detail = "The database is damaged. `contextui doctor` says what can be done."
    return refuse(request, 500, detail, template="500.html")


def _is_api(request: HttpRequest) -> bool:
    return request.path_info.startswith("/api/")


def _token_problem(request: HttpRequest) -> str:
    if settings.TEAM:
        return "Send `Authorization: Bearer TOKEN` with a valid token from your Account page."
    if credentials.bearer(request) is None:
        return "No `Authorization: Bearer TOKEN` header was sent. `contextui token` prints it."
    return "The token is wrong. `contextui token` prints the right one."
