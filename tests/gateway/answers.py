"""A reply in each protocol: whole, and as the events of a stream."""

import json
from typing import NamedTuple


class Call(NamedTuple):
    name: str
    arguments: object  # a text is the input of one of OpenAI's custom tools
    namespace: str = ""


class Asked(NamedTuple):
    body: dict
    messages: list
    referee: object
    number: int
    apart: int  # the tokens of the system prompt and the tools


def sse(event):
    if isinstance(event, str):
        return f"data: {event}\n\n".encode()
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event, ensure_ascii=False)}\n\n".encode()


def halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]]


def messages(asked, reply):
    block = {"type": "text", "text": reply}
    if isinstance(reply, Call):
        block = {"type": "tool_use", "id": f"toolu_{asked.number}", "name": reply.name}
        block["input"] = reply.arguments
    content = [block]
    if asked.body.get("thinking", {}).get("type", "disabled") != "disabled":
        signature = f"signed{asked.number}"
        content.insert(0, {"type": "thinking", "thinking": "Let me see.", "signature": signature})
        if "-5-" in asked.body["model"]:
            asked.referee.sign(asked.messages, signature)
    usage = asked.referee.usage(asked.messages)
    usage["input_tokens"] += asked.apart
    stop = {"stop_reason": "tool_use" if isinstance(reply, Call) else "end_turn"}
    about = {"id": f"msg_{asked.number}", "type": "message", "role": "assistant", "usage": usage}
    about["model"] = asked.body["model"]
    events = [
        {"type": "message_start", "message": about | {"content": [], "stop_reason": None}},
        *(event | {"index": at} for at, b in enumerate(content) for event in block_events(b)),
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 9}},
        {"type": "message_stop"},
    ]
    return about | stop | {"content": content}, events


def block_events(block):
    match block["type"]:
        case "text":
            empty = {"text": ""}
            deltas = [{"type": "text_delta", "text": text} for text in halves(block["text"])]
        case "thinking":
            empty = {"thinking": "", "signature": ""}
            deltas = [{"type": f"{name}_delta", name: block[name]} for name in empty]
        case _:
            empty, pieces = {"input": {}}, halves(json.dumps(block["input"]))
            deltas = [{"type": "input_json_delta", "partial_json": text} for text in pieces]
    yield {"type": "content_block_start", "content_block": block | empty}
    yield from ({"type": "content_block_delta", "delta": delta} for delta in deltas)
    yield {"type": "content_block_stop"}


def responses(asked, reply):
    number = asked.number
    thought = {"type": "reasoning", "id": f"rs_{number}", "summary": []}
    output = [thought | {"encrypted_content": f"sealed{number}"}, item_of(reply, number)]
    if asked.messages[-1].get("type") == "compaction_trigger":
        output = [{"type": "compaction", "id": f"cmp_{number}", "encrypted_content": "sealed"}]
    asked.referee.produced(output)
    usage = asked.referee.usage(asked.messages)
    prompt = usage["input_tokens"] + asked.apart
    usage |= {"input_tokens": prompt, "output_tokens": 9, "total_tokens": prompt + 9}
    usage["output_tokens_details"] = {"reasoning_tokens": 4}
    about = {"id": f"resp_{number}", "object": "response", "model": asked.body["model"]}
    about["created_at"] = 1
    whole = about | {"status": "completed", "output": output, "usage": usage}
    events = [
        {"type": "response.created", "response": about | {"status": "in_progress", "output": []}},
        *(e | {"output_index": at} for at, item in enumerate(output) for e in item_events(item)),
        {"type": "response.completed", "response": whole},
    ]
    return whole, events


def item_of(reply, number):
    if not isinstance(reply, Call):
        text = {"type": "output_text", "text": reply, "annotations": [], "logprobs": []}
        said = {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": [text]}
        return said | {"status": "completed"}
    call = {"id": f"fc_{number}", "call_id": f"call_{number}", "name": reply.name}
    call |= {"status": "completed"} | ({"namespace": reply.namespace} if reply.namespace else {})
    if isinstance(reply.arguments, str):
        return call | {"type": "custom_tool_call", "input": reply.arguments}
    return call | {"type": "function_call", "arguments": json.dumps(reply.arguments)}


def item_events(item):
    begun = item | {name: "" for name in ("arguments", "input") if name in item}
    begun |= {"content": []} if "content" in item else {}
    yield {"type": "response.output_item.added", "item": begun}
    place = {"item_id": item["id"], "content_index": 0}
    for part in item.get("content", ()):
        yield {"type": "response.content_part.added", "part": part | {"text": ""}, **place}
        for text in halves(part["text"]):
            yield {"type": "response.output_text.delta", "delta": text, **place}
    yield {"type": "response.output_item.done", "item": item}


def completions(asked, reply):
    message, reason = {"role": "assistant", "content": reply}, "stop"
    if isinstance(reply, Call):
        function = {"name": reply.name, "arguments": json.dumps(reply.arguments)}
        call = {"id": f"call_{asked.number}", "type": "function", "function": function}
        message, reason = message | {"content": None, "tool_calls": [call]}, "tool_calls"
        first, rest = halves(function["arguments"])
        pieces = [call | {"function": function | {"arguments": first}}]
        pieces += [{"function": {"arguments": rest}}]
        deltas = [{"tool_calls": [piece | {"index": 0}]} for piece in pieces]
    else:
        deltas = [{"content": text} for text in halves(reply)]
    usage = asked.referee.usage(asked.messages)
    prompt = usage["prompt_tokens"] + asked.apart
    usage |= {"prompt_tokens": prompt, "completion_tokens": 9, "total_tokens": prompt + 9}
    about = {"id": f"chat_{asked.number}", "created": 1, "model": asked.body["model"]}
    chunk, ended = about | {"object": "chat.completion.chunk"}, {"finish_reason": reason}
    events = [
        *(
            chunk | {"choices": [{"index": 0, "delta": d}]}
            for d in [{"role": "assistant"}, *deltas]
        ),
        chunk | {"choices": [{"index": 0, "delta": {}, **ended}]},
        chunk | {"choices": [], "usage": usage},
        "[DONE]",
    ]
    choice = {"index": 0, "message": message, **ended}
    return about | {"object": "chat.completion", "choices": [choice], "usage": usage}, events
