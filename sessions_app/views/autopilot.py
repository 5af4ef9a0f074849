"""The Autopilot tab: the mode, what it has saved, and how the other modes would have done."""

import shlex
from http import HTTPStatus

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from sessions_app.models import Session
from sessions_app.services import settings
from sessions_app.services.edits import audit
from sessions_app.services.errors import NotFoundError
from sessions_app.services.replay import background
from sessions_app.services.reports import breaks

from .frame import render_tab
from .http import owner, view
from .names import CHOICE_NAMES
from .settings import SettingsForm

RECENT_GROUPS = 3
# On a longer session, the dry run and the comparison wait to be asked for.
LONGEST_UNASKED = 2000
RESUMING = {
    "Claude Code": "contextui run claude --resume",
    "Codex": "contextui run codex resume",
    "OpenCode": "contextui run opencode --session",
    "pi": "contextui run pi --session",
}


MODES = {
    "manual": gettext_noop(
        "Folds and trims only when you or the model ask. The window can overflow."
    ),
    "guard": gettext_noop(
        "Leaves a short session alone. Digests old steps of a long one, and hands off at the limit."
    ),
    "saver": gettext_noop(
        "Digests old steps whenever that pays for the cache it breaks. Your words stay."
    ),
    "sliding": gettext_noop("Keeps a small, recent window. The model searches for anything older."),
}


@view("GET")
def tab(request: HttpRequest, session: Session) -> HttpResponse:
    run = background.latest(session)
    outcomes = run.result.outcomes if run.result else []
    context = {
        "modes": MODES,
        "resume": _resume_command(session),
        "mode": settings.of_session(session).autopilot,
        "savings": breaks.saved_by_us(session),
        "run": run,
        "outcomes": outcomes,
        "dearest": max([1, *(outcome.cost_share for outcome in outcomes)]),
        "unasked": session.messages.count() <= LONGEST_UNASKED,
        "has_reply": session.messages.filter(kind="assistant").exists(),
        "groups": audit.newest(session, RECENT_GROUPS),
        "form": SettingsForm(owner(request), session, "autopilot"),
    }
    return render_tab(request, session, "autopilot", context)


def _resume_command(session: Session) -> str:
    if session.parent or session.harness not in RESUMING:
        return ""
    return f"{RESUMING[session.harness]} {shlex.quote(session.own_key)}"


@view("POST")
def compare(request: HttpRequest, session: Session) -> HttpResponse:
    """The socket tells the page. A "changed" would start the dry run anew, and lose its ticks."""
    background.start(session)
    return HttpResponse(status=HTTPStatus.NO_CONTENT)


@view("GET")
def chart(request: HttpRequest, session: Session) -> HttpResponse:
    """In the shape that line-chart.js draws."""
    found = background.latest(session).result
    if found is None:
        raise NotFoundError(_("The modes have not been compared yet."))
    series = [
        {
            "label": CHOICE_NAMES[o.autopilot],
            "colour": f"--{o.autopilot}",
            "values": o.request_tokens,
        }
        for o in found.outcomes
    ]
    limit = {"label": _("Window"), "value": found.window}
    return JsonResponse({"x": _("Request"), "series": series, "limit": limit})
