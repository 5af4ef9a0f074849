"""Settings are set for all of an owner's sessions, and each session may override them."""

import logging
from collections.abc import Mapping
from functools import cache
from typing import Any, get_args

from django.contrib.auth.models import User
from django.utils.translation import gettext as _
from pydantic import ValidationError

from sessions_app.models import Preferences, Session

from . import db
from .errors import InvalidFieldsError
from .setting_fields import Settings
from .setting_fields.topics import GLOBAL_ONLY, Injecting

logger = logging.getLogger(__name__)


def global_overrides(owner_id: int) -> dict[str, Any]:
    stored = Preferences.objects.filter(owner_id=owner_id).values_list("settings", flat=True)
    return _usable(stored.first() or {})


def overrides(session: Session) -> dict[str, Any]:
    return _usable(session.settings)


def _usable(stored: dict[str, Any]) -> dict[str, Any]:
    """Another version may have stored a setting that this one lacks, or a value that it refuses."""
    faulty = _faulty(stored) if stored else []
    for name in faulty:
        _warn_once(name, repr(stored[name]))
    return {name: value for name, value in stored.items() if name not in faulty}


def _faulty(values: dict[str, Any]) -> list[str]:
    try:
        Settings(**values)
    except ValidationError as error:
        return [str(problem["loc"][0]) for problem in error.errors()]
    return []


@cache
def _warn_once(name: str, value: str) -> None:
    logger.warning("The stored setting %s = %s is not valid, and is ignored.", name, value)


def of_owner(owner: User) -> Settings:
    return Settings(**global_overrides(owner.pk))


def of_session(session: Session) -> Settings:
    return Settings(**global_overrides(session.owner_id) | overrides(session))


def update_global(owner: User, patch: Mapping[str, Any]) -> Settings:
    """Change an owner's settings. None returns one to its default."""
    with db.writing():
        preferences, _created = Preferences.objects.get_or_create(owner=owner)
        preferences.settings = _patched(preferences.settings, patch)
        preferences.save()
        db.changed_everywhere(owner.pk)
    return Settings(**preferences.settings)


def update_session(session: Session, patch: Mapping[str, Any]) -> Settings:
    """Change a session's settings. None makes one follow the global value again."""
    if shared := [name for name in GLOBAL_ONLY if patch.get(name) is not None]:
        raise InvalidFieldsError(dict.fromkeys(shared, _("This is set for all sessions at once.")))
    with db.writing():
        session.refresh_from_db(fields=["settings"])
        session.settings = _patched(session.settings, patch)
        session.save(update_fields=["settings"])
        # That would begin an imported session's injection.
        injects = not session.imported or not patch.keys().isdisjoint(Injecting.model_fields)
        db.changed(session, rewrite=injects)
    return of_session(session)


def _patched(stored: dict[str, Any], patch: Mapping[str, Any]) -> dict[str, Any]:
    removed = {name for name in stored if name in patch and patch[name] is None}
    if unknown := patch.keys() - Settings.model_fields.keys() - removed:
        raise InvalidFieldsError(dict.fromkeys(sorted(unknown), _("There is no such setting.")))
    merged = {name: new for name, new in {**_usable(stored), **patch}.items() if new is not None}
    if faulty := _faulty(merged):
        raise InvalidFieldsError({name: _expectation(name) for name in faulty})
    return Settings(**merged).model_dump(mode="json", exclude_unset=True)


def bounds(name: str) -> tuple[float, float] | None:
    """The lowest and highest value of a numeric setting."""
    limits = Settings.model_fields[name].metadata
    return (limits[0].ge, limits[1].le) if limits and hasattr(limits[0], "ge") else None


def choices(name: str) -> list[str]:
    return [c for c in get_args(Settings.model_fields[name].annotation) if isinstance(c, str)]


def _expectation(name: str) -> str:
    field = Settings.model_fields[name]
    if allowed := bounds(name):
        if field.annotation in (float, float | None):
            return _("Enter a number from {} to {}.").format(*allowed)
        return _("Enter a whole number from {:,} to {:,}.").format(*allowed)
    if listed := choices(name):
        return _("Choose one of: {choices}.").format(choices=", ".join(listed))
    if field.annotation is bool:
        return _("Enter true or false.")
    if name.startswith("budget_") and field.annotation is str:
        return _("Use at most 1,000 characters. Placeholders: {window}, {used}, {remaining}.")
    if field.annotation is str:
        return _("Enter at most 1,000 characters.")
    if name == "chat_origins":
        return _("Enter origins such as http://localhost:3000, with no path or wildcard.")
    return _(field.description or name)
