"""A team member's own page: API tokens, the password, and signing out."""

from django.conf import settings as deployment
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django_htmx.http import HttpResponseClientRedirect

from sessions_app.access import members
from sessions_app.services import access_tokens
from sessions_app.services.errors import InvalidFieldsError

from .frame import render_page
from .http import changed, owner, rejected, view


@view("GET")
def page(request: HttpRequest) -> HttpResponse:
    listed = access_tokens.of_owner(members.token_of(request).owner)
    return render_page(request, "account/page.html", {"tokens": listed})


@view("GET", "POST")
def create_token(request: HttpRequest) -> HttpResponse:
    member, name = members.token_of(request).owner, request.POST.get("name", "")
    if request.method == "GET":
        return render(request, "account/_create_token.html")
    try:
        _token, secret = access_tokens.create(member, name)
    except InvalidFieldsError as error:
        return rejected(request, "account/_create_token.html", {"name": name}, error)
    address = f"{request.scheme}://{request.get_host()}"
    exports = f"export CONTEXTUI_URL={address}\nexport CONTEXTUI_TOKEN={secret}"
    return render(request, "account/_secret.html", {"exports": exports})


@view("GET", "POST")
def revoke_token(request: HttpRequest, token_id: int) -> HttpResponse:
    token = access_tokens.get(owner(request), token_id)
    if request.method == "GET":
        return render(request, "account/_revoke_token.html", {"token": token})
    access_tokens.revoke(token)
    return changed(_("Revoked."))


@view("GET", "POST")
def change_password(request: HttpRequest) -> HttpResponse:
    if request.method == "GET":
        return render(request, "account/_password.html")
    given = {name: request.POST.get(name, "") for name in ("current", "password")}
    try:
        members.change_password(request, **given)
    except InvalidFieldsError as error:
        return rejected(request, "account/_password.html", {}, error)
    return changed(_("Changed. Your other browsers are signed out."))


@view("POST")
def sign_out(request: HttpRequest) -> HttpResponse:
    access_tokens.revoke(members.token_of(request))
    response = HttpResponseClientRedirect(reverse("sign-in"))
    response.delete_cookie(deployment.SIGN_IN_COOKIE_NAME)
    return response
