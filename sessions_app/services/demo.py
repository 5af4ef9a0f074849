"""The demo: a scripted session, played through the step service as a hook would play it."""

import json
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User
from django.utils.translation import gettext as _

from sessions_app.formats import Json
from sessions_app.models import Edit, Session

from . import locks, sessions, settings
from .errors import ConflictError
from .protocol import About
from .step.driver import Driver

KEY, HARNESS = sessions.DEMO_KEY, sessions.DEMO_HARNESS
SETTINGS = {
    # Nobody should pay a summary model for a made-up conversation.
    "summarize": False,
    # The defaults wait for sessions many times this long. These let the autopilots show.
    "reserve_turns": 1,
    "stale_output_turns": 1,
    "min_savings_tokens": 300,
    "target_active_tokens": 3000,
    "saver_keep_steps": 2,
    "saver_keep_read_steps": 3,
    "cache_read_price": 0.25,
    "cache_write_price": 1,
}


@dataclass(frozen=True)
class Scene:
    """One step of the script: the history that its request carries, and what then arrives."""

    history: list[Json]
    arrivals: list[Json]
    ends_turn: bool


@dataclass(frozen=True)
class Script:
    about: About
    scenes: list[Scene]
    opening: int  # scenes that are already history when the demo starts


@dataclass(frozen=True)
class Progress:
    steps_left: int
    queued: bool  # a fold waits for the next step
    folded: bool  # a fold has landed at some time


def start(owner: User) -> Session:
    """Begin the demo, or begin it again."""
    script = _script()
    with locks.session(owner.pk, KEY):
        if earlier := sessions.of_owner(owner).filter(key=KEY).first():
            _require_demo(earlier)
            sessions.delete(earlier)
        _driver(owner).step([], phase="sync", about=script.about)
        settings.update_session(sessions.get(owner, KEY), SETTINGS)
        for scene in script.scenes[: script.opening]:
            _play(owner, scene)
        return sessions.get(owner, KEY)


def run_step(session: Session) -> None:
    """Play the next step. Past the script's end, only send a request, so that edits still land."""
    _require_demo(session)
    with locks.session(session.owner_id, KEY):
        if scenes := _scenes_left(session):
            _play(session.owner, scenes[0])
        else:
            last = _script().scenes[-1]
            _play(session.owner, Scene(last.history + last.arrivals, [], ends_turn=False))


def progress(session: Session) -> Progress:
    return Progress(
        steps_left=len(_scenes_left(session)),
        queued=session.edits.pending().exists(),
        folded=session.edits.filter(status__in=(Edit.Status.DONE, Edit.Status.UNDONE)).exists(),
    )


def _require_demo(session: Session) -> None:
    if not sessions.is_demo(session):
        raise ConflictError(_("“{id}” is a real session, not the demo.").format(id=session.key))


def _scenes_left(session: Session) -> list[Scene]:
    """The log tells how far the script has come, so the demo needs no state of its own."""
    logged = session.messages.filter(written=False).count()
    return [scene for scene in _script().scenes if len(scene.history) >= logged]


def _play(owner: User, scene: Scene) -> None:
    driver = _driver(owner)
    if driver.step(scene.history).pending:
        raise ConflictError(_("A summary is still being written. Try again in a moment."))
    driver.step(scene.arrivals, phase="turn_end" if scene.ends_turn else "sync")


def _driver(owner: User) -> Driver:
    return Driver(owner, KEY, format="openai-chat", writer=HARNESS)


@cache
def _script() -> Script:
    source = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    facts = {name: source[name] for name in ("title", "project", "window")}
    opening = sum(len(turn["steps"]) for turn in source["turns"][: source["opening_turns"]])
    return Script(About(harness=HARNESS, **facts), list(_scenes(source)), opening)


def _scenes(source: dict[str, Any]) -> Iterator[Scene]:
    history: list[Json] = [{"role": "system", "content": source["system"]}]
    for turn in source["turns"]:
        history.append({"role": "user", "content": turn["request"]})
        for step in turn["steps"]:
            arrivals = _messages(step, number=len(history))
            yield Scene(history.copy(), arrivals, ends_turn=step is turn["steps"][-1])
            history += arrivals


def _messages(step: dict[str, Any], *, number: int) -> list[Json]:
    """A step's reply, followed by the results of its calls."""
    reply: Json = {"role": "assistant", "content": step.get("says")}
    results: list[Json] = []
    for index, call in enumerate(step.get("calls", ())):
        call_id = f"call_{number}_{index}"
        function = {"name": call["tool"], "arguments": json.dumps(call["arguments"])}
        made = {"id": call_id, "type": "function", "function": function}
        reply.setdefault("tool_calls", []).append(made)
        results.append({"role": "tool", "tool_call_id": call_id, "content": call["result"]})
    return [reply, *results]
