"""Refusals. Each says what was wrong in words that a person can act on, and stores nothing."""

import errno
import sqlite3
from collections.abc import Mapping

from django.utils.translation import gettext as _


class RefusedError(Exception):
    status = 422
    code = "invalid"

    def __init__(self, message: str, *, fields: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.fields = dict(fields or {})


class InvalidFieldsError(RefusedError):
    def __init__(self, fields: Mapping[str, str]) -> None:
        super().__init__(" ".join(f"{name}: {why}" for name, why in fields.items()), fields=fields)


class NotFoundError(RefusedError):
    status = 404
    code = "not_found"


class ConflictError(RefusedError):
    status = 409
    code = "conflict"


class OverflowWarningError(ConflictError):
    """Asking again with `force` goes ahead."""

    code = "overflow"


class ResyncError(ConflictError):
    code = "resync"


class DisplacedError(ConflictError):
    code = "displaced"


class BusyError(RefusedError):
    status = 503
    code = "busy"

    def __init__(self) -> None:
        super().__init__(_("contextui is still busy with earlier work. Try again in a moment."))


DISK_FULL = (
    "contextui cannot write its data: the disk is full or failing. This change was not stored, "
    "and all that came before is safe. Free some space, and try again."
)
SQLITE_CODES = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE)
POSTGRESQL_CODE = "53100"


def is_disk_full(error: BaseException | None) -> bool:
    return error is not None and (
        getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        or getattr(error, "sqlite_errorcode", None) in SQLITE_CODES
        or getattr(error, "sqlstate", None) == POSTGRESQL_CODE
        or is_disk_full(error.__cause__ or error.__context__)
    )


def is_damage(error: BaseException | None) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    is_own = code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
    return error is not None and (is_own or is_damage(error.__cause__))


def too_long(text: str, most: int) -> str:
    """Why this text is refused; empty if it is within the limit."""
    why = _("At most {most:,} characters; this has {length:,}.")
    return why.format(most=most, length=len(text)) if len(text) > most else ""


def is_redis_down(error: BaseException | None) -> bool:
    """By its module, since only a team installs the package."""
    return type(error).__module__ == "redis.exceptions"
