"""The scripted model behind the three APIs that the frameworks speak.

Asked to "Read …", it calls `read`; to "Call NAME ARGUMENTS", that tool. Then it answers "Done.".
"""

import itertools
import json

from tests import referees
from tests.dialects import blocks
from tests.model import Handler, Model, completion

USAGE = {"prompt": 1000, "cached": 600, "output": 10}


class Provider(Model):
    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = Apis
        self.numbers = itertools.count(1)
        self.refusals = []  # the errors that the next requests get, with status 400

    @property
    def messages(self):
        return self.requests[-1]["messages"]

    @property
    def text(self):
        return json.dumps(self.requests[-1], ensure_ascii=False)

    @property
    def tools(self):
        return [tool["function"]["name"] for tool in self.requests[-1].get("tools", [])]


def each_extends_the_last(requests):
    lists = [request["messages"] for request in requests]
    return all(new[: len(old)] == old for old, new in itertools.pairwise(lists))


class Apis(Handler):
    def do_POST(self):  # noqa: N802
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(body)
        if self.server.refusals:
            return self.refuse(self.server.refusals.pop(0))
        api, referee = APIS[self.path.partition("?")[0]]
        if faults := referee().faults(body.get("messages") or body["input"]):
            return self.refuse({"message": str(faults)})
        answer = api(body, next(self.server.numbers), wanted(body.get("messages") or body["input"]))
        self.send_response(200)
        streamed = body.get("stream")
        self.send_header("Content-Type", "text/event-stream" if streamed else "application/json")
        self.end_headers()
        self.wfile.write((chunks(answer) if streamed else json.dumps(answer)).encode())
        return None

    def refuse(self, error):
        self.send_response(400)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"error": {"type": "invalid_request_error"} | error}).encode())


def wanted(messages):
    """The name and arguments of the call that the last message asks for, if it does."""
    last = messages[-1]
    text = blocks(last, "text")[-1]["text"] if blocks(last, "text") else last.get("content")
    match (
        text.rpartition("\n\n")[2].split(" ", 2)
        if last.get("role") == "user" and isinstance(text, str)
        else None
    ):
        case ["Read", path, *_]:
            return "read", json.dumps({"path": path})
        case ["Call", name, arguments]:
            return name, arguments
    return None


def chat(body, number, call):
    message = {"role": "assistant", "content": None if call else "Done."}
    if call:
        function = {"name": call[0], "arguments": call[1]}
        message["tool_calls"] = [
            {"index": 0, "id": f"call{number}", "type": "function", "function": function}
        ]
    usage = {"prompt_tokens": 1000, "completion_tokens": 10, "total_tokens": 1010}
    usage["prompt_tokens_details"] = {"cached_tokens": 600}
    return completion(message) | {"id": f"reply{number}", "usage": usage}


def chunks(answer):
    [choice] = answer["choices"]
    chunk = answer | {"object": "chat.completion.chunk", "usage": None}
    events = [
        chunk | {"choices": [{"index": 0, "delta": choice["message"]}]},
        chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]},
        chunk | {"choices": [], "usage": answer["usage"]},
    ]
    return "".join(f"data: {data}\n\n" for data in [*map(json.dumps, events), "[DONE]"])


def responses(body, number, call):
    text = {"type": "output_text", "text": "Done.", "annotations": []}
    item = {"type": "message", "role": "assistant", "status": "completed", "content": [text]}
    if call:
        item = {"type": "function_call", "call_id": f"call{number}"}
        item |= {"name": call[0], "arguments": call[1]}
    output = [item | {"id": f"item{number}"}]
    about = {"id": f"reply{number}", "object": "response", "created_at": 1, "model": body["model"]}
    return about | {"status": "completed", "output": output}


def anthropic(body, number, call):
    thinking = {"type": "thinking", "thinking": "Let me see.", "signature": f"signed{number}"}
    block = {"type": "text", "text": "Done."}
    if call:
        block = {"type": "tool_use", "id": f"call{number}"}
        block |= {"name": call[0], "input": json.loads(call[1])}
    return {
        "id": f"reply{number}",
        "type": "message",
        "role": "assistant",
        "model": body["model"],
        "content": [thinking, block],
        "stop_reason": "tool_use" if call else "end_turn",
        "usage": {"input_tokens": 400, "cache_read_input_tokens": 600, "output_tokens": 10},
    }


APIS = {
    "/v1/chat/completions": (chat, referees.Chat),
    "/v1/responses": (responses, referees.Responses),
    "/v1/messages": (anthropic, referees.Anthropic),
}
