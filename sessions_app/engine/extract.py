"""Summaries that need no model: of a range for a fold, and of a turn for its record."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from . import tokens
from .nodes import Entry
from .parts import Kind, Part
from .text import clip, gist, redact

TARGET_KEYS = ("command", "cmd", "file_path", "filePath", "path", "url", "query", "pattern")
ERROR_LINE = re.compile(
    r"^(?:[\w.]*(?:Error|Exception)\b.*:|(?:--- )?FAIL(?:ED)?\b|(?:error|fatal|panic)(?:\[\w+\])?:"
    r"|ERROR\b|E {2,}\S|npm ERR!|\S+:\d+(?::\d+)?: error\b|.{0,80}: (?:command not found"
    r"|No such file or directory|Permission denied)$).*",
    re.MULTILINE,
)
EXIT_CODE = re.compile(r"(?:[Ee]xit(?:ed with)? (?:code|status):? ?|<returncode>)(-?\d{1,9})")
HEADER = re.compile(r"\A\[Summary of earlier messages #\d+-#\d+, not a new request\]\n")
WRAPPER = re.compile(
    r"^(?:(?:Command|Chunk ID|Wall time|Original token count|Exit code): .*|Output:|<output>"
    r"|Process exited with code 0|<returncode>0</returncode>)$\n?",
    re.MULTILINE,
)
WRAPPER_CHARS = 600
# Errors show at either end of an output; the middle of a long one is listings.
SCANNED = 4000


class Detail(NamedTuple):
    """How much of each thing an extract keeps, in characters or lines."""

    conclusion: int
    remark: int
    calls: int  # per turn; older calls are only counted
    quoted: int | None = None  # the person's words and earlier summaries; None keeps them whole


DETAILS = (
    Detail(conclusion=2000, remark=200, calls=200),
    Detail(conclusion=800, remark=0, calls=60),
    Detail(conclusion=400, remark=0, calls=15),
    Detail(conclusion=200, remark=0, calls=3),
    Detail(conclusion=120, remark=0, calls=0),
)
LAST_RESORT = Detail(conclusion=120, remark=0, calls=0, quoted=1000)


# These two cache their lines, since each level of detail that is tried asks for them again.
@dataclass
class Speech:
    entry: Entry

    @cached_property
    def masked(self) -> str:
        return redact(self.entry.content.words)

    @cached_property
    def line(self) -> str:
        content = self.entry.content
        text = content.text if self.entry.node.kind is Kind.CONTEXT else content.words
        return gist(text, DETAILS[0].conclusion)


@dataclass
class Call:
    item: int
    part: Part
    result: Part | None = None
    result_item: int = 0

    @cached_property
    def line(self) -> str:
        return _call_line(self)

    @cached_property
    def failed(self) -> bool:
        return bool(self.result and failure(self.result))


@dataclass(slots=True)
class Turn:
    events: list[Speech | Call] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    conclusion: Entry | None = None


def heading(items: Sequence[int]) -> str:
    """Opens every summary. The ids also make it unique, and we recognise it by its hash."""
    return f"[Summary of earlier messages #{items[0]}-#{items[-1]}, not a new request]\n"


def without_heading(text: str) -> str:
    return HEADER.sub("", text)


def of_range(entries: Sequence[Entry], *, most_tokens: int | None = None) -> str:
    """The fullest extract that stays well below the size of what it replaces."""
    size = sum(entry.node.tokens for entry in entries)
    budget = min(size // 4, most_tokens or 2000 + size // 20)
    turns = _turns(entries)
    quoted = sum(e.node.tokens for e in entries if e.node.kind in (Kind.PERSON, Kind.SUMMARY))
    for detail in DETAILS:
        text = _write(turns, detail)
        if tokens.of_text(text) <= budget + quoted // 2:
            return text
    return text if tokens.of_text(text) < size * 0.9 else _write(turns, LAST_RESORT)


def of_turn(entries: Sequence[Entry], *, summary: int, description: int) -> tuple[str, str]:
    """What was asked, and what came of it, within these lengths."""
    turn = _turns(entries)[-1]
    asked = gist(entries[0].content.words, summary) or "(a request without text)"
    last = next(e for e in reversed(entries) if e.node.kind not in (Kind.CONTEXT, Kind.SYSTEM))
    if turn.conclusion is last and not last.node.calls:
        return asked, gist(last.content.words, description)
    stopped = f"after {_tally(turn.calls)}" if turn.calls else "before a reply"
    return asked, clip(f"Interrupted {stopped}.", description)


def _turns(entries: Sequence[Entry]) -> list[Turn]:
    turns = [Turn()]
    waiting: defaultdict[str, list[Call]] = defaultdict(list)
    for entry in entries:
        for part in entry.content.of("result"):
            if waiting[part.call_id]:
                call = waiting[part.call_id].pop()
                call.result, call.result_item = part, entry.node.item
        if entry.node.kind is Kind.PERSON:
            turns.append(Turn())
        turn = turns[-1]
        if entry.node.kind in (Kind.PERSON, Kind.CONTEXT) or entry.content.words:
            turn.events.append(Speech(entry))
        if entry.node.kind is Kind.ASSISTANT and entry.content.words:
            turn.conclusion = entry
        for part in entry.content.of("call"):
            call = Call(entry.node.item, part)
            waiting[part.call_id].append(call)
            turn.events.append(call)
            turn.calls.append(call)
    return turns


def _write(turns: Sequence[Turn], detail: Detail) -> str:
    lines = [line for turn in turns for line in _turn_lines(turn, detail)]
    return "\n".join(lines) or "(tool output and harness text, left out)"


def _turn_lines(turn: Turn, detail: Detail) -> Iterator[str]:
    counted = turn.calls[: max(len(turn.calls) - detail.calls, 0)]
    unlisted = set(map(id, counted))
    for event in turn.events:
        if isinstance(event, Speech):
            yield from _said(event, detail, concludes=event.entry is turn.conclusion)
        elif id(event) not in unlisted:
            yield event.line
        elif event is counted[0]:
            yield from _counted_lines(counted)


def _said(speech: Speech, detail: Detail, *, concludes: bool) -> Iterator[str]:
    node = speech.entry.node
    match node.kind:
        case Kind.PERSON:
            images = " (with an image)" * bool(speech.entry.content.of("image"))
            yield f"User (#{node.item}){images}: {_quote(speech.masked, detail)}"
        case Kind.CONTEXT if detail.calls:
            yield f"Harness (#{node.item}): {clip(speech.line, min(detail.conclusion, 400))}"
        case Kind.SUMMARY:
            yield _quote(without_heading(speech.masked), detail)
        case Kind.ASSISTANT if length := detail.conclusion if concludes else detail.remark:
            yield f"Assistant (#{node.item}): {clip(speech.line, length)}"


def _quote(text: str, detail: Detail) -> str:
    return clip(text, detail.quoted) if detail.quoted else text


def _call_line(call: Call) -> str:
    head = f"- {gist(call.part.name, 80)} {target(call.part)}".rstrip()
    if call.result is None:
        return f"{head} → no result (#{call.item})"
    return f"{head} → {outcome(call.result)} (#{call.result_item})"


def _counted_lines(calls: Sequence[Call]) -> Iterator[str]:
    yield f"- {_tally(calls)} (#{calls[0].item}-#{calls[-1].result_item or calls[-1].item})"
    failures = [call for call in calls if call.failed]
    yield from (call.line for call in failures[-2:])


def _tally(calls: Sequence[Call]) -> str:
    names = Counter(call.part.name for call in calls).most_common(6)
    listed = ", ".join(gist(name, 80) + f" x{count}" * (count > 1) for name, count in names)
    return f"{len(calls)} tool call{'s' * (len(calls) > 1)}: {listed}"


def target(call: Part) -> str:
    """What a call acted on: its command, path or query."""
    try:
        arguments = json.loads(call.text)
    except (ValueError, RecursionError):
        return gist(call.text, 100)
    if not isinstance(arguments, dict):
        return gist(call.text, 100)
    named = [arguments[key] for key in TARGET_KEYS if arguments.get(key)]
    if not named:
        return gist(call.text, 100) if arguments else ""
    words = [word for value in named for word in (value if isinstance(value, list) else [value])]
    return gist(" ".join(map(str, words)), 140)


def failure(result: Part) -> str:
    """The lines that say what went wrong; empty if nothing did."""
    text = result.text
    if len(text) > 2 * SCANNED:
        text = text[:SCANNED].rpartition("\n")[0] + "\n" + text[-SCANNED:].partition("\n")[2]
    errors = list(dict.fromkeys(ERROR_LINE.findall(text)))
    code = EXIT_CODE.search(text)
    exited = f"exit {code[1]}" if code and int(code[1]) else ""
    if not errors and result.failed:
        errors = [text or "error"]
    return "; ".join(filter(None, [exited, *(gist(line, 160) for line in errors[-2:])]))


def output(result: Part) -> str:
    """Without the lines that some harnesses wrap around every output."""
    head, rest = result.text[:WRAPPER_CHARS], result.text[WRAPPER_CHARS:]
    return (WRAPPER.sub("", head) + rest).strip().removesuffix("</output>").strip()


def outcome(result: Part) -> str:
    if problem := failure(result):
        return problem
    text = output(result)
    if len(text) <= 80:
        return gist(text, 80) or "no output"
    lines = text.count("\n") + 1
    return f"{lines} lines" if lines > 1 else gist(text, 60)
