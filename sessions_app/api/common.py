from typing import Any, cast

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Schema
from pydantic import BaseModel, ConfigDict, Field, model_validator

from sessions_app.models import Session
from sessions_app.services import sessions
from sessions_app.services.step import steps

ACTOR = "API"


class Body(BaseModel):
    """A misspelt field is refused, where ignoring it would seem to have worked."""

    model_config = ConfigDict(extra="forbid")


class Paging(Schema):
    offset: int = Field(default=0, ge=0, le=10**9)
    limit: int | None = Field(default=None, ge=0, le=10**9, description="By default, all.")

    def of(self, items: QuerySet[Any] | list[Any]) -> dict[str, Any]:
        """This page of them, as a `Listing`."""
        count = len(items) if isinstance(items, list) else items.count()
        return {"items": list(items[self.offset :][: self.limit]), "count": count}


class Listing[Item](Schema):
    items: list[Item]
    count: int


class Order(Body):
    ids: list[int] = Field(fail_fast=True)


class Move(Body):
    before: int | None = None
    after: int | None = None

    @model_validator(mode="after")
    def one_neighbour(self) -> Move:
        if (self.before is None) == (self.after is None):
            raise ValueError("give either before or after")
        return self

    @property
    def place(self) -> dict[str, Any]:
        return {"neighbour": self.after or self.before or 0, "after": self.after is not None}


def owner(request: HttpRequest) -> User:
    return cast(User, request.user)


def session_of(request: HttpRequest, key: str) -> Session:
    return steps.up_to_date(sessions.get(owner(request), key))
