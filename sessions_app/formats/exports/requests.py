"""Request bodies. Messages that are in the wanted format already pass through unchanged."""

import json
from collections.abc import Iterator, Sequence

from sessions_app.engine import calls
from sessions_app.engine.parts import Kind

from ..base import Json, as_blocks, block_type
from .passages import NO_RESULT, Call, Passage, Said, passages, stray_text


def openai_chat(view: Sequence[Said], *, native: bool) -> Json:
    write = _chat_native if native else _chat_converted
    return {"messages": [message for passage in passages(view) for message in write(passage)]}


def _chat_native(passage: Passage) -> Iterator[Json]:
    yield from (said.message for said in passage.reply + passage.answers)
    yield from (_tool(call.part.call_id, NO_RESULT) for call in passage.unanswered)
    for said in passage.rest:
        known = said.content.role in ("system", "developer", "user")
        yield from [said.message] if known else _chat_text(said, stray_text(said))


def _chat_converted(passage: Passage) -> Iterator[Json]:
    made = [
        {"id": call.id, "type": "function", "function": _function(call)} for call in passage.calls
    ]
    if made or passage.text:
        reply = {"role": "assistant", "content": passage.text or None}
        yield reply | ({"tool_calls": made} if made else {})
    yield from (_tool(call.id, call.output) for call in passage.calls)
    for said in passage.answers:
        yield from _chat_text(said, said.text)
    for said in passage.rest:
        yield from _chat_text(said, stray_text(said))


def _function(call: Call) -> Json:
    return {"name": call.part.name, "arguments": json.dumps(_input(call), ensure_ascii=False)}


def _tool(call_id: str, text: str) -> Json:
    return {"role": "tool", "tool_call_id": call_id, "content": text}


def _chat_text(said: Said, text: str) -> Iterator[Json]:
    role = "system" if said.content.kind is Kind.SYSTEM else "user"
    images = [{"type": "image_url", "image_url": {"url": url}} for url in said.images]
    if text or images:
        yield {"role": role, "content": [*as_blocks(text or None), *images] if images else text}


def anthropic(view: Sequence[Said], *, native: bool) -> Json:
    """System messages move to `system`, unless the session had them among its messages."""
    apart = [
        at
        for at, said in enumerate(view)
        if said.content.kind is Kind.SYSTEM and not (native and at)
    ]
    write = _anthropic_native if native else _anthropic_converted
    messages: list[Json] = []
    for passage in passages([said for at, said in enumerate(view) if at not in apart]):
        for message in write(passage):
            _join(messages, message)
    system = "\n\n".join(view[at].text for at in apart)
    return ({"system": system} if system else {}) | {"messages": messages}


def _anthropic_native(passage: Passage) -> Iterator[Json]:
    yield from (said.message for said in passage.reply)
    yield from (_result(call, call.part.call_id) for call in passage.unanswered)
    yield from (said.message for said in passage.answers)
    for said in passage.rest:
        stray = said.content.of("result")
        yield _anthropic_text(said, stray_text(said)) if stray else said.message


def _anthropic_converted(passage: Passage) -> Iterator[Json]:
    made = [
        {"type": "tool_use", "id": call.id, "name": call.part.name, "input": _input(call)}
        for call in passage.calls
    ]
    yield {"role": "assistant", "content": [*as_blocks(passage.text or None), *made]}
    yield from (_result(call, call.id) for call in passage.calls)
    yield from (_anthropic_text(said, said.text) for said in passage.answers)
    yield from (_anthropic_text(said, stray_text(said)) for said in passage.rest)


def _input(call: Call) -> Json:
    """Some tools take free text, such as a patch, where these formats want an object."""
    arguments = calls.parsed(call.part)
    return {"input": call.part.text} if arguments is None else arguments


def _result(call: Call, call_id: str) -> Json:
    block: Json = {"type": "tool_result", "tool_use_id": call_id, "content": call.output}
    failed = call.result is None or call.result.failed
    return {"role": "user", "content": [block | {"is_error": True} if failed else block]}


def _anthropic_text(said: Said, text: str) -> Json:
    images = [{"type": "image", "source": _source(url)} for url in said.images]
    return {"role": "user", "content": [*as_blocks(text or None), *images]}


def _source(url: str) -> Json:
    media_type, inline, data = url.removeprefix("data:").partition(";base64,")
    if inline:
        return {"type": "base64", "media_type": media_type, "data": data}
    return {"type": "url", "url": url}


def _join(messages: list[Json], message: Json) -> None:
    """All the results of one reply belong in the one message after it."""
    blocks = as_blocks(message.get("content"))
    if blocks and block_type(blocks[0]) == "tool_result" and messages[-1]["role"] == "user":
        both = as_blocks(messages[-1]["content"]) + blocks
        both.sort(key=lambda block: block_type(block) != "tool_result")
        messages[-1] = messages[-1] | {"content": both}
    elif message.get("content"):
        messages.append(message)
