"""The shortcuts that make an edit cost what it changes give what the long way gives."""

from itertools import count

from hypothesis import given, settings
from hypothesis import strategies as st

from sessions_app.engine.injection import Block, Line
from sessions_app.engine.layout import Layout
from sessions_app.engine.nodes import Node, ids, pack, unpack
from sessions_app.engine.parts import Kind
from sessions_app.engine.splices import diff, rediff
from sessions_app.engine.view import View

place = st.integers(0, 30)
kinds = st.sampled_from([Kind.PERSON, Kind.ASSISTANT, Kind.RESULT, Kind.CONTEXT])
branches = st.lists(st.tuples(kinds, st.sampled_from("ab ")), min_size=1, max_size=14)
changes = st.tuples(st.sampled_from(["fold", "trim", "record", "notice", "remove"]), place, place)


class Scene:
    def __init__(self, messages):
        self.log, self.ids, self.edits, self.blocks = {}, count(1), [], []
        self.items = [self.item(kind, call.split()) for kind, call in messages]
        self.layout = Layout(self.log, self.items)

    def node(self, kind, **fields):
        item = next(self.ids)
        self.log[item] = Node(item, kind, tokens=item, fingerprint=-item * 2**50, **fields)
        return self.log[item]

    def item(self, kind, calls):
        if kind is not Kind.ASSISTANT:
            return self.node(kind, results=calls if kind is Kind.RESULT else ())
        node = self.node(kind, calls=calls)
        node.bare = Node(-node.id, kind, 0, node.id, covers=(node.id,))
        node.prefix = rendered(self.log, list(self.log.values())[:-1]).prefix
        return node

    def change(self, what, a, b):
        start = a % len(self.items)
        if what in ("fold", "trim"):
            covers = ids(self.items)[start:][: 1 + b % 6 * (what == "fold")]
            kind = Kind.SUMMARY if what == "fold" else Kind.RESULT
            self.edits = [*self.edits, self.node(kind, covers=covers, imposed=b > 15)]
        elif what == "remove":
            self.blocks = [block for block in self.blocks if block.node % 2 != a % 2]
        else:
            anchor = a % (len(self.items) + 1)
            block = Block(self.node(Kind.INJECTION).id, anchor, [Line(what, 0, "")])
            self.blocks = [*self.blocks, block]

    def render(self):
        return self.layout.render(self.edits, self.blocks, View(binds=True))


def rendered(log, items):
    return Layout(log, items).render([], [], View())


@settings(max_examples=400)
@given(branches, st.lists(st.lists(changes, max_size=2), max_size=6))
def test_a_revised_view_and_its_splices_equal_fresh_ones(messages, rounds):
    scene = Scene(messages)
    view = scene.render()
    for changed in rounds:
        was, splices = view, diff(scene.items, view.nodes)
        for change in changed:
            scene.change(*change)
        view = scene.render()
        assert scene.layout.revise(was, scene.edits, scene.blocks) in (None, view)
        again = rediff(scene.items, view.nodes, was=was.nodes, splices=splices)
        assert again == diff(scene.items, view.nodes)


def test_an_edit_is_revised_in_without_a_look_at_what_stands_before_it():
    scene = Scene([(Kind.PERSON, ""), (Kind.ASSISTANT, "a"), (Kind.RESULT, "a")] * 3)
    scene.change("trim", 2, 0)
    was = scene.render()
    scene.change("trim", 5, 0)
    expected = scene.render()
    for item in scene.items[:5]:
        del scene.layout.index[item.id]
    assert scene.layout.revise(was, scene.edits, scene.blocks) == expected


@given(branches, place)
def test_a_layout_that_grew_cuts_where_a_fresh_one_does(messages, at):
    scene = Scene(messages)
    grown = Layout(scene.log, scene.items[:at])
    grown.may_fold(range(0))
    grown.extend(scene.items[at:])
    spans = [range(a, b + 1) for b in range(len(scene.items)) for a in range(b + 1)]
    assert list(map(grown.may_fold, spans)) == list(map(scene.layout.may_fold, spans))


def test_a_late_result_is_not_taken_to_answer_a_call_that_comes_after_it():
    call, result = (Kind.ASSISTANT, "a"), (Kind.RESULT, "a")
    items = Scene([call, (Kind.PERSON, ""), result, call]).items
    assert not View(nodes=items[:2]).can_append(items[2:])


@settings(max_examples=200)
@given(st.permutations(range(1, 7)), place, place, st.lists(st.integers(1, 7), max_size=1))
def test_items_are_found_only_in_one_piece_and_in_order(order, a, b, more):
    layout = Layout({}, [Node(item, Kind.PERSON, 1, item) for item in order])
    start = a % 6
    items = order[start : start + 1 + b % 5] + more
    whole = order[start : start + len(items)] == items
    assert layout.span(items) == (range(start, start + len(items)) if whole else None)


@given(st.lists(st.integers(1, 9), min_size=1))
def test_packed_ids_read_like_their_list(items):
    packed = unpack(pack(items))
    assert (list(packed), len(packed), list(packed[1:])) == (items, len(items), items[1:])
    assert (packed[0], packed[-1], 5 in packed) == (items[0], items[-1], 5 in items)
