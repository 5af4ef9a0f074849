"""What sessions have cost at list prices, and where the money went."""

import csv
import io
import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field, fields
from datetime import date, datetime, time, timedelta
from functools import cache
from typing import Literal, NamedTuple

from django.conf import settings as deployment
from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef
from django.utils.translation import gettext as _

from sessions_app.engine.parts import Kind
from sessions_app.models import Charge, Message, Session
from sessions_app.models.sessions import own_key

from .. import price_list, sessions, settings
from ..charges import tallies
from ..charges.tallies import Breaks, CostTotal, Tally
from ..downloads import File
from ..errors import InvalidFieldsError

By = Literal["day", "project", "model", "session"]
# A spreadsheet would run a cell that begins with one of these.
FORMULA = ("=", "+", "-", "@", "\t", "\r")


@dataclass
class CostLine(CostTotal):
    name: str = ""  # the day, project or model, or the session's id
    title: str = ""


class _Named(NamedTuple):
    key: str
    title: str
    project: str


@dataclass
class Spending:
    """The charges of a period."""

    tallies: list[Tally]
    sessions: dict[int, _Named]
    total: CostTotal = field(init=False)

    def __post_init__(self) -> None:
        self.total = tallies.total_of(self.tallies)

    def by(self, kind: By) -> list[CostLine]:
        """Days in their order, and anything else with the dearest first."""
        names: dict[By, Callable[[Tally], str]] = {
            "day": lambda tally: _day(tally.slot),
            "project": lambda tally: self.sessions[tally.session].project,
            "model": lambda tally: tally.model,
            "session": lambda tally: self.sessions[tally.session].key,
        }
        lines, name_of = defaultdict[str, CostLine](CostLine), names[kind]
        for tally in self.tallies:
            lines[name_of(tally)].add(tally)
        titles = {s.key: s.title for s in self.sessions.values()} if kind == "session" else {}
        for name, line in lines.items():
            line.name, line.title = name, titles.get(name) or name
        listed = sorted(lines.values(), key=lambda line: line.name)
        return listed if kind == "day" else sorted(listed, key=lambda line: -(line.usd or 0))

    @property
    def parts(self) -> dict[str, float]:
        """Where it went, in dollars."""
        parts = dict.fromkeys(tallies.PARTS, 0.0)
        for tally in self.tallies:
            for part, usd in tally.parts(tally.tariff).items() if tally.tariff else ():
                parts[part] += usd
        return parts

    @property
    def breaks(self) -> Breaks:
        breaks = Breaks()
        for tally in self.tallies:
            breaks.add(tally)
        return breaks

    @property
    def unpriced_models(self) -> list[str]:
        return sorted({tally.model for tally in self.tallies if not tally.tariff})

    def as_csv(self, kind: By) -> File:
        text, columns = io.StringIO(), [each.name for each in fields(CostTotal)]
        writer = csv.writer(text)
        headings = [kind, "title"] if kind == "session" else [kind]
        writer.writerow([*headings, *columns])
        for line in self.by(kind):
            figures = asdict(line) | {"usd": "" if line.usd is None else f"{line.usd:.6f}"}
            named = [line.name, line.title] if kind == "session" else [line.name]
            writer.writerow([*map(_inert, named), *map(figures.get, columns)])
        # Without the mark, Excel reads it in the system's own encoding.
        return File(f"costs-by-{kind}.csv", "text/csv; charset=utf-8", f"\ufeff{text.getvalue()}")


def _inert(text: str) -> str:
    return f"'{text}" if text.startswith(FORMULA) else text


@cache
def _day(slot: int) -> str:
    moment = datetime.fromtimestamp(slot * price_list.SLOT_SECONDS, deployment.LOCAL_ZONE)
    return moment.date().isoformat()


def today() -> date:
    return datetime.now(deployment.LOCAL_ZONE).date()


def _first_slot(day: date) -> int:
    return price_list.slot_of(datetime.combine(day, time(), deployment.LOCAL_ZONE))


def spending(
    owner: User,
    *,
    session: Session | None = None,
    since: date | None = None,
    until: date | None = None,
) -> Spending:
    """Both days are included. A session has the charges of its imported log too."""
    if since and until and since > until:
        raise InvalidFieldsError({"since": _("The first day comes after the last.")})
    named, owned = _named(owner.pk), Session.objects.filter(owner=owner)
    if session:
        key = named[session.pk].key
        owned = owned.filter(pk__in=[pk for pk, each in named.items() if each.key == key])
    start = _first_slot(since) if since else -math.inf
    stop = _first_slot(until + timedelta(days=1)) if until and until < date.max else math.inf
    found = tallies.counted(owned, settings.of_owner(owner))
    return Spending([t for t in found if start <= t.slot < stop and t.session in named], named)


def without_usage(owner: User) -> int:
    """How many sessions have replies and no charge."""
    replied = Message.objects.filter(session=OuterRef("pk"), kind=Kind.ASSISTANT)
    charged = Charge.objects.filter(session=OuterRef("pk"))
    return Session.objects.filter(~Exists(charged), Exists(replied), owner=owner).count()


def _named(owner_id: int) -> dict[int, _Named]:
    """An imported log goes by its live session's name."""
    owned = Session.objects.filter(owner_id=owner_id)
    rows = list(owned.values_list("pk", "origin", *_Named._fields))
    named = {pk: _Named(*facts) for pk, _origin, *facts in rows}
    live = {named[pk].key: named[pk] for pk, origin, *_facts in rows if not origin}
    for pk, origin, key, *_facts in rows:
        if origin:
            named[pk] = live.get(own_key(key), named[pk])
    return named


def of_sessions(owner: User, listed: Iterable[Session]) -> dict[str, CostTotal]:
    """By key, for those that have a charge."""
    keys = [session.key for session in listed]
    owned = Session.objects.filter(owner=owner, key__in=[*keys, *(k + sessions.LOG for k in keys)])
    named = dict(owned.values_list("pk", "key"))
    totals = defaultdict[str, CostTotal](CostTotal)
    for tally in tallies.counted(owned.filter(pk__in=named), settings.of_owner(owner)):
        key = named[tally.session]
        totals[key if key in keys else own_key(key)].add(tally)
    return dict(totals)
