"""Reading a tool call: its arguments, what it acts on, and what came of it."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import PureWindowsPath
from typing import Any

from .parts import Part
from .secrets import redact
from .text import clip, gist, gist_of_ends, plain, storable

FILE = re.compile(r"(?<![\w.-])[\w-][\w.-]{0,80}\.[A-Za-z]\w{0,4}\b(?![(.]\w*)")
PATCHED = re.compile(r"^((?:\*\*\* (?:Add|Update) File: |\+\+\+ ).+)", re.MULTILINE)
PRINTS_FILE = re.compile(r"(?:^|[;&] *|-lc ['\"]?)(?:cat|head|tail|nl|sed -n|type|Get-Content) ")
READERS = ("read", "view", "open")
PATH_KEYS = ("file_path", "filePath", "path")
PROSE = (".md", ".txt", ".rst", ".log")
# These go by `tool_key`.
QUESTION = re.compile(
    r"ask(?:the)?(?:user|human|followup|clarif)\w*|(?:request|get)(?:user|human)input"
    r"|^(?:ask|askquestions?|questions?|human|clarify|exitplanmode)"
)
DELEGATES = frozenset({"agent", "task", "subagent", "waitagent"})
SKILL_TOOL = re.compile(r"(?:^|load|use|activate|invoke|read|get)skill")
WRITER = re.compile(
    r"(?:multi|notebook)?edit(?:file)?|(?:write|create)(?:to)?(?:file)?|applypatch|replace\w*|strreplace\w*"
)
SHELL_WRITE = re.compile(
    r"(?:\bcat\b[^\n>|]*>>? *|\btee +(?:-a +)?|\bsed -i\b.* )([\w./-]+\.\w+)", re.MULTILINE
)
SEARCHES = re.compile(r"(?:^|[;&] *)(?:rg|grep|find|ls|git (?:diff|show|log|grep|blame)) ")
LONGEST_SUBJECT, LONGEST_PATH, REPORT_CHARS = 300, 24, 600
TARGET_KEYS = ("command", "cmd", "file_path", "filePath", "path", "url", "query", "pattern")
ERROR_LINE = re.compile(
    r"^(?:[\w.]*(?:Error|Exception)\b.*:|(?:--- )?FAIL(?:ED)?\b|(?:error|fatal|panic)(?:\[\w+\])?:"
    r"|ERROR\b|E {2,}\S|npm ERR!|\S+:\d+(?::\d+)?: error\b|.{0,80}: (?:command not found"
    r"|No such file or directory|Permission denied)$).*",
    re.MULTILINE,
)
EXIT_CODE = re.compile(r"(?:[Ee]xit(?:ed with)? (?:code|status):? ?|<returncode>)(-?\d{1,9})")
WRAPPER = re.compile(
    r"^(?:(?:Command|Chunk ID|Wall time|Original token count|Exit code): .*|Output:|<output>"
    r"|Process exited with code -?\d+|<returncode>-?\d+</returncode>|Exit code \d+)$\n?",
    re.MULTILINE,
)
WRAPPER_CHARS = 600
# Errors show at either end of an output; the middle of a long one is listings.
SCANNED = 4000
# Some formats have no error flag, so the start of the output must tell.
FAILURE = re.compile(r"\s*(?:<tool_use_error>|(?:\w*Error|error|fatal):|Traceback \(most recent)")
BAD_EXIT = re.compile(r"(?:xit code:? |xited with code |<returncode>)-?[1-9]")
VOLATILE = re.compile(r"^(?:Chunk ID|Wall time): .*\n", re.MULTILINE)
HEADER_CHARS = 400


@lru_cache(maxsize=1024)
def tool_key(name: str) -> str:
    """`TodoWrite`, `todo_write` and `todo-write` are one tool."""
    return re.sub(r"[_\-\s]", "", name).lower()


@lru_cache(maxsize=1024)
def asks(tool: str) -> bool:
    """Whether its result is the person's answer."""
    key = tool_key(tool)
    return any(found.end() == len(key) for found in QUESTION.finditer(key))


@lru_cache(maxsize=1024)
def loads_skill(tool: str) -> bool:
    return tool_key(tool).endswith("skill") and bool(SKILL_TOOL.search(tool_key(tool)))


def instructs(tool: str) -> bool:
    """Whether its result must outlast every automatic edit."""
    return asks(tool) or loads_skill(tool)


@lru_cache(maxsize=1024)
def writes(tool: str) -> bool:
    return bool(WRITER.fullmatch(tool_key(tool)))


def parsed(call: Part) -> dict[str, Any] | None:
    """Its arguments, unless they are free text, as a patch is."""
    try:
        given = json.loads(call.text or "{}")
    except ValueError, RecursionError:
        return None
    return given if isinstance(given, dict) else None


def arguments(call: Part) -> dict[str, Any]:
    return parsed(call) or {}


def _targets(call: Part) -> dict[str, str]:
    """By key, those of its arguments that say what it acts on."""
    given = arguments(call)
    named = {key: given[key] for key in TARGET_KEYS if given.get(key)}
    return {k: " ".join(map(str, v)) if isinstance(v, list) else str(v) for k, v in named.items()}


def target(call: Part) -> str:
    """Its command, path or query, in one line for a summary."""
    if named := _targets(call):
        return gist(" ".join(named.values()), 140)
    described = arguments(call).get("description")
    return "" if parsed(call) == {} else gist(str(described or call.text), 100)


def short_target(call: Part) -> str:
    """The same for a row of the dashboard. It is a path's end that tells files apart."""
    key, text = next(iter(_targets(call).items()), ("", ""))
    is_long_path = key in PATH_KEYS and len(text) > LONGEST_PATH
    return (is_long_path and PureWindowsPath(text).name) or text


def _strings(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, list):
        for inner in value:
            yield from _strings(inner, key)
    elif isinstance(value, dict):
        for name, inner in value.items():
            yield from _strings(inner, name)


def fields(call: Part) -> list[tuple[str, str]]:
    """Each string in the arguments, with the name of its field."""
    return [(key, storable(text)) for key, text in _strings(arguments(call) or call.text)]


def subject(call: Part) -> str:
    """The paths or the command, exactly, so that the model can use them again."""
    given = fields(call)
    patched = [header for _, text in given for header in PATCHED.findall(text)]
    named = [text for wanted in TARGET_KEYS for key, text in given if key == wanted]
    lines = [clip(redact(text.partition("\n")[0]), LONGEST_SUBJECT) for text in patched or named]
    return "\n".join(lines) or gist(" ".join(text for _, text in given), 80)


def files(call: Part) -> list[str]:
    """Their names, without folders."""
    return FILE.findall(subject(call))


def source_read(call: Part) -> str | None:
    """The source file that this call prints, if it does."""
    named = files(call)
    prints = any(word in call.name.lower() for word in READERS) or PRINTS_FILE.search(subject(call))
    return named[0] if named and prints and not named[0].lower().endswith(PROSE) else None


def written(call: Part, *, context: bool = True) -> Iterator[str]:
    """Scripts, and an edit's new text. Without `context`, only the lines that a patch adds."""
    dropped = ("-", "***") if context else ("-", "***", " ")
    for key, text in fields(call):
        if key.lower().startswith("old") or not ("\n" in text or key.lower().startswith("new")):
            continue
        _, *patches = PATCHED.split(text)
        for patch in patches[1::2]:
            lines = (line for line in patch.split("\n") if not line.startswith(dropped))
            yield "\n".join("" if line.startswith("@@") else line[1:] for line in lines)
        if not patches:
            yield text


def failure(result: Part) -> str:
    """The lines that say what went wrong; empty if nothing did."""
    text = result.text
    if len(text) > 2 * SCANNED:
        text = text[:SCANNED].rpartition("\n")[0] + "\n" + text[-SCANNED:].partition("\n")[2]
    errors = list(dict.fromkeys(ERROR_LINE.findall(plain(text))))
    code = EXIT_CODE.search(text)
    exited = f"exit {code[1]}" if code and int(code[1]) else ""
    if not errors and (result.failed or exited):
        said = output(result)
        errors = [_last_line(said) if exited else said or "error"]
    return "; ".join(filter(None, [exited, *(gist(line, 160) for line in errors[-2:])]))


def output(result: Part) -> str:
    """Without the lines that some harnesses wrap around every output."""
    head, rest = result.text[:WRAPPER_CHARS], result.text[WRAPPER_CHARS:]
    return (WRAPPER.sub("", head) + rest).strip().removesuffix("</output>").strip()


def command(call: Part) -> str:
    """The shell command that it runs, if any."""
    named = {} if writes(call.name) else _targets(call)
    return named.get("command") or named.get("cmd", "")


def changed_files(call: Part) -> list[str]:
    """The paths that it writes to, as far as its arguments tell."""
    if not writes(call.name):
        return SHELL_WRITE.findall(command(call)[:SCANNED])
    given = fields(call)
    patched = [line.split(" ", 3)[-1] for _, text in given for line in PATCHED.findall(text)]
    named = [text for key, text in given if key in PATH_KEYS]
    return [] if ("command", "view") in given else list(dict.fromkeys(patched or named))


def only_looks(call: Part) -> bool:
    """Whether it prints files or searches them, so that an error in its output is not its own."""
    if run := command(call):
        return bool(PRINTS_FILE.search(run) or SEARCHES.search(run)) and "<<" not in run
    return any(word in call.name.lower() for word in (*READERS, "grep", "glob", "search", "fetch"))


def problem(call: Part, result: Part) -> str:
    """What went wrong with this call; empty if nothing did."""
    quotes_files = writes(call.name) or only_looks(call)
    return "" if quotes_files and not has_failed(result) else failure(result)


def outcome(call: Part, result: Part) -> str:
    """What came of it, in a few words. An edit that worked has nothing to add."""
    if (wrong := problem(call, result)) or writes(call.name):
        return wrong
    if loads_skill(call.name):
        return "loaded"
    text = output(result)
    if len(text) <= 80:
        return gist(text, 80) or "no output"
    if tool_key(call.name) in DELEGATES:
        return "started" if text.startswith("Async agent") else gist_of_ends(text, REPORT_CHARS)
    lines = text.count("\n") + 1
    if lines > 1 and only_looks(call):
        return f"{lines} lines"
    # A command ends with its verdict; any other tool begins with it.
    return f"… {gist(_last_line(text), 120)}" if lines > 1 and command(call) else gist(text, 120)


def _last_line(text: str) -> str:
    """The last that has a word in it."""
    lines = reversed(plain(text[-2000:]).split("\n"))
    return next((line for line in lines if re.search(r"[^\W\d]{2}", line)), "")


def has_failed(result: Part) -> bool:
    """Stricter than `failure`, since triage acts on it: a good output may well quote an error."""
    if result.failed:
        return True
    start = result.text[:HEADER_CHARS]
    return bool(FAILURE.match(start) or ("code" in start and BAD_EXIT.search(start)))


def lasting_output(result: Part) -> str:
    """Its text, without the lines that differ between two equal runs."""
    is_timed = "Wall time: " in result.text[:HEADER_CHARS]
    return VOLATILE.sub("", result.text, count=2) if is_timed else result.text
