"""Every refusal is JSON: `detail` in words, a `code`, and the `fields` at fault."""

from typing import Any

from django.http import HttpRequest, JsonResponse
from ninja import NinjaAPI
from ninja.errors import HttpError, ValidationError

from sessions_app.services.errors import InvalidFieldsError, RefusedError

MOST_FIELDS = 5


def install(api: NinjaAPI) -> None:
    api.exception_handler(RefusedError)(refused)
    api.exception_handler(ValidationError)(invalid)
    api.exception_handler(HttpError)(unreadable)


def refused(request: HttpRequest, error: RefusedError) -> JsonResponse:
    body = {"detail": str(error), "code": error.code, "fields": error.fields}
    return JsonResponse(body, status=error.status)


def invalid(request: HttpRequest, error: ValidationError) -> JsonResponse:
    fields: dict[str, str] = {}
    for problem in error.errors[:MOST_FIELDS]:
        source, *path = problem["loc"]
        # A body's path starts with the name of the view's argument; unions add their branch.
        path = [str(key) for key in path[source == "body" :] if "[" not in str(key)]
        fields.setdefault(".".join(path) or source, f"{_in_words(problem)}.")
    return refused(request, InvalidFieldsError(fields))


def _in_words(problem: dict[str, Any]) -> str:
    if problem["type"] in ("model_type", "model_attributes_type"):
        return "Input should be a JSON object"
    return str(problem["msg"]).removeprefix("Value error, ")


def unreadable(request: HttpRequest, error: HttpError) -> JsonResponse:
    detail = f"{error}: {error.__cause__}" if error.__cause__ else str(error)
    return JsonResponse(
        {"detail": detail, "code": "invalid", "fields": {}}, status=error.status_code
    )
