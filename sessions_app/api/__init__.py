"""The REST API. Everything that the dashboard can do, it can."""

from django.http import HttpRequest
from ninja import NinjaAPI
from ninja.security.base import AuthBase

from . import (
    account,
    autopilot,
    button,
    costs,
    errors,
    folds,
    hook,
    imports,
    injection,
    memory,
    messages,
    overview,
    pins,
    records,
    sessions,
    storage,
)
from .parsing import BoundedParser


class BearerToken(AuthBase):
    """The access middleware has checked the token by now; this puts it in the OpenAPI docs."""

    openapi_type = "http"
    openapi_scheme = "bearer"

    def __call__(self, request: HttpRequest) -> object:
        return request.user


api = NinjaAPI(
    title="contextui",
    description="“Replaces” names a method of dsh-context-manager's Remote API.",
    version="1",
    urls_namespace="api",
    auth=BearerToken(),
    parser=BoundedParser(),
)
errors.install(api)
# The hook comes first, so that its URL is the first that Django tries.
for module in (
    hook,
    sessions,
    records,
    pins,
    folds,
    injection,
    memory,
    autopilot,
    overview,
    costs,
    button,
    imports,
    messages,
    storage,
):
    api.add_router("", module.router)
api.add_router("", account.router)
