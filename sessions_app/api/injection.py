"""The injection, and the settings."""

from typing import Any

from django.http import HttpRequest
from ninja import Router
from pydantic import RootModel

from sessions_app.services import settings
from sessions_app.services.memory import injection
from sessions_app.services.settings import Settings

from .common import Body, owner, session_of

router = Router(tags=["injection and settings"])


class CustomText(Body):
    text: str


class SettingsPatch(RootModel[dict[str, Any]]):
    """The settings to change. Null removes an override."""


@router.get("/sessions/{key}/injection", response=injection.InjectionPreview)
def get_injection(request: HttpRequest, key: str) -> object:
    """The custom text, and the injection exactly as the next request will carry it. Replaces
    `getInjectionText` and `previewInjection`."""
    return injection.preview(session_of(request, key))


@router.put("/sessions/{key}/injection", response=injection.InjectionPreview)
def set_custom_text(request: HttpRequest, key: str, body: CustomText) -> object:
    """Replaces `setInjectionText`."""
    injection.set_text(session_of(request, key), body.text)
    return get_injection(request, key)


@router.get("/settings", response=Settings)
def get_global_settings(request: HttpRequest) -> Settings:
    """Replaces `getSettings`."""
    return settings.of_owner(owner(request))


@router.patch("/settings", response=Settings)
def update_global_settings(request: HttpRequest, patch: SettingsPatch) -> Settings:
    """`null` gives back the default. Replaces `setSettings`."""
    return settings.update_global(owner(request), patch.root)


@router.get("/sessions/{key}/settings", response=Settings)
def get_settings(request: HttpRequest, key: str) -> Settings:
    """Those in effect."""
    return settings.of_session(session_of(request, key))


@router.patch("/sessions/{key}/settings", response=Settings)
def update_settings(request: HttpRequest, key: str, patch: SettingsPatch) -> Settings:
    """`null` removes an override."""
    return settings.update_session(session_of(request, key), patch.root)
