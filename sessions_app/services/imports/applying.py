"""An imported session has no harness to wait for, so what is asked of it lands at once."""

from contextlib import suppress
from typing import Any

from django.dispatch import receiver

from sessions_app.models import Session

from .. import db, steps
from ..errors import NotFoundError


@receiver(db.import_changed)
def land_at_once(session: Session, **_: Any) -> None:
    with suppress(NotFoundError):  # It has been deleted meanwhile.
        steps.step_alone(session)
