"""Refusals. Each says what was wrong in words that a person can act on, and stores nothing."""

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
