"""Exporting a session's records, and importing them."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from sessions_app.models import Session
from sessions_app.services.downloads import attachment
from sessions_app.services.errors import RefusedError
from sessions_app.services.records import record_files

from .http import changed, rejected, uploaded, view


@view("GET")
def download(request: HttpRequest, session: Session, extension: str) -> HttpResponse:
    return attachment(record_files.export(session, extension))


@view("GET", "POST")
def upload(request: HttpRequest, session: Session) -> HttpResponse:
    if request.method == "GET":
        return render(request, "records/_import.html", {"session": session})
    try:
        result = record_files.import_file(session, uploaded(request))
    except RefusedError as error:
        return rejected(request, "records/_import.html", {"session": session}, error)
    message = _("Imported: {r.imported}. Pinned among them: {r.pinned}. Already here: {r.skipped}.")
    return changed(message.format(r=result))
