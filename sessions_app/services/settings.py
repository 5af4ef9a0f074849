"""Settings: declared once, set for all of an owner's sessions, overridable in each."""

from collections.abc import Mapping
from typing import Annotated, Any

from django.contrib.auth.models import User
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from sessions_app.engine import tokens
from sessions_app.engine.injection import Limits
from sessions_app.models import Preferences, Session

from . import db, origins
from .errors import InvalidFieldsError

LONGEST_RECORD = 4000
GLOBAL_ONLY = frozenset({"chat_origins"})


def _number(default: int | None, least: int, most: int, title: str, description: str) -> Any:
    return Field(default, ge=least, le=most, title=title, description=description)


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    enabled: bool = Field(
        default=True,
        title=gettext_noop("Manage context"),
        description=gettext_noop("When off, nothing is injected, recorded or newly folded."),
    )
    chat_origins: Annotated[list[str], BeforeValidator(origins.listed)] = Field(
        default=[],
        title=gettext_noop("Web chats"),
        description=gettext_noop("Origins whose pages may show the Context button's dialog."),
    )
    inject_into_messages: bool = Field(
        default=True,
        title=gettext_noop("Inject"),
        description=gettext_noop("Send the injection to the model."),
    )
    max_injected: int = _number(
        5, 0, 1000, gettext_noop("Records"), gettext_noop("Records injected, from the top.")
    )
    max_global_injected: int = _number(
        3, 0, 1000, gettext_noop("Pins"), gettext_noop("Pins injected, from the top.")
    )
    max_injection_chars: int = _number(
        800,
        100,
        200_000,
        gettext_noop("Budget"),
        gettext_noop("Characters in the whole injection."),
    )
    max_chars_per_record: int = _number(
        200,
        10,
        2 * LONGEST_RECORD,
        gettext_noop("Characters per record"),
        gettext_noop("An injected record is cut to this length. A pin never is."),
    )
    max_records_per_session: int = _number(
        200,
        1,
        5000,
        gettext_noop("Record cap"),
        gettext_noop("Past this many records, the oldest untouched automatic one is removed."),
    )
    summarize: bool = Field(
        default=True,
        title=gettext_noop("Summarize with a model"),
        description=gettext_noop("Let a model write records and folds, where one is available."),
    )
    max_summary_chars: int = _number(
        400,
        20,
        LONGEST_RECORD,
        gettext_noop("Summary length"),
        gettext_noop("Characters in a record's summary."),
    )
    max_description_chars: int = _number(
        200,
        20,
        LONGEST_RECORD,
        gettext_noop("Description length"),
        gettext_noop("Characters in a record's description."),
    )
    summarize_timeout_ms: int = _number(
        20_000,
        100,
        300_000,
        gettext_noop("Summary timeout"),
        gettext_noop("Milliseconds to wait for a model before the extract is used."),
    )
    summarize_max_input_chars: int = _number(
        6000,
        200,
        1_000_000,
        gettext_noop("Record input"),
        gettext_noop("Characters of a turn that the model reads for its record."),
    )
    summarize_max_output_tokens: int = _number(
        300,
        16,
        100_000,
        gettext_noop("Record output"),
        gettext_noop("Tokens that the model may write for a record."),
    )
    summarize_chunk_chars: int = _number(
        60_000,
        1000,
        4_000_000,
        gettext_noop("Fold chunk"),
        gettext_noop("Characters of a fold's range that the model reads in one call."),
    )
    context_limit: int | None = _number(
        None,
        1000,
        100_000_000,
        gettext_noop("Context limit"),
        gettext_noop("Tokens that a request should stay under, if fewer than the window allows."),
    )

    @property
    def injection_limits(self) -> Limits:
        return Limits(
            pins=self.max_global_injected,
            records=self.max_injected,
            chars=self.max_injection_chars,
            chars_per_record=self.max_chars_per_record,
        )

    def limit(self, session: Session) -> int | None:
        return tokens.limit(
            setting=self.context_limit, window=session.window, compacts_at=session.compacts_at
        )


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
        return Settings(**merged).model_dump(exclude_unset=True)
    except ValidationError as error:
        names = [str(problem["loc"][0]) for problem in error.errors()]
        raise InvalidFieldsError({name: _expectation(name) for name in names}) from None


def bounds(name: str) -> tuple[int, int] | None:
    """The lowest and highest value of a numeric setting."""
    limits = Settings.model_fields[name].metadata
    return (limits[0].ge, limits[1].le) if limits and hasattr(limits[0], "ge") else None


def _expectation(name: str) -> str:
    if allowed := bounds(name):
        return _("Enter a whole number from {:,} to {:,}.").format(*allowed)
    if name == "chat_origins":
        return _("Enter origins such as http://localhost:3000, with no path or wildcard.")
    return _("Enter true or false.")
