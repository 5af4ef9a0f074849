"""What a team member may do with their own account. Pages and the API share it."""

from django.conf import settings
from django.http import HttpRequest
from django.utils.translation import gettext as _

from sessions_app.access import credentials, passwords
from sessions_app.models import Token
from sessions_app.services import accounts
from sessions_app.services.errors import InvalidFieldsError, NotFoundError


def token_of(request: HttpRequest) -> Token:
    token = credentials.member_token(request) if settings.TEAM else None
    if token is None:
        raise NotFoundError(_("Only a team's server has accounts."))
    return token


def change_password(request: HttpRequest, *, current: str, password: str) -> None:
    token = token_of(request)
    if not passwords.check(request, token.owner.username, current):
        raise InvalidFieldsError({"current": _("That password is wrong.")})
    accounts.set_password(token.owner, password, keep=token)
