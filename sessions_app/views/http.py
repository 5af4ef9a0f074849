"""What every view shares: reading a request, and the few ways to answer one.

A change is answered with `changed`, and the page then refetches itself. Markup that an htmx
request gets back opens in the dialog, unless its element names another target.
"""

from collections.abc import Callable
from functools import wraps
from http import HTTPStatus
from typing import Any, cast

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods
from django_htmx.http import trigger_client_event

from sessions_app.access import refusals
from sessions_app.models import Session
from sessions_app.services import sessions, settings
from sessions_app.services.edits.drafts import Effect
from sessions_app.services.errors import NotFoundError, RefusedError
from sessions_app.services.step import steps

View = Callable[..., HttpResponse]
Context = dict[str, Any]

# Who the audit names for what is done on these pages.
ACTOR = "dashboard"
MOST_DIGITS = 15


def view(*methods: str) -> Callable[[View], View]:
    """Allow these methods, turn a `key` in the URL into its `session`, and explain refusals."""

    def decorate(function: View) -> View:
        @wraps(function)
        def wrapper(request: HttpRequest, key: str | None = None, **arguments: Any) -> HttpResponse:
            try:
                if key is not None:
                    arguments["session"] = steps.up_to_date(sessions.get(owner(request), key))
                return function(request, **arguments)
            except RefusedError as error:
                return _refusal(request, error)

        return never_cache(require_http_methods(methods)(wrapper))

    return decorate


def _refusal(request: HttpRequest, error: RefusedError) -> HttpResponse:
    if "HX-Request" in request.headers:
        return HttpResponse(str(error), "text/plain; charset=utf-8", status=error.status)
    template = "404.html" if isinstance(error, NotFoundError) else "400.html"
    return refusals.refuse(request, error.status, str(error), template=template)


def owner(request: HttpRequest) -> User:
    return cast("User", request.user)


def number(given: QueryDict, name: str, default: int | None = None) -> int:
    text = given.get(name, "").strip()
    return default if not text and default is not None else _whole(name, text)


def numbers(given: QueryDict, name: str) -> list[int]:
    return [_whole(name, text) for text in given.getlist(name)]


def _whole(name: str, text: str) -> int:
    if not text.isdecimal() or len(text) > MOST_DIGITS:
        raise RefusedError(_("“{name}” must be a whole number.").format(name=name))
    return int(text)


def flag(given: QueryDict, name: str) -> bool:
    return given.get(name) == "true"


def changed(message: str = "", *, undo: str = "") -> HttpResponse:
    """With `undo`, the message has a button that posts to that address."""
    response = trigger_client_event(HttpResponse(status=HTTPStatus.NO_CONTENT), "changed")
    if message:
        # Sent to the body, because a live update may already have removed the button.
        trigger_client_event(
            response, "notice", {"target": "body", "message": message, "undo": undo}
        )
    return response


def queued(
    session: Session, *, at_once: str, later: str, undo: str = "", effect: Effect | None = None
) -> HttpResponse:
    """Say when an edit lands, and what else goes. An imported session has no step to wait for."""
    if session.imported:
        message = at_once
    elif settings.of_session(session).enabled:
        message = later
    else:
        message = _("Queued. It waits until you switch Manage context on.")
    if effect and effect.reasoning_freed:
        also = _("Later replies lose their reasoning too ({tokens:,} tokens).")
        message = f"{message} {also.format(tokens=effect.reasoning_freed)}"
    return changed(message, undo=undo)


def saved(session: Session | None, *, warning: str = "") -> HttpResponse:
    if session and session.imported:
        message = _("Saved.")
    elif session and not settings.of_session(session).enabled:
        message = _("Saved. It applies once you switch Manage context on.")
    else:
        message = _("Saved. It applies at the next step.")
    return changed(f"{message} {warning}".strip())


def rejected(
    request: HttpRequest, template: str, context: Context, error: RefusedError
) -> HttpResponse:
    """The form again, with each message beside its field."""
    problems = {"errors": error.fields, "problem": str(error)}
    return render(request, template, context | problems, status=HTTPStatus.UNPROCESSABLE_ENTITY)


def uploaded(request: HttpRequest) -> bytes:
    file = request.FILES.get("file")
    if file is None:
        raise RefusedError(_("Choose a file."))
    return file.read()
