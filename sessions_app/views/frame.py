"""What surrounds a page: the sidebar, and on a session's tabs its meter and counts."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from sessions_app.models import Session
from sessions_app.services import demo, families, sessions, settings
from sessions_app.services.records import pins
from sessions_app.services.reports import header
from sessions_app.services.storage import presence

from .http import Context, owner

RECENT_SESSIONS = 30


def render_page(request: HttpRequest, template: str, context: Context) -> HttpResponse:
    found = sessions.listed(sessions.of_owner(owner(request)))
    sidebar = {
        "recent": families.heads(found)[:RECENT_SESSIONS],
        "managing": settings.of_owner(owner(request)).enabled,
        "pin_count": pins.of_owner(owner(request)).count(),
        "loss": presence.loss(),
    }
    return render(request, template, sidebar | context)


def render_tab(request: HttpRequest, session: Session, tab: str, context: Context) -> HttpResponse:
    lineage = families.lineage(session)
    [family] = families.gather(lineage[-1:], sessions.of_owner(owner(request)))
    frame = {
        "session": session,
        "parent": lineage[1] if len(lineage) > 1 else None,
        "family": family,
        "twin": sessions.twin(session),
        "is_off": not (session.imported or settings.of_session(session).enabled),
        "tab": tab,
        "meter": header.of(session),
        "record_count": session.records.count(),
        "demo": demo.progress(session) if sessions.is_demo(session) else None,
    }
    return render_page(request, f"{tab}/tab.html", frame | context)
