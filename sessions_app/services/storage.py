"""Telling a full disk from a fault of ours."""

import errno
import sqlite3

FULL = (
    "contextui cannot write its data: the disk is full or failing. This change was not stored, "
    "and all that came before is safe. Free some space, and try again."
)
SQLITE_CODES = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE)
POSTGRESQL_CODE = "53100"


def is_full(error: BaseException | None) -> bool:
    return error is not None and (
        getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        or getattr(error, "sqlite_errorcode", None) in SQLITE_CODES
        or getattr(error, "sqlstate", None) == POSTGRESQL_CODE
        or is_full(error.__cause__ or error.__context__)
    )
