"""The list of sessions: filtered, sorted, and with how full each one's window is."""

from django.contrib.auth.models import User
from django.db import models
from django.db.models import Case, Expression, F, Q, QuerySet, Value, When
from django.db.models.fields.json import KT
from django.db.models.functions import Cast, Coalesce, Lower, NullIf
from django.utils.translation import gettext as _

from sessions_app.engine.text import storable
from sessions_app.models import Session

from .. import price_list, sessions, settings
from ..errors import InvalidFieldsError
from . import costs

FILTERS = ("project", "harness", "model")
ORDERS: dict[str, Expression | F] = {
    "title": Lower(Coalesce(NullIf("title", Value("")), "key")),
    **{name: NullIf(Lower(name), Value(""), output_field=models.TextField()) for name in FILTERS},
    "fill": F("fill"),
    "cost": F("usd"),
    "activity": F("last_seen"),
}
NEWEST_FIRST = "-activity"
MOST_RANKED = 2000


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
    if sort.endswith("cost"):
        found = found.annotate(usd=_usd(owner))
    return found.order_by(direction(nulls_last=True), "-tokens", "pk")


def _usd(owner: User) -> Expression:
    """Prices are not in the database, so the order of each session is told to it."""
    lines = costs.spending(owner).by("session")
    known = (When(key=line.name, then=line.usd) for line in lines[:MOST_RANKED] if line.usd)
    return Case(*known, default=None, output_field=models.FloatField())


def _fill(owner: User) -> Expression:
    least, most = settings.bounds("context_window") or (0, 0)
    valid = Q(settings__context_window__gte=least, settings__context_window__lte=most)
    own = Case(When(valid, then=Cast(KT("settings__context_window"), models.IntegerField())))
    shared = Value(settings.of_owner(owner).context_window, models.IntegerField())
    window = Coalesce(own, shared, "window", _listed(owner), output_field=models.IntegerField())
    return Cast("tokens", models.FloatField()) / window


def _listed(owner: User) -> Expression:
    windows = ((model, price_list.window(model)) for model in choices(owner, "model"))
    known = (When(model=model, tokens__lte=size, then=size) for model, size in windows if size)
    return Case(*known, default=None, output_field=models.IntegerField())


def choices(owner: User, name: str) -> list[str]:
    """The values that a filter can take."""
    found = sessions.of_owner(owner).exclude(**{name: ""}).order_by(name)
    return list(found.values_list(name, flat=True).distinct())
