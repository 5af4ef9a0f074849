"""Settings are set for all of an owner's sessions, and each session may override them."""

from collections.abc import Mapping
from typing import Any, get_args

from django.contrib.auth.models import User
from django.utils.translation import gettext as _
from pydantic import ValidationError

from sessions_app.models import Preferences, Session

from . import db
from .errors import InvalidFieldsError
from .options import GLOBAL_ONLY, Settings


def global_overrides(owner_id: int) -> dict[str, Any]:
    stored = Preferences.objects.filter(owner_id=owner_id).values_list("settings", flat=True)
    return stored.first() or {}


def of_owner(owner: User) -> Settings:
    return Settings(**global_overrides(owner.pk))


def of_session(session: Session) -> Settings:
    return Settings(**global_overrides(session.owner_id) | session.settings)


def update_global(owner: User, patch: Mapping[str, Any]) -> Settings:
    """A value of None returns that setting to its default."""
    with db.writing():
        values = _patched(global_overrides(owner.pk), patch)
        Preferences.objects.update_or_create(owner=owner, defaults={"settings": values})
        db.changed_everywhere(owner.pk)
    return Settings(**values)


def update_session(session: Session, patch: Mapping[str, Any]) -> Settings:
    """A value of None makes that setting follow the global one again."""
    if shared := [name for name in GLOBAL_ONLY if patch.get(name) is not None]:
        raise InvalidFieldsError(dict.fromkeys(shared, _("This is set for all sessions at once.")))
    with db.writing():
        session.refresh_from_db(fields=["settings"])
        session.settings = _patched(session.settings, patch)
        session.save(update_fields=["settings"])
        db.changed(session, rewrite=True)
    return of_session(session)


def _patched(values: Mapping[str, Any], patch: Mapping[str, Any]) -> dict[str, Any]:
    if unknown := patch.keys() - Settings.model_fields.keys():
        raise InvalidFieldsError(dict.fromkeys(sorted(unknown), _("There is no such setting.")))
    merged = {name: value for name, value in {**values, **patch}.items() if value is not None}
    try:
        return Settings(**merged).model_dump(mode="json", exclude_unset=True)
    except ValidationError as error:
        names = [str(problem["loc"][0]) for problem in error.errors()]
        raise InvalidFieldsError({name: _expectation(name) for name in names}) from None


def bounds(name: str) -> tuple[float, float] | None:
    """The lowest and highest value of a numeric setting."""
    limits = Settings.model_fields[name].metadata
    return (limits[0].ge, limits[1].le) if limits and hasattr(limits[0], "ge") else None


def choices(name: str) -> list[str]:
    return [c for c in get_args(Settings.model_fields[name].annotation) if isinstance(c, str)]


def _expectation(name: str) -> str:
    field = Settings.model_fields[name]
    if allowed := bounds(name):
        if field.annotation is float:
            return _("Enter a number from {} to {}.").format(*allowed)
        return _("Enter a whole number from {:,} to {:,}.").format(*allowed)
    if listed := choices(name):
        return _("Choose one of: {choices}.").format(choices=", ".join(listed))
    if field.annotation is bool:
        return _("Enter true or false.")
    if field.annotation is str:
        return _("Enter at most 1,000 characters.")
    if name == "chat_origins":
        return _("Enter origins such as http://localhost:3000, with no path or wildcard.")
    return _(field.description or name)
