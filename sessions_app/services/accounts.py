"""The people on a team's server."""

from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from sessions_app.models import Token

from . import db
from .errors import InvalidFieldsError, NotFoundError


def everyone() -> QuerySet[User]:
    """List the accounts. The automatic local user is none until it gets a password."""
    return User.objects.exclude(password__startswith="!").order_by("username")


def get(name: str) -> User:
    user = User.objects.filter(username=name).first()
    if user is None:
        raise NotFoundError(_("There is no account “{name}”.").format(name=name))
    return user


def add(name: str, password: str) -> User:
    user = User(username=name)
    _give_password(user, password)
    with db.writing():
        try:
            user.full_clean()
        except ValidationError as error:
            raise InvalidFieldsError({"name": " ".join(error.messages)}) from None
        user.save()
    return user


def set_password(user: User, password: str, *, keep: Token | None = None) -> None:
    """Set it, and sign out every browser but `keep`. API tokens stay, so agents keep running."""
    _give_password(user, password)
    user.is_active = True
    with db.writing():
        user.save(update_fields=["password", "is_active"])
        signed_in = Token.objects.filter(owner=user).exclude(kind=Token.Kind.API)
        signed_in.exclude(pk=keep.pk if keep else 0).delete()
        db.announce(user.pk)


def disable(user: User) -> None:
    with db.writing():
        User.objects.filter(pk=user.pk).update(is_active=False)
        Token.objects.filter(owner=user).delete()
        db.announce(user.pk)


def _give_password(user: User, password: str) -> None:
    try:
        validate_password(password, user)
        user.set_password(password)
    except ValidationError as error:
        raise InvalidFieldsError({"password": " ".join(error.messages)}) from None
