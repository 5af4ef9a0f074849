"""The buttons that drive the scripted demo."""

from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django_htmx.http import HttpResponseClientRedirect

from sessions_app.models import Session
from sessions_app.services import demo

from .http import changed, owner, view


@view("POST")
def start(request: HttpRequest) -> HttpResponse:
    session = demo.start(owner(request))
    return HttpResponseClientRedirect(reverse("conversation", args=[session.key]))


@view("POST")
def run_step(request: HttpRequest, session: Session) -> HttpResponse:
    demo.run_step(session)
    return changed()
