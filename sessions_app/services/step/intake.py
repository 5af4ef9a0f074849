"""Taking in the harness's history: logging what is new and recognising what is not."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from sessions_app.engine import meter, pairing
from sessions_app.engine.billing import Cause
from sessions_app.engine.matching import Matcher
from sessions_app.engine.nodes import Node, total_tokens, unbundled
from sessions_app.engine.parts import Kind
from sessions_app.engine.view import roll
from sessions_app.formats import FORMATS, Json, usage
from sessions_app.models import Session

from .. import log, sessions
from ..errors import RefusedError
from ..memory import notes, pointers
from ..protocol import Hook, Run
from ..state import State
from . import charging, harness_edits, prompts, rewrites
from .arrival import Arrival
from .journal import Journal


def take_in(journal: Journal, hook: Hook) -> Arrival:
    """Bring the session up to what the hook sent. The slow part comes before the transaction."""
    state, session = journal.state, journal.state.session
    prefix = None if hook.unmanaged or _answer_may_be_lost(session, hook) else state.view.prefix
    layout, view = state.layout, state.view
    model, apart = session.model, state.preamble
    forked_from, session.writer = session.forked_from, hook.writer
    for name, value in hook.about.model_dump(exclude_unset=True).items() if hook.about else ():
        setattr(session, name, value)
    preamble = set_preamble(state, system=hook.system, tools=hook.tools)
    arrival = _read(state, hook)
    if not (state.history or hook.unmanaged):
        prefix = state.empty_view().prefix
    _add_to_log(state, arrival, prefix=prefix, known=not (state.history and hook.revision is None))
    journal.log(preamble + arrival.new)
    compacted = harness_edits.adopt_compactions(journal, arrival)
    is_followed = apart == state.preamble or prompts.follow_apart(
        state, apart, new=[new.node for new in preamble]
    )
    if compacted or model != session.model or not is_followed:
        state.replace_history(arrival.nodes)
    else:
        if prompts.follow_first(state, arrival):
            journal.rewriter = Cause.SYSTEM
        _follow(state, arrival)
    if state.layout is not layout:
        if layout.branch != state.branch[: len(layout.branch)]:
            journal.rewriter = Cause.HISTORY
        harness_edits.audit_sealed_compaction(journal, arrival, view, was=layout)
        rewrites.follow(journal, arrival, view.nodes, was=layout)
    if arrival.new:
        state.autopilot.overflows = 0
        pointers.note(state, arrival.new)
    session.title = session.title or sessions.title_from(arrival.new)
    journal.usage = _measure(state, hook.usage) if hook.usage and not hook.unmanaged else None
    journal.begin()
    if hook.usage:
        charging.charge(journal, hook.usage)
    if session.forked_from != forked_from:
        notes.copy(source=session.forked_from, to=session)
    return arrival


def _read(state: State, hook: Hook) -> Arrival:
    base = {"history": state.history, "request": state.request, None: []}[hook.base]
    given = list(hook.messages)
    dropped = _dropped(base, [run for run in given if isinstance(run, tuple)])
    arrival = Arrival(base, kept=0)
    if given and isinstance(given[0], tuple) and given[0][0] == 0:
        arrival.kept = given[0][1]
        del given[0]
    _resolve(state, arrival, given, Matcher(state.log, state.live, _loose(state, hook, dropped)))
    if not state.history and len(arrival.unreadable) * 2 > len(arrival.tail):
        raise RefusedError(arrival.unreadable[0])
    if hook.continues or not state.history:
        _recognise_ours(state, arrival)
    return arrival


def _recognise_ours(state: State, arrival: Arrival) -> None:
    ours = log.written_elsewhere(state.session, [new.node.fingerprint for new in arrival.new])
    for at, new in enumerate(arrival.new.copy() if ours else ()):
        if (row := ours.get(new.node.fingerprint)) and row.kind == log.BUNDLE:
            _unbundle(state, arrival, at, log.parts_of(row))
        elif row:
            new.node.kind = Kind(row.kind)


def _unbundle(state: State, arrival: Arrival, at: int, parts: list[tuple[Kind, Json]]) -> None:
    """Log the parts of another session's bundle, so that our old text can be taken out of it."""
    bundle, first = arrival.new[at], state.log.last_id + len(arrival.new) + 1
    described = [
        log.describe(state.session, message, item=item, follows=bundle.node.follows)
        for item, (_kind, message) in enumerate(parts, first)
    ]
    for new, (kind, _message) in zip(described, parts, strict=True):
        new.node.kind = kind
    arrival.new += described
    bundle.node.bundled = [new.node for new in described]
    bundle.node.joins = bundle.content.kind is Kind.ASSISTANT
    arrival.new[at] = bundle._replace(written=True)


def _loose(state: State, hook: Hook, dropped: list[Node]) -> list[Node]:
    if hook.continues:
        # The first part looked like a rewind, and what it left out is now coming back.
        items = (node for node in state.log.nodes.values() if not node.bundled)
        return [node for node in items if node.first_item not in state.live]
    return dropped if hook.base else [*state.history, *state.request]


def _dropped(base: Sequence[Node], runs: list[Run]) -> list[Node]:
    dropped: list[Node] = []
    done = 0
    for start, stop in sorted(runs):
        if not done <= start <= stop <= len(base):
            raise RefusedError(
                f"The run [{start}, {stop}] overlaps another or lies outside the "
                f"{len(base)} messages of the base."
            )
        dropped += base[done:start]
        done = stop
    return [*dropped, *base[done:]]


def _resolve(state: State, arrival: Arrival, given: list[Json | Run], matcher: Matcher) -> None:
    session = state.session
    form = FORMATS[session.format]
    before = unbundled(arrival.base[max(arrival.kept - 8, 0) : arrival.kept])
    follows = _last_item(before, 0)
    for sent in given:
        if isinstance(sent, tuple):
            nodes = arrival.base[sent[0] : sent[1]]
        elif known := matcher.match(fingerprint := form.fingerprint(sent), follows=follows):
            nodes = [known]
        else:
            item = state.log.last_id + len(arrival.new) + 1
            after = next((node.kind for node in arrival.tail[-1:] or before[-1:]), None)
            new = log.describe(
                session, sent, item=item, fingerprint=fingerprint, follows=follows, after=after
            )
            if why := new.content.unreadable:
                at = arrival.kept + len(arrival.tail) + 1
                arrival.unreadable += [
                    f"Message {at} is not in the {session.format} format: {why}."
                ]
            arrival.new.append(new)
            nodes = [new.node]
        arrival.tail += nodes
        follows = _last_item(nodes, follows)


def _last_item(nodes: Sequence[Node], otherwise: int) -> int:
    backwards = (*reversed(unbundled([node])) for node in reversed(nodes))
    last = next((n for n in backwards if n.kind is not Kind.INJECTION), None)
    return last.last_item if last else otherwise


def _add_to_log(state: State, arrival: Arrival, *, prefix: int | None, known: bool) -> None:
    """`prefix` is the hash of the request before the new messages, where we know it. Unless the
    client is `known`, it may have made requests of its own after that one."""
    for at, new in enumerate(arrival.new):
        node = new.node
        node.prefix = prefix if node.bare else None
        goes_on = known or node.kind is Kind.ASSISTANT
        prefix = roll(prefix, node) if goes_on and prefix is not None else None
        if node.kind is Kind.INJECTION:
            arrival.new[at] = new._replace(written=True)
        state.log.add(node, written=arrival.new[at].written)


def _follow(state: State, arrival: Arrival) -> None:
    base, kept, tail = arrival.base, arrival.kept, arrival.tail
    repeated = len(base) - kept
    appended = tail[repeated:]
    # An item that comes back may wake an edit, so only new ones can simply be appended.
    grew = tail[:repeated] == base[kept:] and len(appended) == len(arrival.new)
    if not grew or (state.history and not base):
        state.replace_history(arrival.nodes)
        return
    if base is state.request and state.splices:
        state.history, state.splices = base.copy(), []
    if appended:
        state.append(appended)


def set_preamble(state: State, *, system: Any, tools: Any) -> list[log.New]:
    """Take a system prompt and a tool list that travel apart. Returns those that must be stored."""
    session, new = state.session, list[log.New]()

    def item(message: Json, kind: Kind) -> int:
        if known := state.log.written.get(FORMATS[session.format].fingerprint(message)):
            return known.id
        new.append(state.describe(message, kind))
        state.log.add(new[-1].node, written=True)
        return new[-1].node.id

    if system is not None:
        session.system_item = (
            item({"role": "system", "content": system}, Kind.SYSTEM) if system else 0
        )
    if tools is not None:
        session.tools_item = item({"tools": tools}, Kind.TOOLS) if tools else 0
    return new


def _answer_may_be_lost(session: Session, hook: Hook) -> bool:
    """If so, we cannot tell what request the new replies were made under."""
    if hook.continues:
        return session.steps.filter(rewrote=True).exists()
    if hook.base:
        return False
    known = session.revision - 1 if hook.revision is None else hook.revision
    return session.steps.filter(revision__gt=known, rewrote=True).exists()


def _measure(state: State, figures: Json) -> Json | None:
    """Correct the meter by the size of the request that led to the newest reply."""
    nodes, reported = state.view.nodes, usage.of_request(figures)
    start = pairing.newest(nodes, Kind.ASSISTANT)
    if reported is None or start is None or nodes[start].item == state.meter.reply:
        return None
    reply, stop = nodes[start].item, start + 1
    while start and nodes[start].joins and nodes[start - 1].joins:
        start -= 1
    estimated = state.view.tokens - total_tokens(nodes[start:])
    answered = total_tokens(nodes[start:stop])
    settings, session = state.settings, state.session
    window = session.window and max(session.window, settings.context_window or 0)
    if not meter.contradicts(reported, nodes[:start], estimated=estimated, window=window):
        limit = settings.limit(session)
        session.meter = asdict(
            state.meter.measure(
                reported, reply=reply, estimated=estimated, answered=answered, limit=limit
            )
        )
    return reported.sizes | {"estimated": estimated}
