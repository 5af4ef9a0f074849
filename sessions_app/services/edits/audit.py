"""The audit by group. Edits made together are one entry, however many they are."""

from dataclasses import dataclass

from django.db.models import Count, Max, Min, Q, QuerySet
from django.utils.translation import gettext as _

from sessions_app.models import Edit, Session

from ..errors import NotFoundError


@dataclass(frozen=True)
class Group:
    lead: Edit  # its status is the group's, and cancelling or undoing it takes the rest along
    size: int
    failed: int
    first_position: int
    last_position: int
    tokens_before: int | None
    tokens_after: int | None
    sources: list[tuple[str, int]]


def count(session: Session) -> int:
    return session.edits.order_by().values("group").distinct().count()


def newest(session: Session, limit: int) -> list[Group]:
    failed = Q(status=Edit.Status.FAILED)
    grouped = session.edits.values("group").annotate(
        first=Min("id"),
        sound=Min("id", filter=~failed),
        handoff=Min("id", filter=Q(window__isnull=False) & ~failed),
        size=Count("id"),
        failed=Count("id", filter=failed),
        start=Min("first_position"),
        end=Max("last_position"),
        before=Max("tokens_before"),
        after=Min("tokens_after"),
    )
    listed = grouped.order_by("-group")[:limit]
    rows = {row["handoff"] or row["sound"] or row["first"]: row for row in listed}
    leads = _light(session).in_bulk(rows)
    sources = _sources(session, since=min((row["group"] for row in rows.values()), default=0))
    return [
        Group(
            lead=leads[lead],
            size=row["size"],
            failed=row["failed"],
            first_position=row["start"],
            last_position=row["end"],
            tokens_before=row["before"],
            tokens_after=row["after"],
            sources=sources[row["group"]],
        )
        for lead, row in rows.items()
    ]


def _light(session: Session) -> QuerySet[Edit]:
    return entries(session).defer("summary", "body", "window__text", "window__facts")


def _sources(session: Session, *, since: int) -> dict[int, list[tuple[str, int]]]:
    counted = session.edits.filter(group__gte=since).values_list("group", "source")
    found: dict[int, list[tuple[str, int]]] = {}
    for group, source, size in counted.annotate(size=Count("id")).order_by("-size"):
        found.setdefault(group, []).append((str(Edit.Source(source).label), size))
    return found


def members(edit: Edit, *, offset: int, limit: int) -> list[Edit]:
    together = _light(edit.session).filter(group=edit.group).order_by("id")
    return list(together[offset : offset + limit])


def entries(session: Session) -> QuerySet[Edit]:
    """Every edit, newest first."""
    return session.edits.select_related("window").order_by("-id")


def get(session: Session, edit_id: int) -> Edit:
    edit = session.edits.filter(pk=edit_id).first()
    if edit is None:
        raise NotFoundError(_("This session has no fold {id}.").format(id=edit_id))
    return edit
