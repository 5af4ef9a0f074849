"""What a hook calls: the step, summary jobs and model tools."""

import json
from typing import Any

from django.conf import settings
from django.http import HttpRequest, JsonResponse
from ninja import Query, Router, Schema
from pydantic import RootModel

from sessions_app import tools
from sessions_app.models import Session
from sessions_app.services import sessions
from sessions_app.services.edits import summaries
from sessions_app.services.memory import toolsets
from sessions_app.services.protocol import (
    Answer,
    FormatName,
    Hook,
    JobResult,
    ReadySplice,
    SideCharge,
    SideRequest,
    Text,
)
from sessions_app.services.step import charging, steps

from .common import Listing, Paging, owner, session_of

router = Router(tags=["hook"])


class Arguments(RootModel[dict[str, Any]]):
    pass


class ToolResult(Schema):
    text: str


@router.post("/sessions/{key}/step", response=Answer)
def step(request: HttpRequest, key: str, hook: Hook) -> JsonResponse:
    """Store the new messages, and get the splices that make the next request."""
    return JsonResponse(steps.step(owner(request), key, hook).model_dump())


@router.post("/sessions/{key}/splices", response=Listing[ReadySplice])
def standing_splices(request: HttpRequest, key: str, side: SideRequest) -> object:
    """The edits in force, for a request that is not a step. Nothing is stored."""
    return Paging().of(steps.standing(session_of(request, key), side))


@router.post("/sessions/{key}/charges", response={204: None})
def add_charge(request: HttpRequest, key: str, side: SideCharge) -> None:
    """Count a request whose usage no step will report."""
    charging.charge_side(session_of(request, key), side)


@router.delete("/sessions/{key}/step/{writer}", response={204: None})
def release(request: HttpRequest, key: str, writer: str) -> None:
    """This writer has closed, so one that it has displaced may go on."""
    steps.release(session_of(request, key), writer=writer)


@router.get("/overflows", response=Listing[str])
def list_overflows(request: HttpRequest) -> object:
    """In lower case, the wordings with which providers refuse a request as too long."""
    return Paging().of(list(json.loads(settings.OVERFLOWS.read_bytes())))


@router.post("/sessions/{key}/jobs/{int:job}", response={204: None})
def finish_job(request: HttpRequest, key: str, job: int, result: JobResult) -> None:
    summaries.finish_lent(session_of(request, key), job, result)


@router.get("/sessions/{key}/tools", response=Listing[dict[str, Any]])
def list_tools(request: HttpRequest, key: str, format: Query[FormatName], set: str = "") -> object:
    """The model tools' definitions. The session need not exist yet; `set` is then its setting."""
    user = owner(request)
    session = sessions.of_owner(user).filter(key=key).first()
    chosen = None if session else toolsets.SETS.get(set)
    names = toolsets.offer(user.pk, session) if chosen is None else chosen
    return Paging().of(tools.definitions(names, format))


@router.post("/sessions/{key}/tools/{name}", response=ToolResult)
def call_tool(request: HttpRequest, key: str, name: str, arguments: Arguments) -> object:
    return {"text": tools.call(session_of(request, key), name, arguments.root)}


@router.get("/project/tools", response=Listing[dict[str, Any]])
def list_project_tools(request: HttpRequest, format: Query[FormatName]) -> object:
    """The tools that search and read a project's sessions, for a model outside all of them."""
    return Paging().of(tools.definitions(tools.OF_PROJECT, format, tools.OF_PROJECT))


@router.post("/project/tools/{name}", response=ToolResult)
def call_project_tool(
    request: HttpRequest, name: str, arguments: Arguments, project: Text, session: Text = ""
) -> object:
    """`session` is the one that a bare #id refers to."""
    known = sessions.of_owner(owner(request)).filter(key=session, project=project).first()
    asking = known or Session(owner=owner(request), project=project)
    return {"text": tools.call(asking, name, arguments.root, tools.OF_PROJECT)}
