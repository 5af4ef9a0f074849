"""OpenAI Responses input items. One reply is a run of reasoning, message and call items."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from sessions_app.engine.bundles import Manners
from sessions_app.engine.parts import Content, Kind, Part

from . import base, providers, voices
from .base import Format, Json, UnreadableError

# A harness writes these. Any other output with an id came from the provider, inside a reply.
PLAIN_OUTPUTS = ("function_call_output", "custom_tool_call_output")
OWN_OUTPUTS = (
    *PLAIN_OUTPUTS,
    *("computer_call_output", "local_shell_call_output", "apply_patch_call_output"),
    "mcp_approval_response",
)
SETTINGS = ("additional_tools", "configuration_update")
ARGUMENTS = ("arguments", "input", "action", "actions", "operation", "code", "queries")
BOOKKEEPING = ("type", "id", "call_id", "status", "name", "caller", "execution", "namespace")
HOSTED_OUTPUTS = ("output", "outputs", "results", "result", "error")
# The provider has its content, and we cannot know the size.
REFERENCE_TOKENS = 300


class OpenAIResponses(Format):
    text_type = "input_text"

    def read(self, message: Json) -> Content:
        name = base.block_type(message) or (
            "item_reference" if "id" in message and "role" not in message else "message"
        )
        if name == "message":
            return _message(message)
        if name in SETTINGS or message.get("role") in ("developer", "system"):
            return Content("developer", Kind.SYSTEM, (Part("other", base.as_text(message)),))
        if name.endswith(("_output", "_response")):
            return _output(name, message)
        if name == "agent_message":
            return _from_agent(message)
        if name.endswith("compaction"):
            part = base.reasoning_part("", sealed=message.get("encrypted_content"))
            return Content("user", Kind.CONTEXT, (part,), lasting=True, restarts=True)
        content = voices.content_of("assistant", _reply_parts(name, message), joins=True)
        content.lasting = name == "item_reference"
        return content

    def shorten(self, message: Json, texts: Mapping[str, str]) -> Json:
        text, name = next(iter(texts.values())), message.get("type")
        if name == "shell_call_output" and (outputs := base.objects(message, "output")):
            return message | {"output": [outputs[-1] | {"stdout": text, "stderr": ""}]}
        # Other kinds of output have a shape that plain text would break.
        is_text = name in PLAIN_OUTPUTS or isinstance(message.get("output"), str)
        return message | {"output": text} if is_text else message

    def without_media(self, message: Json, note: str) -> Json:
        needs_screenshot = message.get("type") == "computer_call_output"
        return message if needs_screenshot else super().without_media(message, note)

    def manners(self, model: str) -> Manners:
        return Manners(carries=True, alternates=bool(model) and not providers.is_lenient(model))

    def joined(self, first: Json, second: Json) -> Json | None:
        are_messages = all(base.block_type(item) in ("", "message") for item in (first, second))
        return super().joined(first, second) if are_messages else None

    def carrying(self, result: Json, text: str) -> Json | None:
        if result.get("type") not in PLAIN_OUTPUTS:
            return None
        return result | {"output": self._both(result.get("output") or "", text)}

    def tool(self, name: str, description: str, parameters: Json) -> Json:
        # Strict mode, the default here, would make every optional argument required.
        function = super().tool(name, description, parameters)["function"]
        return {"type": "function", **function, "strict": False}

    def without_reasoning(self, message: Json) -> Json | None:
        """The Agents SDK keeps Claude's thinking in a reasoning item, and sends no empty one."""
        model = base.field(message, "provider_data").get("model")
        if base.block_type(message) != "reasoning" or not providers.is_claude(model):
            return None
        empty: Json = {"type": "reasoning", "id": message.get("id"), "summary": []}
        return empty | {"provider_data": {"model": model}}


def _message(item: Json) -> Content:
    role = base.role_of(item)
    if role == "tool" or item.get("tool_calls"):
        raise UnreadableError('it has Chat Completions tool calls; use format "openai-chat"')
    return voices.content_of(role, base.plain_parts(item.get("content")), joins=True)


def _from_agent(item: Json) -> Content:
    """Codex names agents by path. What a parent tells its subagent is that one's request."""
    parts = [_told(block) for block in base.as_blocks(item.get("content"))]
    if base.as_text(item.get("recipient")).startswith(f"{item.get('author')}/"):
        # No summary can quote a task that is encrypted.
        sealed = "encrypted_content" in map(base.block_type, base.as_blocks(item.get("content")))
        return Content("user", Kind.PERSON, tuple(parts), lasting=sealed)
    return Content("user", Kind.CONTEXT, tuple(replace(part, type="context") for part in parts))


def _told(block: Any) -> Part:
    if base.block_type(block) != "encrypted_content":
        return base.plain_part(block)
    sealed = base.reasoning_part("", sealed=block.get("encrypted_content"))
    return Part("other", "(encrypted)", opaque_tokens=sealed.opaque_tokens)


def _output(name: str, item: Json) -> Content:
    call_id = item.get("call_id") or item.get("approval_request_id")
    output = item.get("output", item.get("tools")) or _rest(item)
    if name == "shell_call_output" and isinstance(output, list):
        output = "\n".join(map(_shell_text, base.objects(item, "output")))
    content = voices.content_of("tool", base.result_parts(output, call_id=call_id))
    is_hosted = item.get("execution", "server" if item.get("id") else "client") == "server"
    content.joins = is_hosted and name not in OWN_OUTPUTS
    content.lasting = name == "tool_search_output"
    return content


def _shell_text(output: Json) -> str:
    code = base.field(output, "outcome").get("exit_code")
    lines = [f"Exit code {code}" if code else "", output.get("stdout"), output.get("stderr")]
    return "\n".join(map(base.as_text, filter(None, lines)))


def _rest(item: Json) -> Json | None:
    return {key: value for key, value in item.items() if key not in BOOKKEEPING} or None


def _reply_parts(name: str, item: Json) -> Iterator[Part]:
    if name == "reasoning":
        parts = base.plain_parts(item.get("content") or item.get("summary"))
        text = "\n".join(part.text for part in parts)
        yield base.reasoning_part(text, sealed=item.get("encrypted_content"))
    elif name == "item_reference":
        yield Part("other", base.as_text(item), opaque_tokens=REFERENCE_TOKENS)
    elif name.endswith(("_call", "_request")) or item.get("call_id"):
        yield from _call(name, item)
    else:
        yield from base.unknown_parts(item)


def _call(name: str, item: Json) -> Iterator[Part]:
    """A tool that the provider runs may have its output in the same item."""
    call_id = item.get("call_id") or item.get("id")
    output = next(filter(None, map(item.get, HOSTED_OUTPUTS)), None)
    asked = {key: value for key, value in item.items() if key not in HOSTED_OUTPUTS}
    arguments = next(filter(None, map(item.get, ARGUMENTS)), None) or _rest(asked)
    tool = item.get("name") or name.removesuffix("_call")
    call = base.call_part(call_id=call_id, name=tool, arguments=arguments)
    yield replace(call, needs=base.referred_to(item | {"call_id": None}))
    if name == "image_generation_call" and output:
        yield from base.result_parts({"type": "image", "data": output}, call_id=call_id)
    elif output:
        text, attached = base.with_media_apart(output)
        yield from base.result_of([Part("text", text), *attached], call_id=call_id)
