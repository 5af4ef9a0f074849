"""The list of sessions: filtered, sorted, and with how full each one's window is."""

from django.contrib.auth.models import User
from django.db import models
from django.db.models import Case, Expression, F, Q, QuerySet, Value, When
from django.db.models.fields.json import KT
from django.db.models.functions import Cast, Coalesce, Lower, NullIf
from django.utils.translation import gettext as _

from sessions_app.engine.text import storable
from sessions_app.models import Session

from .. import sessions, settings
from ..errors import InvalidFieldsError

FILTERS = ("project", "harness", "model")
ORDERS: dict[str, Expression | F] = {
    "title": Lower(Coalesce(NullIf("title", Value("")), "key")),
    **{name: NullIf(Lower(name), Value(""), output_field=models.TextField()) for name in FILTERS},
    "fill": F("fill"),
    "activity": F("last_seen"),
}
NEWEST_FIRST = "-activity"


def find(owner: User, *, search: str = "", sort: str = "", **filters: str) -> QuerySet[Session]:
    """List sessions, each with its `fill`, which is None where the window's size is unknown."""
    sort = sort or NEWEST_FIRST
    column = ORDERS.get(sort.removeprefix("-"))
    if column is None:
        why = _("Choose one of: {choices}.").format(choices=", ".join(ORDERS))
        raise InvalidFieldsError({"sort": why})
    direction = column.desc if sort.startswith("-") else column.asc
    chosen = {name: storable(value) for name, value in filters.items() if value}
    found = sessions.listed(sessions.of_owner(owner, search=search).filter(**chosen))
    found = found.annotate(fill=_fill(owner))
    return found.order_by(direction(nulls_last=True), "-tokens", "pk")


def _fill(owner: User) -> Expression:
    least, most = settings.bounds("context_window") or (0, 0)
    valid = Q(settings__context_window__gte=least, settings__context_window__lte=most)
    own = Case(When(valid, then=Cast(KT("settings__context_window"), models.IntegerField())))
    shared = Value(settings.of_owner(owner).context_window, models.IntegerField())
    window = Coalesce(own, shared, "window", output_field=models.IntegerField())
    return Cast("tokens", models.FloatField()) / window


def choices(owner: User, name: str) -> list[str]:
    """The values that a filter can take."""
    found = sessions.of_owner(owner).exclude(**{name: ""}).order_by(name)
    return list(found.values_list(name, flat=True).distinct())
