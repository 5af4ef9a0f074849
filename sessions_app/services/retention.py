"""Deleting the sessions that have been idle for longer than their owner keeps them."""

import logging
import threading
import time
from datetime import datetime, timedelta

from django.contrib.auth.models import User
from django.db import connection
from django.db.models import Q
from django.utils import timezone

from sessions_app.models import Session

from . import families, locks, sessions, settings

EVERY_SECONDS = 3600

logger = logging.getLogger(__name__)


def start() -> None:
    threading.Thread(target=_loop, name="retention", daemon=True).start()


def _loop() -> None:
    while True:
        try:
            sweep()
        except Exception:
            logger.exception("Could not delete idle sessions")
        connection.close()
        time.sleep(EVERY_SECONDS)


def sweep() -> None:
    for owner in User.objects.all():
        if days := settings.of_owner(owner).retention_days:
            cutoff = timezone.now() - timedelta(days=days)
            for session in sessions.of_owner(owner).exclude(_in_use(cutoff)):
                # Asked again under the lock, since its agent may just have come back.
                with locks.session(owner.pk, session.key):
                    if _is_abandoned(session, cutoff):
                        sessions.delete(session)


def _in_use(cutoff: datetime) -> Q:
    """An import keeps its transcript's dates, and must not vanish within the hour."""
    return Q(last_seen__gte=cutoff) | Q(stored__gte=cutoff)


def _is_abandoned(session: Session, cutoff: datetime) -> bool:
    """A subagent goes with its parent, and a busy subagent keeps its parent."""
    own = Session.objects.filter(owner_id=session.owner_id)
    if not own.filter(pk=session.pk).exists() or own.filter(key=session.parent).exists():
        return False
    family = [member.pk for member in [session, *families.subagents(session)]]
    return not own.filter(_in_use(cutoff), pk__in=family).exists()
