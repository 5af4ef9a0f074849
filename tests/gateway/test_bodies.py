import json

from hypothesis import given, settings
from hypothesis import strategies as st

from contextui.gateway import bodies, protocols

CHAT = protocols.of_path("/chat/completions")
TEXTS = st.sampled_from(["a", "é", "\ud83d", '"messages":[{', "}],", "中文"])
MESSAGES = st.lists(st.fixed_dictionaries({"content": TEXTS}), min_size=1, max_size=4)
STYLES = st.sampled_from([{}, {"indent": 1}, {"separators": (",", ":"), "ensure_ascii": False}])
OTHERS = st.dictionaries(TEXTS, TEXTS | st.fixed_dictionaries({"messages": MESSAGES}), max_size=2)


@settings(max_examples=300)
@given(st.lists(st.tuples(OTHERS, MESSAGES, OTHERS), min_size=2, max_size=3), STYLES)
def test_a_body_reads_the_same_whatever_came_before(requests, style):
    earlier = []
    for before, messages, after in requests:
        whole = before | {"messages": messages} | after
        data = json.dumps(whole, **style).encode(errors="backslashreplace")
        earlier.append(body := bodies.read(data, CHAT, earlier))
        assert (body.history, body.fields) == (messages, before | after)
        assert json.loads(body.holding([{"new": 1}, body.messages[0].value])) == whole | {
            "messages": [{"new": 1}, messages[0]]
        }


def test_only_what_is_new_is_parsed(monkeypatch):
    history = [{"role": "user", "content": str(number)} for number in range(100)]
    first = bodies.read(json.dumps({"messages": history}).encode(), CHAT, [])
    parsed, decode = [], bodies._decode
    monkeypatch.setattr(bodies, "_decode", lambda text, at: parsed.append(text) or decode(text, at))
    bodies.read(
        json.dumps({"model": "m", "messages": [*history, {"a": 1}]}).encode(), CHAT, [first]
    )
    assert parsed == [', {"a": 1}]}']
