"""What takes the space on disk."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from sessions_app.services.storage import space

from .frame import render_page
from .http import changed, owner, view


@view("GET")
def page(request: HttpRequest) -> HttpResponse:
    found = space.of_owner(owner(request))
    context = {"space": found, "backed_up": sum(backup.size for backup in found.backups)}
    return render_page(request, "storage/page.html", context)


@view("GET", "POST")
def delete_backup(request: HttpRequest, name: str) -> HttpResponse:
    if request.method == "GET":
        return render(request, "storage/_delete_backup.html", {"backup": space.backup(name)})
    space.delete_backup(name)
    return changed(_("Backup deleted."))
