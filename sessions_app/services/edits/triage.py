"""Running the screeners on a session: as a report, or into the queue."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

from django.utils.translation import gettext as _

from sessions_app.engine.planners import triage
from sessions_app.engine.planners.triage import Finding, Screener
from sessions_app.formats import providers
from sessions_app.models import Edit, Session

from .. import log, states
from ..errors import ConflictError
from ..state import State
from . import drafts, lifecycle, protection, reasons
from .drafts import Draft, Effect


@dataclass(frozen=True)
class Proposal:
    id: int  # the first message that it touches
    first_position: int
    last_position: int
    reason: str
    action: str
    tool: str
    saves: int


@dataclass(frozen=True)
class Total:
    reason: str
    count: int
    saves: int


@dataclass(frozen=True)
class Screening:
    pressure: str  # "none", "soft", "hard", or "unknown" without a limit
    items: list[Proposal]
    by_reason: list[Total]
    worthwhile: bool  # it saves at least `min_savings_tokens`
    queued: int | None  # the first edit of its group, once it has been queued


@dataclass(frozen=True)
class Report(Effect, Screening):
    def as_text(self, *, most_items: int = 20) -> str:
        outcome = "Queued for the next step" if self.queued else "Nothing was changed"
        if self.items and not (self.queued or self.worthwhile):
            outcome += ": that is too little to be worth rewriting the cache"
        found = f"{len(self.items)} finding{'' if len(self.items) == 1 else 's'}"
        lines = [
            f"Triage: {found} would free {self.tokens_freed:,} of "
            f"{self.tokens_before:,} tokens. Pressure: {self.pressure}. {outcome}."
        ]
        if self.reasoning_freed:
            lines.append(reasons.UNBOUND.format(f"{self.reasoning_freed:,}"))
        lines += [
            f"{total.reason}: {total.count}, {total.saves:,} tokens" for total in self.by_reason
        ]
        largest = sorted(self.items, key=lambda item: -item.saves)[:most_items]
        lines += [
            f"- #{i.id} {i.tool or 'reply'}: {i.reason}, {i.action}, {i.saves:,}" for i in largest
        ]
        return "\n".join(lines)


def pressure(state: State) -> str:
    settings, limit = state.settings, state.settings.limit(state.session)
    if limit is None:
        return "unknown"
    if state.tokens >= limit * settings.hard_ratio:
        return "hard"
    return "soft" if state.tokens >= limit * settings.soft_ratio else "none"


def plan(
    state: State, *, only: Collection[int] | None = None, since: int = 0, by_person: bool = False
) -> list[tuple[Finding, Draft]]:
    """Each finding with its draft. `since` is the place in the branch to start from.
    What the person has restored binds everybody but the person."""
    spared = protection.protected if by_person else protection.spared
    busy = spared(state.session).union(lifecycle.queued_items(state.session))
    read = partial(log.entries, state.session)
    start = min(state.layout.edges(state.view, since).values()) if since else 0
    rules = state.settings.triage_rules
    if not providers.may_be_claude(state.session.model):
        rules = replace(rules, screeners=set(rules.screeners) - {Screener.REASONING})
    findings = triage.screen(state.view.nodes, read, rules, spared=busy, start=start)
    findings = [finding for finding in findings if only is None or finding.node.item in only]
    trimming = {finding.node: finding.texts for finding in findings if not finding.summary}
    trims = {draft.nodes[0]: draft for draft in drafts.trims(state, trimming)}
    planned = []
    for finding in findings:
        draft = drafts.fold(state, finding.span) if finding.summary else trims.get(finding.node)
        if draft:
            draft.summary, draft.source = finding.summary or draft.summary, finding.screener
            planned.append((finding, draft))
    return planned


def _worthwhile(state: State, planned: Sequence[tuple[Finding, Draft]]) -> bool:
    saving = sum(draft.weight - draft.size for _finding, draft in planned)
    return bool(planned) and saving >= state.settings.min_savings_tokens


def queue_pass(state: State) -> bool:
    """Queue the guard's pass over what its earlier ones left. Returns whether it found enough."""
    planned = plan(state, since=state.autopilot.screened)
    if not _worthwhile(state, planned):
        return False
    lifecycle.submit(state.session, [draft for _, draft in planned], actor="guard", in_step=True)
    if node := triage.finished_at([finding for finding, _ in planned], state.settings.triage_rules):
        state.autopilot.screened = state.layout.index[node.id]
    return True


def dry_run(session: Session, *, only: Collection[int] | None = None, actor: str = "") -> Report:
    state = states.snapshot(session)
    return _report(state, plan(state, only=only, by_person=actor != "model"), None)


def apply(session: Session, *, only: Collection[int] | None = None, actor: str) -> Report:
    """Queue these findings, or all of them if that is worthwhile, as one group."""
    state = states.snapshot(session)
    planned = plan(state, only=only, by_person=actor != "model")
    if gone := set(only or ()).difference(finding.node.item for finding, _piece in planned):
        why = _("Message #{id} is no longer a finding; run the triage again.")
        raise ConflictError(why.format(id=min(gone)))
    if not planned or (only is None and not _worthwhile(state, planned)):
        return _report(state, planned, None)
    group = lifecycle.submit(session, [draft for _finding, draft in planned], actor=actor)
    return _report(state, planned, group[0].pk)


def _report(state: State, planned: Sequence[tuple[Finding, Draft]], queued: int | None) -> Report:
    items = [
        Proposal(
            id=finding.node.item,
            first_position=finding.span[0] + 1,
            last_position=finding.span[-1] + 1,
            reason=finding.screener,
            action=Edit.Action.TRIM if draft.message else Edit.Action.FOLD,
            tool=finding.tool,
            saves=round((draft.weight - draft.size) * state.meter.scale),
        )
        for finding, draft in planned
    ]
    counts = Counter(item.reason for item in items)
    return Report(
        pressure=pressure(state),
        items=items,
        by_reason=[
            Total(reason, count, sum(item.saves for item in items if item.reason == reason))
            for reason, count in counts.most_common()
        ],
        worthwhile=_worthwhile(state, planned),
        queued=queued,
        **vars(drafts.effect(state, [draft for _finding, draft in planned])),
    )
