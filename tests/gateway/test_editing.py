"""What the provider receives through `contextui gateway`."""

import gzip
import json
from compression import zstd

import pytest

from tests.gateway.chat import PATHS, Chat
from tests.gateway.upstream import Raw
from tests.harness import SUMMARY
from tests.referees.common import tokens


def folded(chat):
    chat.say("One")
    chat.say("Two")
    person = chat.gateway.person("One")
    person.fold(1, 2, "We spoke of one.")
    return person


def error(message, status=400):
    return Raw(status, [json.dumps({"error": {"message": message}}).encode()])


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("format", PATHS)
def test_edits_arrive_and_replies_are_read(gateway, upstream, server, format, stream):
    chat = Chat(gateway, upstream, format, stream=stream, unknown={"messages": [{"kept": "é"}]})
    person = folded(chat)
    person.write("Never push to main.", pinned=True)
    sent = chat.say("Three", "Three it is.")
    assert sent.text.count("so it is.") < 150
    assert (sent.text.count("We spoke of one."), sent.text.count("Never push to main.")) == (1, 1)
    assert sent.body["unknown"] == {"messages": [{"kept": "é"}]}
    server.wait_until(lambda: person.rows[-1]["text"] == "Three it is.")
    assert person("GET", "/meter")["measured"]
    assert [m["text"][:9] for m in person.items("/messages")].count("About Two") == 1
    person.undo(person.folds[0])
    assert chat.say("Four").text.count("so it is.") == 200
    assert (len(gateway.sessions), upstream.refusals, gateway.stop()) == (1, [], "")


@pytest.mark.parametrize(("coding", "compress"), [("gzip", gzip.compress), ("zstd", zstd.compress)])
def test_a_compressed_request_is_edited_too(gateway, upstream, coding, compress):
    folded(chat := Chat(gateway, upstream))
    chat.history.append({"role": "user", "content": "Three"})
    gateway.call(
        "/chat/completions", compress(json.dumps(chat.body).encode()), {"Content-Encoding": coding}
    )
    assert "We spoke of one." in upstream.last.text
    assert upstream.last.headers["Content-Encoding"] == coding


def test_an_unedited_request_goes_out_byte_for_byte(gateway, upstream):
    raw = b'{ "messages" : [\n {"role": "user", "content": "\\u00e9 \\ud83d"} ], "n": 1.0e0}'
    gateway.call("/chat/completions?a=%2f+b", raw)
    assert (upstream.last.raw, upstream.last.path) == (raw, "/v1/chat/completions?a=%2f+b")
    assert len(gateway.sessions) == 1


def test_a_retry_a_title_and_a_stored_conversation_are_no_steps(gateway, upstream, server):
    chat = Chat(gateway, upstream)
    chat.history.append({"role": "user", "content": "One"})
    upstream.script += [error("Overloaded", 529), error("Slow down", 429)]
    assert [chat.post().status for _ in range(3)] == [529, 429, 200]
    Chat(gateway, upstream).say("Generate a short title for this conversation: One")
    Chat(gateway, upstream, "openai-responses", previous_response_id="resp_1").say("Two")
    assert len(gateway.sessions) == len(gateway.person("One").items("/requests")) == 1
    server.wait_until(lambda: server.api("GET", "/costs")["total"]["requests"] == 2)
    assert server.api("GET", "/costs")["parts"]["side"] > 0


def test_a_request_that_is_too_long_is_shortened_before_the_program_hears_of_it(gateway, upstream):
    chat = Chat(gateway, upstream, model="unheard-of")
    for number in range(30):
        chat.say(f"Question {number}")
    upstream.window = tokens(chat.body) - 100
    sent = chat.say("The last question")
    assert upstream.refusals == ["prompt is too long"]
    assert SUMMARY in sent.text
    assert "Question 7" in sent.text


def test_an_overflow_inside_a_stream_shortens_the_next_request(gateway, upstream):
    chat = Chat(gateway, upstream, "openai-responses")
    for number in range(30):
        chat.say(f"Question {number}")
    failed = {"type": "response.failed", "response": {"error": {"code": "context_length_exceeded"}}}
    upstream.script.append(Raw(200, [f"data: {json.dumps(failed)}\n\n".encode()]))
    chat.history.append({"role": "user", "content": "More"})
    assert b"context_length_exceeded" in chat.post().body
    assert SUMMARY in chat.say("Try again").text


def test_if_our_edits_are_refused_the_programs_own_request_goes(gateway, upstream):
    folded(chat := Chat(gateway, upstream))
    upstream.script.append(error("No such message"))
    assert chat.say("Three").messages == chat.history[:-1]
    assert "refused an edited request" in gateway.stop()


def test_if_that_is_refused_too_the_program_gets_the_first_refusal(gateway, upstream):
    folded(chat := Chat(gateway, upstream))
    chat.history.append({"role": "user", "content": "Three"})
    upstream.script += [error("Unknown field"), error("prompt is too long")]
    assert b"Unknown field" in chat.post().body


@pytest.mark.parametrize(
    "body", [b"not JSON", b'{"messages": [{"role": "user"}, 3]}', b'{"messages": [{']
)
def test_what_we_cannot_read_still_goes_out(gateway, upstream, body):
    gateway.call("/messages", body)
    assert upstream.requests[-1].raw == body


def test_conversations_without_an_id_are_told_apart_also_after_a_restart(start, upstream, server):
    gateway = start()
    ann, bob, eve = (Chat(gateway, upstream) for _ in range(3))
    for chat in (ann, bob, eve):
        chat.say("Hello", "Hello to you." if chat is eve else "Hi.")
    for name, chat in (("Bob", bob), ("Eve", eve), ("Ann", ann)):
        chat.say(f"I am {name}")
    gateway.stop()
    ann.gateway = bob.gateway = eve.gateway = start()
    assert ann.gateway.url.split("/")[3:] == gateway.url.split("/")[3:]
    del ann.history[:2]  # It drops its oldest messages,
    del bob.history[2:]  # and he says something else instead.
    for name, chat in (("Ann", ann), ("Bob", bob), ("Eve", eve)):
        chat.say(f"Still {name}")
    logs = (server.api("GET", f"/sessions/{s['id']}/messages")["items"] for s in gateway.sessions)
    said = sorted([m["text"] for m in log if m["kind"] == "person"][1:] for log in logs)
    assert said == [[f"I am {name}", f"Still {name}"] for name in ("Ann", "Bob", "Eve")]


def test_a_program_may_name_its_session_and_window(gateway, upstream):
    chat = Chat(gateway, upstream)
    chat.headers = {"X-Contextui-Session": "mine", "X-Contextui-Window": "32000"}
    assert "X-Contextui-Session" not in chat.say("One").headers
    assert [(s["id"], s["window"]) for s in gateway.sessions] == [("mine", 32000)]
