"""OpenAI's two formats, and servers that speak them. A source in brackets is a type in the
`openai` package, or the error that its API gives."""

from tests.referees.common import PrefixCache, Referee, tokens


class Chat(Referee):
    def __init__(self):
        self.cache = PrefixCache()

    def rules(self, request):
        # ["must be followed by tool messages responding to each 'tool_call_id'"]
        waiting = set()
        for message in [*request, {"role": "end"}]:
            if message["role"] == "tool":
                yield from [f"unpaired {message['tool_call_id']}"] * (
                    message["tool_call_id"] not in waiting
                )
                waiting.discard(message["tool_call_id"])
            else:
                yield from (f"unpaired {call}" for call in waiting)
                waiting = {call["id"] for call in message.get("tool_calls") or []}

    def usage(self, request, now=0):
        details = {"cached_tokens": self.cache.read(request, now)}
        return {"prompt_tokens": tokens(request), "prompt_tokens_details": details}


class DeepSeekChat(Chat):
    def rules(self, request):
        yield from super().rules(request)
        # [api-docs.deepseek.com/guides/thinking_mode]
        if any(m.get("tool_calls") and "reasoning_content" not in m for m in request):
            yield "the reasoning_content in the thinking mode must be passed back"


class Template(Chat):
    """[llama.cpp, models/templates: Ministral 3 and Gemma 2, and Qwen 3.5 for the system role]"""

    def rules(self, request):
        yield from super().rules(request)
        if any(message["role"] == "system" for message in request[1:]):
            yield "a system message must be at the beginning"
        spoken = [
            m["role"]
            for m in request
            if m["role"] in ("user", "assistant") and not m.get("tool_calls")
        ]
        if any((role == "user") != (at % 2 == 0) for at, role in enumerate(spoken)):
            yield "roles must alternate"


class Responses(Referee):
    """[types/responses/response_input_item_param.py]"""

    def __init__(self):
        self.cache = PrefixCache()
        self.reasoning = {}  # by the id of a reply's item, the id of its reasoning

    def produced(self, items):
        thought = next((item["id"] for item in items if item.get("type") == "reasoning"), None)
        self.reasoning |= {item["id"]: thought for item in items if "id" in item and thought}

    def rules(self, request):
        seen, waiting = set(), set()
        for item, following in zip(request, [*request[1:], {}], strict=True):
            name = item.get("type", "message")
            seen |= {item.get("id"), item.get("call_id")}
            # ["provided without its required 'reasoning' item", "… required following item"]
            if self.reasoning.get(item.get("id")) not in seen | {None}:
                yield f"{item['id']} without its reasoning"
            if name == "reasoning" and "id" in item and not {"id", "call_id"} & following.keys():
                yield "reasoning without its following item"
            named = item.get("caller", {}).get("caller_id"), item.get("approval_request_id")
            yield from (f"{each} is gone" for each in named if each and each not in seen)
            # ["No tool output found for function call", "No tool call found for … output"]
            if name.endswith("_output"):
                yield from [f"unpaired {item['call_id']}"] * (item["call_id"] not in waiting)
                waiting.discard(item["call_id"])
            elif "call_id" in item:
                waiting.add(item["call_id"])
            yield from self.shape(name, item)
        running = {item["call_id"] for item in request if item.get("type") == "program"}
        yield from (f"unpaired {call}" for call in waiting - running)

    def shape(self, name, item):
        output = item.get("output")
        if name == "shell_call_output" and not isinstance(output, list):
            yield "a shell's output must be a list"
        if name == "computer_call_output" and output.get("type") != "computer_screenshot":
            yield "a computer's output must be a screenshot"
        content = item.get("content") if item.get("role") == "user" else output
        if isinstance(content, list) and any(block.get("type") == "text" for block in content):
            yield "text in the input must be input_text"

    def usage(self, request, now=0):
        details = {"cached_tokens": self.cache.read(request, now)}
        return {"input_tokens": tokens(request), "input_tokens_details": details}
