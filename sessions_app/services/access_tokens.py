"""A team member's API tokens, signed-in browsers and tickets."""

import hashlib
import secrets
from datetime import timedelta

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from sessions_app.engine.text import storable
from sessions_app.models import Token

from . import db, locks
from .errors import InvalidFieldsError, NotFoundError

LIFE = {Token.Kind.BROWSER: timedelta(days=30), Token.Kind.TICKET: timedelta(seconds=120)}
LONGEST_NAME = 100
# Noting every use would add a write to every step.
NOTE_USE_EVERY = timedelta(minutes=5)


def of_owner(owner: User) -> QuerySet[Token]:
    return Token.objects.filter(owner=owner, kind=Token.Kind.API)


def get(owner: User, token_id: int) -> Token:
    token = of_owner(owner).filter(pk=token_id).first()
    if token is None:
        raise NotFoundError(_("There is no token {id}.").format(id=token_id))
    return token


def create(owner: User, name: str) -> tuple[Token, str]:
    """Make an API token. Its secret is returned with it, and cannot be had again."""
    name = storable(name).strip()
    if not 0 < len(name) <= LONGEST_NAME:
        why = _("Give it a name of up to {most} characters.").format(most=LONGEST_NAME)
        raise InvalidFieldsError({"name": why})
    return issue(owner, Token.Kind.API, name=name)


def issue(
    owner: User, kind: Token.Kind, *, name: str = "", parent: Token | None = None
) -> tuple[Token, str]:
    secret, now = f"ctx_{secrets.token_hex(32)}", timezone.now()
    token = Token(owner=owner, kind=kind, name=name, digest=_digest(secret), parent=parent)
    token.expires = now + LIFE[kind] if kind in LIFE else None
    with locks.acting_for(owner.pk), db.writing():
        Token.objects.filter(owner=owner, expires__lt=now).delete()
        token.save()
        db.announce(owner.pk)
    return token, secret


def find(secret: str, kind: Token.Kind) -> Token | None:
    known = Token.objects.filter(digest=_digest(secret), kind=kind).select_related("owner")
    token, now = known.first(), timezone.now()
    if token is None or not token.owner.is_active or (token.expires and token.expires < now):
        return None
    if token.used is None or now - token.used > NOTE_USE_EVERY:
        Token.objects.filter(pk=token.pk).update(used=now)
    return token


def redeem(secret: str) -> str | None:
    """Trade a ticket for a browser's secret, once."""
    ticket = find(secret, Token.Kind.TICKET)
    if ticket is None:
        return None
    with locks.acting_for(ticket.owner_id), db.writing():
        deleted, _kinds = Token.objects.filter(pk=ticket.pk).delete()
        return issue(ticket.owner, Token.Kind.BROWSER, parent=ticket.parent)[1] if deleted else None


def revoke(token: Token) -> None:
    with db.writing():
        Token.objects.filter(pk=token.pk).delete()
        db.announce(token.owner_id)  # An open socket checks its token at each announcement.


def _digest(secret: str) -> str:
    """A secret of 256 random bits needs no salt and no slow hash."""
    return hashlib.sha256(storable(secret).strip().encode()).hexdigest()
