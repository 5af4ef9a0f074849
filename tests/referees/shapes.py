"""The steps that real histories have. Each is a list of (reply, what the harness then adds)."""

import base64
import itertools
import struct

from tests.dialects import ANTHROPIC, CHAT, RESPONSES
from tests.harness import OUTPUT

_serial = itertools.count(1)


def start_over():
    """So that a seed gives the same play, whatever ran before."""
    global _serial  # noqa: PLW0603
    _serial = itertools.count(1)


def new(stem):
    return f"{stem}_{next(_serial)}"


def png(width=300, height=200, size=0):
    head = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", width, height)
    return base64.b64encode(head + new("unlike").encode() + bytes(size)).decode()


def image(**options):
    source = {"type": "base64", "media_type": "image/png", "data": png(**options)}
    return {"type": "image", "source": source}


def plain(dialect):
    def step():
        results = {new("call"): new("out") + OUTPUT for _ in range(1 + next(_serial) % 2)}
        return [(dialect.calls(*results, path=new("file")), dialect.results(results))]

    return step


def _says(*content):
    return [{"role": "assistant", "content": list(content)}]


def _use(call, **more):
    return {"type": "tool_use", "id": call, "name": "read", "input": {"path": call}, **more}


def _returns(content):
    return lambda: [(ANTHROPIC.calls(call := new("call")), ANTHROPIC.results({call: content()}))]


def _reminded(text):
    def step():
        [(reply, results)] = plain(ANTHROPIC)()
        return [(reply, [*results, {"role": "system", "content": text()}])]

    return step


def _server_tool():
    search, first, second = new("srvtoolu"), new("call"), new("call")
    asked = {"type": "server_tool_use", "id": search, "name": "web_search", "input": {"query": "q"}}
    found = {"type": "web_search_tool_result", "tool_use_id": search, "content": [{"url": "u"}]}
    return [
        (_says(asked, _use(first)), ANTHROPIC.results({first: OUTPUT * 2})),
        (_says(found, _use(second)), ANTHROPIC.results({second: OUTPUT})),
    ]


def _program():
    run, calls = new("srvtoolu"), [new("call") for _ in range(3)]
    started = {"type": "server_tool_use", "id": run, "name": "code_execution", "input": {}}
    uses = [_use(call, caller={"type": "code_execution", "tool_id": run}) for call in calls[:2]]
    ended = {"type": "code_execution_tool_result", "tool_use_id": run, "content": {"stdout": "ok"}}
    replies = [_says(started, uses[0]), _says(uses[1]), _says(ended, _use(calls[2]))]
    return [(r, ANTHROPIC.results({c: OUTPUT})) for r, c in zip(replies, calls, strict=True)]


def _document():
    return [{"type": "document", "source": {"type": "text", "data": OUTPUT}}]


ANTHROPIC_STEPS = (
    *[plain(ANTHROPIC)] * 3,
    _returns(lambda: [image()]),
    _returns(_document),
    _returns(lambda: [{"type": "tool_reference", "tool_name": new("lasting")}]),
    _reminded(lambda: f"<total_tokens>{next(_serial)} tokens left</total_tokens>"),
    _reminded(lambda: f"Mind {new('lasting')}."),
    _server_tool,
    _program,
)


def _item(kind, **fields):
    return {"type": kind, "id": new("item"), **fields}


def _thought():
    return _item("reasoning", summary=[], encrypted_content="x" * 80)


def _function(**more):
    call = new("call")
    made = _item("function_call", call_id=call, name="read", arguments="{}", **more)
    return made, RESPONSES.results({call: new("out") + OUTPUT})


def _after(*earlier, then=list):
    """A reply in which these come before an ordinary call."""

    def step():
        call, results = _function()
        items = [item for make in earlier for item in make()]
        return [([_thought(), *items, call], [*results, *then()])]

    return step


def _hosted(kind, **output):
    def items():
        call = new("call")
        returned = kind.replace("search_call", "search") + "_output"
        return [_item(kind, call_id=call), _item(returned, call_id=call, **output)]

    return items


def _local(kind, output):
    def step():
        call = new("call")
        returned = {"type": f"{kind}_output", "call_id": call, "output": output}
        return [([_thought(), _item(kind, call_id=call, action={})], [returned])]

    return step


def _responses_program():
    run = new("call")
    (first, one), (second, two) = (_function(caller={"caller_id": run}) for _ in range(2))
    last, three = _function()
    ended = _item("program_output", call_id=run, result="ok")
    started = _item("program", call_id=run, code="await read()")
    return [([_thought(), started, first], one), ([second], two), ([ended, last], three)]


def _approval():
    asked, (call, results) = _item("mcp_approval_request", name="x", arguments="{}"), _function()
    given = {"type": "mcp_approval_response", "approval_request_id": asked["id"], "approve": True}
    made = _item("mcp_call", name="x", approval_request_id=asked["id"], output=OUTPUT)
    return [([asked], [given]), ([made, call], results)]


SHELL = [{"stdout": OUTPUT * 2, "stderr": "", "outcome": {"type": "exit", "exit_code": 0}}]
SCREEN = {"type": "computer_screenshot", "image_url": f"data:image/png;base64,{png()}"}
RESPONSES_STEPS = (
    *[_after()] * 3,
    _after(_hosted("shell_call", output=SHELL)),
    _after(_hosted("tool_search_call", execution="server", tools=[{"name": "found"}])),
    _after(lambda: [_item("web_search_call", action={"query": "q"})]),
    _after(lambda: [_item("code_interpreter_call", code="1", outputs=[{"logs": OUTPUT}])]),
    _after(lambda: [_item("file_search_call", queries=["q"], results=[{"text": OUTPUT}])]),
    _after(lambda: [_item("image_generation_call", result=png())]),
    _after(lambda: [_item("novelty", payload=OUTPUT)]),
    _after(
        then=lambda: [{"type": "additional_tools", "role": "developer", "tools": [new("lasting")]}]
    ),
    _after(then=lambda: [{"type": "configuration_update", "reasoning": new("lasting")}]),
    _local("shell_call", SHELL),
    _local("computer_call", SCREEN),
    _local("apply_patch_call", OUTPUT),
    _local("custom_tool_call", [{"type": "input_text", "text": OUTPUT}]),
    _responses_program,
    _approval,
)
STEPS = {
    "openai-chat": (plain(CHAT),),
    "anthropic": ANTHROPIC_STEPS,
    "openai-responses": RESPONSES_STEPS,
}
