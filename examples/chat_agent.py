"""A small chat agent that can look at the files in its working directory, under contextui.

    python examples/chat_agent.py MODEL

The openai SDK reads OPENAI_API_KEY, and OPENAI_BASE_URL for any other compatible provider.
"""

import argparse
import json
import uuid
from pathlib import Path
from typing import Any

from openai import APIStatusError, OpenAI
from openai.types.chat import ChatCompletion

from contextui_client import Context, is_overflow

READ: Any = {
    "type": "function",
    "function": {
        "name": "read",
        "description": "Read a file, or list a folder, inside the working directory.",
        "parameters": {
            "type": "object",
            "properties": {"path": {"type": "string"}},
            "required": ["path"],
        },
    },
}


def read(arguments: str) -> str:
    try:
        path = Path(json.loads(arguments)["path"]).resolve()
        inside = path.relative_to(Path.cwd().resolve())
        if any(part.startswith(".") for part in inside.parts):
            return "Error: hidden files are private."
        if path.is_dir():
            return "\n".join(sorted(entry.name for entry in path.iterdir()))
        return path.read_text("utf-8")[:50_000]
    except (KeyError, OSError, TypeError, ValueError) as error:
        return f"Error: {error}"


def ask(llm: OpenAI, ctx: Context, history: list[Any], *, usage: Any, tools: Any) -> ChatCompletion:
    """One step. If the request is too long, try once more with a shorter one."""
    messages = ctx.before_step(history, usage=usage, tools=tools)
    try:
        return llm.chat.completions.create(model=ctx.model, messages=messages, tools=tools)
    except APIStatusError as error:
        if not is_overflow(error):
            raise
    messages = ctx.on_overflow(history)
    return llm.chat.completions.create(model=ctx.model, messages=messages, tools=tools)


def run_turn(llm: OpenAI, ctx: Context, history: list[Any]) -> str:
    """Call the model until it answers without calling a tool."""
    tools, usage = [READ, *ctx.tools], None
    while True:
        reply = ask(llm, ctx, history, usage=usage, tools=tools)
        message, usage = reply.choices[0].message, reply.usage
        history.append(message)
        if not message.tool_calls:
            ctx.after_turn(history, usage=usage)
            return message.content or ""
        for call in message.tool_calls:
            if call.type == "function":
                name, arguments = call.function.name, call.function.arguments
                result = read(arguments) if name == "read" else ctx.call_tool(name, arguments)
                history.append({"role": "tool", "tool_call_id": call.id, "content": result})


def main() -> None:
    parser = argparse.ArgumentParser(description="Chat about the files in this folder.")
    parser.add_argument("model")
    parser.add_argument("--window", type=int, default=128_000, help="the model's context size")
    options = parser.parse_args()

    llm, session_id = OpenAI(), f"chat-{uuid.uuid4().hex[:8]}"
    ctx = Context(session_id, format="openai-chat", model=options.model, window=options.window)
    history: list[Any] = [{"role": "system", "content": "You help with the files in a folder."}]
    print(f"Session {session_id}. An empty line ends it.")
    while request := input("> ").strip():
        history.append({"role": "user", "content": request})
        print(run_turn(llm, ctx, history))


if __name__ == "__main__":
    main()
