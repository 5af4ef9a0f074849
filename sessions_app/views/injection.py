"""The Injection tab."""

from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _

from sessions_app.models import Session
from sessions_app.services.errors import ConflictError, InvalidFieldsError, RefusedError
from sessions_app.services.memory import injection, notes
from sessions_app.templatetags.dashboard import cost

from .frame import render_tab
from .http import owner, rejected, saved, view
from .settings import SettingsForm


@view("GET")
def tab(request: HttpRequest, session: Session) -> HttpResponse:
    preview = injection.preview(session)
    form = SettingsForm(owner(request), session, "injection")
    working = notes.text_of(session, notes.WORKING)
    context = {"preview": preview, "text": preview.text, "form": form, "working": working}
    context["seen"] = notes.version(preview.text)
    return render_tab(request, session, "injection", context)


@view("POST")
def save_text(request: HttpRequest, session: Session) -> HttpResponse:
    text = request.POST.get("text")
    if text is None:
        raise RefusedError(_("“text” is missing."))
    context = {"session": session, "text": text, "seen": request.POST.get("seen")}
    try:
        injection.set_text(session, text, seen=request.POST.get("seen"))
    except InvalidFieldsError as error:
        return rejected(request, "injection/_text.html", context, error)
    except ConflictError as error:
        theirs = injection.preview(session).text
        context |= {"theirs": theirs, "seen": notes.version(theirs)}
        return rejected(request, "injection/_text.html", context, error)
    return saved(session)


@view("POST")
def text_cost(request: HttpRequest) -> HttpResponse:
    typed = request.POST
    return HttpResponse(cost(typed.get("text") or typed.get("summary"), typed.get("description")))
