"""Importing saved sessions, and exporting a view."""

from collections import Counter

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from sessions_app.formats.transcripts import LARGEST_FILE
from sessions_app.models import Session
from sessions_app.services.downloads import attachment
from sessions_app.services.errors import RefusedError
from sessions_app.services.imports import files, folders, glances, updates, watching
from sessions_app.services.reports import exports

from .frame import render_page
from .http import changed, owner, uploaded, view

PER_PAGE = 50


def offer() -> dict[str, int]:
    """How many sessions each harness has on this computer."""
    return dict(Counter(file.harness for file in folders.found()))


@view("GET")
def page(request: HttpRequest) -> HttpResponse:
    query, found = request.GET.get("q", ""), folders.found()
    matching = [f for f in found if query.casefold() in f"{f.harness} {f.name}".casefold()]
    shown = Paginator(matching, PER_PAGE).get_page(request.GET.get("page"))
    counts, agreed = Counter(each.folder for each in found), watching.agreed(owner(request))
    known = dict.fromkeys([*folders.usual(), *agreed])
    context = {
        "page": shown,
        "glances": glances.at(owner(request), list(shown)),
        "folders": [(f, counts[f], f in agreed) for f in known if counts[f] or f in agreed],
        "unagreed": [folder for folder in counts if folder not in agreed],
        "usual": folders.usual(),
        "progress": watching.backlog,
        "query": query,
        "megabytes": LARGEST_FILE // 2**20,
    }
    return render_page(request, "imports/page.html", context)


@view("POST")
def keep_current(request: HttpRequest) -> HttpResponse:
    watching.agree_to_usual(owner(request), request.POST.getlist("path"))
    return changed(_("New and grown logs will appear by themselves."))


@view("POST")
def stop(request: HttpRequest) -> HttpResponse:
    watching.stop(owner(request), request.POST.get("path", ""))
    return changed(_("Stopped. The sessions that were imported stay."))


@view("POST")
def bring(request: HttpRequest) -> HttpResponse:
    """One file, uploaded or found. A refusal is a line in the list of results like any other."""
    try:
        if path := request.POST.get("path"):
            imported = updates.import_found(owner(request), path)
        else:
            imported = files.import_file(owner(request), uploaded(request))
    except RefusedError as error:
        refusal = {"name": request.POST.get("name"), "problem": str(error)}
        return render(request, "imports/_results.html", refusal)
    return render(request, "imports/_results.html", {"imported": imported})


@view("GET")
def download(request: HttpRequest, session: Session, target: exports.Target) -> HttpResponse:
    return attachment(exports.export(session, target))


@view("GET")
def handoff(request: HttpRequest, session: Session) -> HttpResponse:
    context = {"session": session, "text": exports.export(session, "handoff").content}
    return render(request, "imports/_handoff.html", context)
