"""Comparing the autopilots on a stored session. `contextui replay` does it in a process of its
own, so that live agents wait neither for the interpreter nor for the database."""

import hashlib
import json
import logging
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Literal

from django.core.cache import cache
from django.db import connection
from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic import TypeAdapter

from sessions_app.engine.parts import Kind
from sessions_app.formats.transcripts import stored
from sessions_app.models import Session

from .. import db, log, settings, states
from ..errors import RefusedError
from ..setting_fields import Settings
from ..state import State
from .scoring import Comparison

KEPT_SECONDS = 30 * 24 * 3600
# A run renews its lease, so that one whose process has died does not seem to run for ever.
LEASE_SECONDS = 30
# The runs of other sessions wait for this one.
LONGEST_SECONDS = 3600

logger = logging.getLogger(__name__)
_one_at_a_time = threading.Lock()


@dataclass(frozen=True)
class Run:
    """Kept in the cache. While one runs, `result` is that of the one before."""

    status: Literal["none", "running", "done", "failed"] = "none"
    result: Comparison | None = None
    finished: datetime | None = None
    error: str = ""
    basis: str = ""  # the settings that it ran under
    outdated: bool = False  # those have changed since


def latest(session: Session) -> Run:
    running, run = cache.has_key(_lease(session)), cache.get(_key(session), Run())
    run = replace(
        run, outdated=bool(run.result) and run.basis != basis(settings.of_session(session))
    )
    return replace(run, status="running", error="") if running else run


def basis(chosen: Settings) -> str:
    """A hash of the settings that bear on a replay."""
    return hashlib.sha256(chosen.model_dump_json(exclude={"autopilot"}).encode()).hexdigest()[:16]


def start(session: Session) -> Run:
    """Start a comparison of the autopilots, unless one is running."""
    state = states.snapshot(session)
    if not any(node.kind is Kind.ASSISTANT for node in state.branch):
        raise RefusedError(_("There is no reply from a model, so there is no step to replay."))
    run = replace(latest(session), status="running", error="")
    if cache.add(_lease(session), True, LEASE_SECONDS):
        db.announce(session.owner_id, session.key)
        threading.Thread(target=_work, args=[state], name="replay", daemon=True).start()
    return run


def _key(session: Session) -> str:
    return f"comparison:{session.pk}:{session.created.timestamp()}"


def _lease(session: Session) -> str:
    return f"{_key(session)}:running"


def _renew(session: Session, finished: threading.Event) -> None:
    while not finished.wait(LEASE_SECONDS / 3):
        cache.touch(_lease(session), LEASE_SECONDS)


def _work(state: State) -> None:
    session, finished = state.session, threading.Event()
    threading.Thread(target=_renew, args=[session, finished], daemon=True).start()
    try:
        run = Run("done", compare(state), timezone.now(), basis=basis(state.settings))
    except Exception as error:
        if not isinstance(error, RefusedError):
            logger.exception("Could not compare the autopilots")
        run = Run("failed", error=str(error))
    finished.set()
    cache.set(_key(session), run, KEPT_SECONDS)
    cache.delete(_lease(session))
    db.announce(session.owner_id, session.key)
    connection.close()


def compare(state: State, *options: str) -> Comparison:
    # The harness's own compaction point is part of the limit, and a replay has no harness.
    values = state.settings.model_dump(mode="json")
    values["context_limit"] = state.settings.limit(state.session)
    with _one_at_a_time, tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "settings.json")
        config.write_text(json.dumps(values), encoding="utf-8")
        command = [sys.executable, "-P", "-m", "contextui", "replay", "-", "--json"]
        done = subprocess.run(
            [*command, "--config", str(config), *options],
            input=_history(state),
            capture_output=True,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            timeout=LONGEST_SECONDS,
            check=False,
        )
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise RefusedError(said or f"exit status {done.returncode}")
    return TypeAdapter(Comparison).validate_json(done.stdout)


def _history(state: State) -> bytes:
    session = state.session
    apart = dict(
        zip((n.kind for n in state.preamble), log.bodies(session, state.preamble), strict=True)
    )
    return stored.write(
        log.bodies(session, state.branch),
        charges=list(_charges(state)),
        format=session.format,
        model=session.model,
        window=session.window,
        system=apart.get(Kind.SYSTEM, {}).get("content"),
        tools=apart.get(Kind.TOOLS, {}).get("tools"),
    )


def _charges(state: State) -> Iterator[list[object]]:
    for charge in state.session.charges.filter(reply__gt=0).order_by("pk"):
        if (place := state.layout.index.get(charge.reply)) is not None:
            yield [place, charge.at.isoformat(), charge.model, charge.cause, *astuple(charge.usage)]
