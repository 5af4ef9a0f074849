"""Reading, writing and deleting a session's notes. A path may hold slashes, so it is a field."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from sessions_app.models import Session
from sessions_app.services.errors import ConflictError, InvalidFieldsError
from sessions_app.services.memory import notes

from .http import Context, changed, rejected, view

EDITOR = "memory/_note_editor.html"


@view("GET", "POST")
def create(request: HttpRequest, session: Session) -> HttpResponse:
    path, text = (request.POST.get(name, "") for name in ("path", "text"))
    context = {"path": path, "text": text, "is_new": True}
    if request.method == "GET":
        return render(request, EDITOR, context)
    try:
        notes.create(session, path, text)
    except InvalidFieldsError as error:
        return rejected(request, EDITOR, context, error)
    return changed(_("Note saved."))


@view("GET", "POST")
def edit(request: HttpRequest, session: Session) -> HttpResponse:
    if request.method == "GET":
        path = request.GET.get("path", "")
        template = "memory/_our_note.html" if path in notes.OURS else EDITOR
        return render(request, template, _stored(session, path))
    path, text, seen = (request.POST.get(name, "") for name in ("path", "text", "seen"))
    try:
        notes.revise(session, path, text, seen=seen)
    except InvalidFieldsError as error:
        typed = {"text": text, "seen": seen}
        return rejected(request, EDITOR, _stored(session, path) | typed, error)
    except ConflictError as error:
        stored = _stored(session, path)
        return rejected(request, EDITOR, stored | {"text": text, "theirs": stored["text"]}, error)
    return changed(_("Note saved."))


def _stored(session: Session, path: str) -> Context:
    text = notes.text_of(session, notes.checked(path))
    is_working = path == notes.WORKING
    return {"path": path, "text": text, "seen": notes.version(text), "is_working": is_working}


@view("GET", "POST")
def delete(request: HttpRequest, session: Session) -> HttpResponse:
    if request.method == "GET":
        note = notes.get(session, request.GET.get("path", ""))
        return render(request, "memory/_delete_note.html", {"note": note})
    notes.delete(session, request.POST.get("path", ""))
    return changed(_("Note deleted."))
