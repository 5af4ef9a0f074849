"""The settings form: for all sessions, or for one that overrides them."""

from collections.abc import Mapping
from dataclasses import dataclass

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from sessions_app.models import Session
from sessions_app.services import settings
from sessions_app.services.errors import InvalidFieldsError
from sessions_app.services.setting_fields import (
    GLOBAL_ONLY,
    TOPICS,
    Injecting,
    Saving,
    Searching,
    Settings,
    Sliding,
    Summarizing,
    Topic,
    Triaging,
    Windowing,
)

from .frame import render_page
from .http import changed, flag, owner, rejected, saved, view

# The topics that each of a session's tabs shows. The settings page shows them all.
TABS: dict[str, tuple[type[Topic], ...]] = {
    "autopilot": (Saving, Triaging),
    "injection": (Injecting, Summarizing),
    "memory": (Windowing, Sliding, Searching),
}


@dataclass(frozen=True)
class Field:
    name: str
    title: str
    description: str
    is_switch: bool
    is_number: bool
    choices: list[str]
    value: str
    inherited: str
    overridden: bool
    error: str


@dataclass(frozen=True)
class Fieldset:
    name: str
    title: str
    fields: list[Field]

    @property
    def has_error(self) -> bool:
        return any(field.error for field in self.fields)


class SettingsForm:
    """Shows the values in effect. Only those that the person changes become overrides."""

    def __init__(self, user: User, session: Session | None, tab: str = "") -> None:
        self.tab = tab if tab in TABS else ""
        self.topics = TABS.get(tab, TOPICS)
        self.inherited = _as_text(settings.of_owner(user) if session else Settings())
        values = _as_text(settings.of_session(session) if session else settings.of_owner(user))
        hidden = GLOBAL_ONLY if session else ()
        self.current = {name: text for name, text in values.items() if name not in hidden}
        self.overrides = (
            settings.overrides(session) if session else settings.global_overrides(user.pk)
        )
        self.typed: dict[str, str] = {}
        self.errors: Mapping[str, str] = {}

    def read(self, posted: Mapping[str, object]) -> dict[str, str | None]:
        """The patch that the person asks for. None lets a setting inherit again."""
        self.typed = {name: str(posted[name]).strip() for name in self.current if name in posted}
        return {
            name: None if text in ("", self.inherited[name]) else text
            for name, text in self.typed.items()
            if text != self.current[name]
        }

    @property
    def fieldsets(self) -> list[Fieldset]:
        """The first is open, and the rest start folded away."""
        return [
            Fieldset(
                topic.__name__.lower(),
                _(topic.title),
                [self._field(name) for name in topic.model_fields if name in self.current],
            )
            for topic in self.topics
        ]

    def _field(self, name: str) -> Field:
        declared = Settings.model_fields[name]
        return Field(
            name=name,
            title=_(declared.title or name),
            description=_(declared.description or name),
            is_switch=declared.annotation is bool,
            is_number=bool(settings.bounds(name)),
            choices=settings.choices(name),
            value=self.typed.get(name, self.current[name]),
            inherited=self.inherited[name],
            overridden=name in self.overrides,
            error=self.errors.get(name, ""),
        )


def _as_text(values: Settings) -> dict[str, str]:
    return {name: _text_of(value) for name, value in values}


def _text_of(value: object) -> str:
    if isinstance(value, list):
        return " ".join(value)
    if isinstance(value, tuple):
        return ", ".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else "" if value is None else str(value)


@view("GET")
def page(request: HttpRequest) -> HttpResponse:
    return render_page(request, "settings/page.html", {"form": SettingsForm(owner(request), None)})


@view("POST")
def save(request: HttpRequest, session: Session | None = None) -> HttpResponse:
    form = SettingsForm(owner(request), session, request.POST.get("tab", ""))
    patch = form.read(request.POST)
    try:
        if session:
            settings.update_session(session, patch)
        else:
            settings.update_global(owner(request), patch)
    except InvalidFieldsError as error:
        form.errors = error.fields
        return rejected(request, "settings/_form.html", {"session": session, "form": form}, error)
    return saved(session)


@view("GET", "POST")
def window_size(request: HttpRequest, session: Session) -> HttpResponse:
    """The meter asks for it where the harness has not said."""
    if request.method == "GET":
        return render(request, "settings/_window_size.html")
    size = request.POST.get("size", "")
    try:
        settings.update_session(session, {"context_window": size.replace(",", "")})
    except InvalidFieldsError as error:
        return rejected(request, "settings/_window_size.html", {"size": size}, error)
    return saved(session)


@view("POST")
def switch(request: HttpRequest, session: Session | None = None) -> HttpResponse:
    """The switch for all sessions, unless the given one has its own."""
    enabled = flag(request.POST, "enabled")
    if session and "enabled" in settings.overrides(session):
        follows = enabled == settings.of_owner(owner(request)).enabled
        settings.update_session(session, {"enabled": None if follows else enabled})
    else:
        settings.update_global(owner(request), {"enabled": None if enabled else False})
    return changed()
