"""When a harness rewrites messages and says nothing new by that, what named the old ones goes over
to the new: folds, trims, protection and records."""

from collections.abc import Mapping, Sequence

from sessions_app.engine import bundles, refitting
from sessions_app.engine.layout import Layout
from sessions_app.engine.nodes import Node, ids, pack, unpack
from sessions_app.engine.parts import Content, Kind

from .. import log
from ..state import State
from .arrival import Arrival
from .journal import Journal


def follow(journal: Journal, arrival: Arrival, shown: Sequence[Node], *, was: Layout) -> None:
    """`shown` is the view of the branch as it `was`."""
    state = journal.state
    edits = (node for node in shown if node.id > 0 and node.covers)
    broken = [edit for edit in edits if not state.layout.span(edit.covers)]
    if not broken and state.live >= was.index.keys():
        return
    unstored = {new.node: new.content for new in arrival.new}

    def read(node: Node) -> Content:
        return unstored.get(node) or log.entries(state.session, [node])[0].content

    found = refitting.places(was, state.layout, read)
    successors = {old.id: state.branch[at] for old, at in found.items() if old.id not in state.live}
    moved = {
        edit: refitting.items(edit, was, state.layout, found)
        if bundles.is_ours(edit)
        else refitting.trimmed(edit, successors.get(edit.first_item))
        for edit in broken
    }
    if successors:
        journal.begin()
        _move_protection(state, successors)
        _move_records(state, successors)
    if any(moved.values()):
        journal.begin()
        _move_edits(state, {edit: items for edit, items in moved.items() if items})


def _move_edits(state: State, moved: Mapping[Node, Sequence[int]]) -> None:
    for edit, items in moved.items():
        edit.covers = unpack(runs := pack(items))
        state.session.edits.filter(node=edit.id).update(items=runs)
    state.render_anew()


def _move_protection(state: State, successors: Mapping[int, Node]) -> None:
    marks = state.session.protections
    for item in successors.keys() & set(marks.values_list("item", flat=True)):
        marks.get_or_create(item=successors[item].id)


def _move_records(state: State, successors: Mapping[int, Node]) -> None:
    session = state.session
    for pk, runs in session.records.values_list("pk", "items"):
        ends = [runs[0][0], runs[-1][1]] if runs else []
        now = [successors[end].id if end in successors else end for end in ends]
        if now != ends and state.live >= set(now):
            first, last = (state.layout.index[item] for item in now)
            session.records.filter(pk=pk).update(items=pack(ids(state.branch[first : last + 1])))
    requests = (new for old, new in successors.items() if old <= session.recorded)
    session.recorded = max([session.recorded, *(n.id for n in requests if n.kind is Kind.PERSON)])
