"""Small transcripts of our own, in every format that can be imported."""

import json
import sqlite3
from contextlib import closing

from tests.dialects import ANTHROPIC, CHAT, RESPONSES
from tests.harness import OUTPUT


def saved(content):
    if isinstance(content, bytes):
        return content
    lines = content if isinstance(content, list) else [content]
    return "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines).encode()


def text(words):
    return {"type": "text", "text": words}


class Claude(list):
    """Each line hangs on the one before, unless `under` names another."""

    def __init__(self, session="c1", **shared):
        self.shared = {"sessionId": session, "cwd": "/shop", **shared}

    def line(self, kind, *, under=..., **fields):
        uuid, at = f"u{len(self) + 1}", f"2026-03-01T10:{len(self) % 60:02}:00Z"
        parent = (self[-1].get("uuid") if self else None) if under is ... else under
        links = {"uuid": uuid, "parentUuid": parent, "timestamp": at}
        self.append({"type": kind, **links, **self.shared, **fields})
        return uuid

    def user(self, content, **fields):
        return self.line("user", message={"role": "user", "content": content}, **fields)

    def reply(self, block, reply=None, prompt=1000, **fields):
        usage = {"input_tokens": 10, "cache_read_input_tokens": prompt - 10, "output_tokens": 20}
        message = {"id": reply or f"m{len(self)}", "model": "claude-fable-5", "usage": usage}
        content = {"role": "assistant", "content": [block]}
        return self.line("assistant", message=message | content, **fields)

    def call(self, name, reply=None, **fields):
        block = {"type": "tool_use", "id": name, "name": "Read", "input": {"path": name}}
        return self.reply(block, reply, **fields)

    def result(self, name, output=OUTPUT, **fields):
        return self.user(
            [{"type": "tool_result", "tool_use_id": name, "content": output}], **fields
        )

    def turn(self, request, answer="Done."):
        self.user(request)
        self.call(name := f"t{len(self)}")
        self.result(name)
        self.reply(text(answer), prompt=2000)
        return self

    def compact(self, summary, **metadata):
        boundary = {"subtype": "compact_boundary", "compactMetadata": metadata}
        self.line("system", under=None, logicalParentUuid="not in the file", **boundary)
        self.user(summary, isCompactSummary=True)
        return self


def codex(kind, **payload):
    """`kind` is the line's type, then after a slash the payload's."""
    outer, _, inner = kind.partition("/")
    typed = {"type": inner} if inner else {}
    return {"timestamp": "2026-03-01T10:00:00Z", "type": outer, "payload": typed | payload}


def codex_says(role, words):
    block = {"type": "output_text" if role == "assistant" else "input_text", "text": words}
    return codex("response_item/message", role=role, content=[block])


def codex_usage(prompt, total):
    last = {"input_tokens": prompt, "cached_input_tokens": 100, "output_tokens": 20}
    info = {"last_token_usage": last, "total_token_usage": {"input_tokens": total}}
    return codex("event_msg/token_count", info=info)


def dsh(kind, data, op="append"):
    return {"type": kind, "time": 1772359200000, "data": data, "surfaceOp": op}


def dsh_user(words, source=None, op="append"):
    content = [text(words)] if words else []
    return dsh("user/message", {"content": content, "source": source or {"kind": "user"}}, op)


def dsh_log(version):
    """Its events have the numbers 0 to 4."""
    call = {"type": "tool-call", "id": "c1", "name": "read", "arguments": '{"path": "a"}'}
    result = {"toolCallId": "c1", "content": [text(OUTPUT)], "isError": False}
    wrapped = {"role": "user", "content": [{"type": "tool-result", **result}]}
    usage = {"inputTokens": 900, "cacheReadTokens": 100, "outputTokens": 20}
    return [
        {"type": "session", "version": version, "id": "d1", "createdAt": 1772359200000},
        {"type": "request/header", "data": {"header": {"config": {"model": "deepseek-flash"}}}},
        dsh_user("修复购物车"),
        dsh("assistant/message", {"message": {"content": [call]}, "usage": usage}),
        dsh("tool/result", {"message": {"role": "tool", **result} if version == 4 else wrapped}),
        dsh("assistant/message", {"message": {"content": [text("Done.")]}}),
    ]


def _listed(dialect):
    calls = dialect.calls("c1") + dialect.results({"c1": OUTPUT})
    return dialect.user("修复购物车") + calls + dialect.answer("Done.")


CODEX = [
    codex("session_meta", id="x1", cwd="/shop", base_instructions={"text": "You are Codex."}),
    codex("turn_context", model="gpt-5.5"),
    codex("event_msg/task_started", model_context_window=200_000),
    codex_says("user", "修复购物车"),
    codex("event_msg/user_message", message="修复购物车"),
    codex("response_item/function_call", name="read", arguments="{}", call_id="c1"),
    codex("response_item/function_call_output", call_id="c1", output=OUTPUT),
    codex_usage(1000, total=1000),
    codex_says("assistant", "Done."),
    codex_usage(1000, total=1000),
    codex_usage(2000, total=3000),
]
# One conversation: a request, a call, its result and an answer.
SAMPLES = {
    "claude-code": Claude().turn("修复购物车"),
    "codex": CODEX,
    "dsh": dsh_log(4),
    "replay": [
        {"type": "user/message", "text": "修复购物车"},
        {"type": "assistant/message", "calls": [{"id": "c1", "name": "read", "arguments": "{}"}]},
        {"type": "tool/result", "callId": "c1", "text": OUTPUT, "isError": False},
        {"type": "assistant/message", "reasoning": "That is all.", "text": "Done."},
    ],
    "openai-chat": {"model": "m", "messages": _listed(CHAT)},
    "anthropic": {"system": "Be brief.", "messages": _listed(ANTHROPIC)},
    "openai-responses": {"instructions": "Be brief.", "input": _listed(RESPONSES)},
}


def usual_home(root):
    """Fills the folders of three harnesses, and returns the variables that point at them."""
    files = {
        "claude/projects/-shop/c1.jsonl": SAMPLES["claude-code"],
        "claude/projects/-shop/c1/subagents/agent-a1.jsonl": Claude(
            isSidechain=True, agentId="a1"
        ).turn("Look"),
        "codex/sessions/2026/03/01/rollout-x1.jsonl": CODEX,
        "dsh/sessions/--shop--/d1/session.jsonl": dsh_log(0)[:3],
        "dsh/sessions/--shop--/d1/session.v4.jsonl": dsh_log(4),
    }
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(saved(content))
    homes = {"CLAUDE_CONFIG_DIR": "claude", "CODEX_HOME": "codex", "DSH_HOME": "dsh"}
    return {variable: str(root / name) for variable, name in homes.items()}


class Pi(list):
    """Each entry hangs on the one before, unless `under` names another."""

    def __init__(self):
        header = {"type": "session", "version": 3, "id": "p1", "cwd": "/shop"}
        self.append(header | {"timestamp": "2026-03-01T10:00:00Z"})

    def entry(self, kind, /, *, under=None, **fields):
        before = self[-1]["id"] if len(self) > 1 else None
        links = {"id": f"e{len(self)}", "parentId": under or before}
        self.append({"type": kind, **links, "timestamp": "2026-03-01T10:01:00Z", **fields})
        return self

    def says(self, role, *content, under=None, **fields):
        return self.entry(
            "message", under=under, message={"role": role, "content": content} | fields
        )

    def reply(self, block, stop="stop"):
        usage = {"input": 10, "output": 20, "cacheRead": 900 + len(self), "cacheWrite": 90}
        return self.says("assistant", block, model="claude-fable-5", usage=usage, stopReason=stop)

    def turn(self, request, *, under=None):
        call = {"type": "toolCall", "id": f"c{len(self)}", "name": "read", "arguments": {}}
        self.says("user", text(request), under=under).reply(call, "toolUse")
        return self.says("toolResult", text(OUTPUT), toolCallId=call["id"]).reply(text("Done."))


class OpenCode(list):
    """The messages of an export."""

    def says(self, role, *parts, **info):
        at = {"created": 1772359200000 + len(self) * 1000}
        self.append(
            {"info": {"id": f"m{len(self)}", "role": role, "time": at} | info, "parts": parts}
        )
        return self

    def reply(self, *parts, **info):
        tokens = {
            "input": 10,
            "output": 15,
            "reasoning": 5,
            "cache": {"read": 900 + len(self), "write": 90},
        }
        return self.says(
            "assistant", *parts, modelID="gpt-5.5", tokens=tokens, finish="stop", **info
        )

    def turn(self, request, **time):
        state = {"status": "completed", "input": {}, "output": OUTPUT, "time": time}
        call = {"type": "tool", "callID": f"c{len(self)}", "tool": "read", "state": state}
        return self.says("user", text(request)).reply(call).reply(text("Done."))

    def exported(self, **info):
        about = {"id": "o1", "directory": "/shop", "time": {"created": 1772359200000}}
        return {"info": about | info, "messages": self}

    def store(self, file, session="o1"):
        """In OpenCode's own tables."""
        file.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(file)) as database, database:
            database.executescript(OPENCODE_TABLES)
            row = [session, None, "New session - 2026", "/shop", 1772359200000, 0, None]
            database.execute("REPLACE INTO session VALUES (?, ?, ?, ?, ?, ?, ?)", row)
            for message in self:
                name, at = session + message["info"]["id"], message["info"]["time"]["created"]
                row = [name, session, at, at, json.dumps(message["info"])]
                database.execute("REPLACE INTO message VALUES (?, ?, ?, ?, ?)", row)
                for number, part in enumerate(message["parts"]):
                    row = [f"{name}-{number}", name, session, json.dumps(part)]
                    database.execute("REPLACE INTO part VALUES (?, ?, ?, ?)", row)


OPENCODE_TABLES = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS session
    (id PRIMARY KEY, parent_id, title, directory, time_created, time_updated, revert);
CREATE TABLE IF NOT EXISTS message (id PRIMARY KEY, session_id, time_created, time_updated, data);
CREATE TABLE IF NOT EXISTS part (id PRIMARY KEY, message_id, session_id, data);
"""


class Gemini(list):
    def __init__(self):
        self.append({"sessionId": "g1", "projectHash": "0", "startTime": "2026-03-01T10:00:00Z"})

    def says(self, kind, content, **fields):
        at = "2026-03-01T10:01:00Z"
        self.append(
            {"id": f"g{len(self)}", "timestamp": at, "type": kind, "content": content} | fields
        )
        return self

    def reply(self, content):
        tokens = {"input": 1000 + len(self), "cached": 900, "output": 15, "thoughts": 5}
        return self.says("gemini", content, model="gemini-2.5-flash", tokens=tokens)

    def turn(self, request):
        call = {"id": f"c{len(self)}", "name": "read", "args": {}}
        answer = [{"functionResponse": call | {"response": {"output": OUTPUT}}}]
        self.says("user", [{"text": request}]).reply("")
        self.append(self[-1] | {"toolCalls": [call | {"result": answer}]})
        return self.says("user", answer).reply("Done.")


SAMPLES |= {
    "pi": Pi().turn("修复购物车"),
    "opencode": OpenCode().turn("修复购物车").exported(),
    "gemini-cli": Gemini().turn("修复购物车"),
}
