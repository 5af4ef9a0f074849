"""Messages in each format, and each provider's rules, written apart from the product's own."""

import json


class Chat:
    name = "openai-chat"

    def system(self, text):
        return [{"role": "system", "content": text}]

    def user(self, text):
        return [{"role": "user", "content": text}]

    def answer(self, text):
        return [{"role": "assistant", "content": text}]

    def calls(self, *call_ids, tool="read", **arguments):
        function = {"name": tool, "arguments": json.dumps(arguments or {"path": "a.py"})}
        calls = [{"id": i, "type": "function", "function": function} for i in call_ids]
        message = {"role": "assistant", "content": None, "tool_calls": calls}
        return [message | {"reasoning_content": "Let me look.", "x_vendor": {"keep": 1}}]

    def results(self, outputs):
        return [{"role": "tool", "tool_call_id": i, "content": o} for i, o in outputs.items()]

    def faults(self, request):
        """The calls and results that are not paired as the provider demands."""
        faults, waiting = [], set()
        for message in [*request, {"role": "end"}]:
            if message["role"] == "tool":
                faults += [message["tool_call_id"]] * (message["tool_call_id"] not in waiting)
                waiting.discard(message["tool_call_id"])
            else:
                faults += waiting
                waiting = {call["id"] for call in message.get("tool_calls", [])}
        return faults


class Anthropic(Chat):
    name = "anthropic"

    def system(self, text):
        return []

    def calls(self, *call_ids, tool="read", **arguments):
        thinking = {"type": "thinking", "thinking": "Let me look.", "signature": call_ids[0]}
        call = {"type": "tool_use", "name": tool, "input": arguments or {"path": "a.py"}}
        return [{"role": "assistant", "content": [thinking, *(call | {"id": i} for i in call_ids)]}]

    def results(self, outputs):
        blocks = [
            {"type": "tool_result", "tool_use_id": i, "content": o} for i, o in outputs.items()
        ]
        return [{"role": "user", "content": blocks}]

    def faults(self, request):
        faults, waiting = ["start"] * (request[0]["role"] != "user"), set()
        for message in [*request, {"content": []}]:
            faults += waiting ^ {block["tool_use_id"] for block in blocks(message, "tool_result")}
            waiting = {block["id"] for block in blocks(message, "tool_use")}
        return faults


class Responses(Chat):
    name = "openai-responses"

    def system(self, text):
        return [{"role": "developer", "content": text}]

    def answer(self, text):
        content = [{"type": "output_text", "text": text}]
        return [{"type": "message", "role": "assistant", "content": content, "phase": "final"}]

    def calls(self, *call_ids, tool="read", **arguments):
        reasoning = {"type": "reasoning", "summary": [], "encrypted_content": call_ids[0] * 20}
        text = json.dumps(arguments or {"path": "a.py"})
        call = {"type": "function_call", "name": tool, "arguments": text}
        return [reasoning, *(call | {"call_id": i} for i in call_ids)]

    def results(self, outputs):
        return [
            {"type": "function_call_output", "call_id": i, "output": o} for i, o in outputs.items()
        ]

    def faults(self, request):
        faults, waiting, previous = [], set(), None
        for item in [*request, {}]:
            kind = item.get("type")
            if kind == "function_call":
                faults += ["reasoning"] * (previous not in ("reasoning", "function_call"))
                waiting.add(item["call_id"])
            elif kind == "function_call_output":
                faults += [item["call_id"]] * (item["call_id"] not in waiting)
                waiting.discard(item["call_id"])
            else:
                faults += [*waiting, *["reasoning"] * (previous == "reasoning")]
                waiting = set()
            previous = kind
        return faults


def blocks(message, kind):
    content = message.get("content")
    return (
        [block for block in content if block["type"] == kind] if isinstance(content, list) else []
    )


def without_thinking(messages):
    def stripped(message):
        thinking = blocks(message, "thinking")
        return thinking and message | {
            "content": [b for b in message["content"] if b not in thinking]
        }

    return [stripped(message) or message for message in messages]


CHAT, ANTHROPIC, RESPONSES = DIALECTS = Chat(), Anthropic(), Responses()
