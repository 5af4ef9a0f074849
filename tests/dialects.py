"""Messages in each format, written apart from the product's own."""

import json

from tests import referees


class Chat:
    name, model = "openai-chat", "gpt-5.6"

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
        return referees.of(self.name, self.model).faults(request)


class Anthropic(Chat):
    name, model = "anthropic", ""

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


class Dsh(Chat):
    name = "dsh"

    def _says(self, role, text, **fields):
        return [{"role": role, "content": [{"type": "text", "text": text}], **fields}]

    def system(self, text):
        return []

    def user(self, text):
        return self._says("user", text, source={"kind": "user"})

    def answer(self, text):
        return self._says("assistant", text)

    def calls(self, *call_ids, tool="read", **arguments):
        text = json.dumps(arguments or {"path": "a.py"})
        call = {"type": "tool-call", "name": tool, "arguments": text}
        return [{"role": "assistant", "content": [call | {"id": i} for i in call_ids]}]

    def results(self, outputs):
        return [self._says("tool", o, toolCallId=i)[0] for i, o in outputs.items()]

    def faults(self, request):
        return _unpaired(request, lambda message: blocks(message, "tool-call"), "id")


class LangChain(Chat):
    name = "langchain"

    def system(self, text):
        return [{"type": "system", "content": text}]

    def user(self, text):
        return [{"type": "human", "content": text}]

    def answer(self, text):
        return [{"type": "ai", "content": text}]

    def calls(self, *call_ids, tool="read", **arguments):
        calls = [{"id": i, "name": tool, "args": arguments or {"path": "a.py"}} for i in call_ids]
        return [{"type": "ai", "content": "", "tool_calls": calls}]

    def results(self, outputs):
        return [{"type": "tool", "tool_call_id": i, "content": o} for i, o in outputs.items()]

    def faults(self, request):
        return _unpaired(request, lambda message: message.get("tool_calls", []), "id")


class PydanticAI(Chat):
    name = "pydantic-ai"

    def _holds(self, kind, part_kind, *parts):
        return [{"kind": kind, "parts": [{"part_kind": part_kind, **part} for part in parts]}]

    def system(self, text):
        return self._holds("request", "system-prompt", {"content": text})

    def user(self, text):
        return self._holds("request", "user-prompt", {"content": text})

    def answer(self, text):
        return self._holds("response", "text", {"content": text})

    def calls(self, *call_ids, tool="read", **arguments):
        call = {"tool_name": tool, "args": arguments or {"path": "a.py"}}
        return self._holds("response", "tool-call", *(call | {"tool_call_id": i} for i in call_ids))

    def results(self, outputs):
        parts = ({"tool_name": "read", "tool_call_id": i, "content": o} for i, o in outputs.items())
        return self._holds("request", "tool-return", *parts)

    def faults(self, request):
        def calls(message):
            return [part for part in message["parts"] if part["part_kind"] == "tool-call"]

        return _unpaired(request, calls, "tool_call_id")


def _unpaired(request, calls_of, key):
    faults, waiting = [], set()
    for message in request:
        if results := set(answered(message)):
            faults += results - waiting
            waiting -= results
        else:
            faults += waiting
            waiting = {call[key] for call in calls_of(message)}
    return [*faults, *waiting]


def answered(message):
    """The ids of the calls whose results a message holds, in any dialect."""
    returns = [part for part in message.get("parts", []) if part["part_kind"] == "tool-return"]
    holders = [*blocks(message, "tool_result"), *returns]
    holders += [message] * (message.get("type") != "function_call")
    keys = ("tool_call_id", "tool_use_id", "toolCallId", "call_id")
    return [holder[key] for holder in holders for key in keys if key in holder]


def words(message):
    """The text of a message that is neither a result nor a call, in any dialect."""
    content = message["parts"][0].get("content") if "parts" in message else message.get("content")
    text = content[0].get("text") if content and isinstance(content, list) else content
    return text if isinstance(text, str) and not answered(message) else ""


# The plugin and the adapters speak these; only the state machine and the fuzzer need them by hand.
ALL_DIALECTS = (*DIALECTS, Dsh(), LangChain(), PydanticAI())
