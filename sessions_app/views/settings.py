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
from sessions_app.services.records import records
from sessions_app.services.setting_fields import Settings
from sessions_app.services.setting_fields.topics import (
    GLOBAL_ONLY,
    TOPICS,
    Injecting,
    Saving,
    Searching,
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
# Those that people change. The rest are folded away under their topics.
COMMON = (
    *("enabled", "autopilot", "context_window", "context_limit", "target_active_tokens", "tools"),
    *("guard_saves_from_tokens", "exempt_file_patterns", "summarize", "summarization_model"),
    *("max_injected", "max_global_injected", "max_injection_chars"),
    *("chat_origins", "model_prices", "retention_days"),
)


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
    is_typed: bool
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
        self.topics, self.is_global = TABS.get(tab, TOPICS), session is None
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
        if (reset := str(posted.get("reset"))) in self.current:
            return {reset: None}
        typed = {name: str(posted[name]).strip() for name in self.current if name in posted}
        self.typed = {name: text for name, text in typed.items() if text != self.current[name]}
        return {name: self._meant(name, text) for name, text in self.typed.items()}

    def _meant(self, name: str, text: str) -> str | None:
        """An empty list is a value. So is the global one, which a session keeps if that changes."""
        if not text:
            is_list = isinstance(Settings.model_fields[name].default, tuple)
            return "" if is_list and self.inherited[name] else None
        return None if self.is_global and text == self.inherited[name] else text

    @property
    def fieldsets(self) -> list[Fieldset]:
        """The first is open, and the rest start folded away."""
        names = {t: [name for name in t.model_fields if name in self.current] for t in self.topics}
        common = [name for name in COMMON if any(name in listed for listed in names.values())]
        return [Fieldset("common", "", [*map(self._field, common)])] + [
            Fieldset(topic.__name__.lower(), _(topic.title), [*map(self._field, rest)])
            for topic, listed in names.items()
            if (rest := [name for name in listed if name not in common])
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
            inherited=""
            if name in self.overrides and not self.current[name]
            else self.inherited[name],
            overridden=name in self.overrides,
            is_typed=name in self.typed,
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
    if "max_records_per_session" in patch and (count := records.past_cap(owner(request), session)):
        warning = _("Automatic records past the cap, which the next turn deletes: {count:,}.")
        return saved(session, warning=warning.format(count=count))
    return saved(session)


@view("GET", "POST")
def window_size(request: HttpRequest, session: Session) -> HttpResponse:
    """The meter asks for it where the harness has not said."""
    if request.method == "GET":
        return render(request, "settings/_window_size.html")
    size = request.POST.get("size", "")
    try:
        settings.update_session(session, {"context_window": size})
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
