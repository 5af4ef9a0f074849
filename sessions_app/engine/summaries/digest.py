"""The saver's summaries. Old output goes; what the model is likely to quote again stays: the exact
paths and commands, the code that it wrote, its conclusions, and the names that turned up. Later a
digest gives way to a brief one, without the code."""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import filterfalse, islice
from pathlib import PureWindowsPath

from .. import calls
from ..parts import Part
from ..rounds import Exchange, Round
from ..secrets import redact
from ..text import gist, plain, quotable
from . import agenda

WORD = re.compile(r"\w[\w-]{4,79}", re.ASCII)
# An ordinary word is not worth listing: the model can spell it.
IDENTIFIER = re.compile(r"[a-z][A-Z]|[\d_]|\w-\w")
# Times, dates, counters, UUIDs and long hashes: a list of them tells the model nothing.
NOISE = re.compile(
    r"^[\d_-]+(?:[TZ][\dZ-]*|[mnu]?s)?$|\d{4}-\d\d-\d\d|[0-9a-f]{8}-[0-9a-f]{4}-|[0-9a-f]{20}"
    r"|^u[0-9A-Fa-f]{4}$"
)
PATH_LINE = re.compile(r"^(?:[A-Z]:)?[/\\][^\s:]{8,200}\.\w{1,5}$", re.MULTILINE)
MOST_PATHS = 200
PARAGRAPH = re.compile(r"\n\s*\n")
MOST_NAMES, OUTCOMES = 150, 2
REMARK_CHARS, BRIEF_REMARKS = 240, 2
SENTENCE = re.compile(r"(?<=[.!?:])\s+|(?<=[。！？：])|\n+")
# A sentence that only says what the next call shows, unless it gives a reason.
ANNOUNCEMENT = re.compile(
    r"(?:(?:Now|Next|First|Then|Finally|OK|Okay),? )?"
    r"(?:[Ll]et me|[Ll]et['’]s|I['’](?:ll|m (?:now |also )?\w+ing))\b"
    r"(?!.*\b(?:because|since|instead|rather)\b)"
    r"|(?:Perfect|Good|Great|Excellent)[.!]$|(?:現在|现在)?[讓让]我"
)
FOLDER_KEYS = ("workdir", "cwd")
CHUNK_LINES, TELLING_LINE = 8, 20
GAP = "⋯"
KEY = (
    "Each file or command is followed by its last outcomes, new names, and code written (⋯: a gap)."
)


def names(text: str, *, but: Container[str] = ()) -> Iterator[str]:
    for word in dict.fromkeys(WORD.findall(text)):
        if word not in but and IDENTIFIER.search(word) and word[:2] != "0x":
            yield word


class Shown:
    """What the request holds already, so that it is said once."""

    def __init__(self) -> None:
        self.names: set[str] = set()
        self.lines: set[str] = set()

    def beside(self, texts: Iterable[str]) -> Shown:
        """A copy that holds these as well."""
        shown = Shown()
        shown.names, shown.lines = self.names.copy(), self.lines.copy()
        for text in texts:
            shown.add(text)
        return shown

    def add(self, text: str) -> None:
        self.names.update(WORD.findall(text))
        self.lines.update(map(str.strip, text.split("\n")))

    def new_code(self, text: str) -> str:
        """The stretches that hold a line not shown yet."""
        kept: list[str] = []
        for chunk in _chunks(quotable(text)):
            lines = {line.strip() for line in chunk.split("\n")}
            if any(len(line) >= TELLING_LINE for line in lines - self.lines):
                kept.append(chunk)
                self.add(chunk)
            elif kept[-1:] != [GAP]:
                kept.append(GAP)
        return "" if kept == [GAP] else "\n".join(kept)

    def new_paths(self, text: str) -> list[str]:
        """The files of a short listing. A long one is cheaper to ask for again."""
        listed = PATH_LINE.findall(text)
        return list(map(redact, self.new_lines(listed if len(listed) <= MOST_PATHS else ())))

    def new_lines(self, lines: Iterable[str]) -> list[str]:
        new = [line for line in dict.fromkeys(lines) if line not in self.lines]
        self.add("\n".join(new))
        return new

    def new_names(self, text: str) -> list[str]:
        every = names(redact(plain(text)), but=self.names)
        found = list(islice(filterfalse(NOISE.search, every), MOST_NAMES))
        self.names.update(found)
        return found


def _chunks(text: str) -> Iterator[str]:
    for paragraph in PARAGRAPH.split(text.strip("\n")):
        lines = paragraph.split("\n")
        for start in range(0, len(lines), CHUNK_LINES):
            yield "\n".join(lines[start : start + CHUNK_LINES])


@dataclass
class Subject:
    """A file or command, and all that a run of steps did with it."""

    outcomes: list[str] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    code: list[str] = field(default_factory=list)

    def lines(self) -> Iterator[str]:
        yield "  " + "; ".join(self.outcomes[-OUTCOMES:])
        yield from (f"  {path}" for path in self.paths)
        if self.names:
            yield "  names: " + " ".join(self.names)
        if code := f"\n{GAP}\n".join(self.code):
            fence = "`" * max([2, *map(len, re.findall("`+", code))]) + "`"
            yield f"{fence}\n{code}\n{fence}"


def of_runs(runs: Sequence[Sequence[Round]], shown: Shown) -> Iterator[str]:
    """One digest for each run of steps."""
    exchanges = [exchange for run in runs for step in run for exchange in step.exchanges]
    # Newest first, so that the version of the code that stays is the current one.
    code = {id(exchange): _code(exchange.call, shown) for exchange in reversed(exchanges)}
    return ("\n".join(_lines(run, code, shown)) for run in runs)


def _code(call: Part, shown: Shown) -> list[str]:
    return list(filter(None, map(shown.new_code, calls.written(call))))


def _lines(run: Sequence[Round], code: dict[int, list[str]], shown: Shown) -> Iterator[str]:
    subjects: dict[str, Subject] = {}
    for step in run:
        for exchange in filterfalse(_is_agenda, step.exchanges):
            title, outcome = quotable(calls.subject(exchange.call)), _outcome(exchange)
            shown.add(f"{title}\n{outcome}")
            subject = subjects.setdefault(title or exchange.call.name, Subject())
            subject.outcomes.append(outcome)
            subject.code += code[id(exchange)]
            subject.paths += shown.new_lines(_folders(exchange.call))
            subject.paths += shown.new_paths(exchange.result.text)
            subject.names += shown.new_names(_all_text(step, exchange))
    if KEY not in shown.lines:
        shown.add(KEY)
        yield KEY
    for title, subject in subjects.items():
        yield from filter(None, [title, *subject.lines()])
    made = [exchange.call for step in run for exchange in step.exchanges]
    if todos := agenda.open_todos(made):
        yield quotable("\n".join(["Open todos then:", *todos]))
    yield from _remarks(run)


def brief(run: Sequence[Round], shown: Shown) -> str:
    """For steps of long ago: each file and command once, what failed, changed and was concluded,
    and the names in the code that was read or written."""
    exchanges = [exchange for step in run for exchange in filterfalse(_is_agenda, step.exchanges)]
    last = {quotable(calls.subject(e.call)) or e.call.name: e for e in exchanges}
    lines = []
    for title, exchange in last.items():
        is_new = shown.new_lines(title.split("\n"))
        if wrong := calls.problem(exchange.call, exchange.result):
            lines += [title, f"  {gist(wrong, 100)} (#{exchange.item})"]
        elif is_new:
            lines.append(title)
    if changed := [PureWindowsPath(p).name for e in exchanges for p in calls.changed_files(e.call)]:
        lines.append(f"Changed: {quotable(', '.join(dict.fromkeys(changed)))}")
    lines += list(_remarks(run))[-BRIEF_REMARKS:]
    shown.add("\n".join(lines))
    texts = ["\n".join(text for e in exchanges for _, text in calls.fields(e.call))]
    texts += [calls.output(e.result) for e in exchanges if calls.source_read(e.call)]
    if found := [name for text in texts for name in shown.new_names(text)]:
        lines.append(f"names: {' '.join(found)}")
    return (
        "\n".join(lines)
        or f"Calls to {quotable(', '.join(sorted({e.call.name for e in exchanges})))}."
    )


def _remarks(run: Sequence[Round]) -> Iterator[str]:
    """What the model found or decided at each step."""
    for step in run:
        sentences = filterfalse(ANNOUNCEMENT.match, SENTENCE.split(redact(step.words)))
        if said := " ".join(sentences).strip():
            yield f"Assistant: {gist(said, REMARK_CHARS)}"


def _folders(call: Part) -> list[str]:
    return [gist(text, 300) for key, text in calls.fields(call) if key in FOLDER_KEYS]


def _is_agenda(exchange: Exchange) -> bool:
    """A numbered task's result is all that tells the model its number."""
    return calls.tool_key(exchange.call.name) in agenda.LIST_TOOLS | {"taskupdate"}


def _outcome(exchange: Exchange) -> str:
    told = [gist(exchange.call.name, 80), calls.outcome(exchange.call, exchange.result)]
    return f"{' → '.join(filter(None, told))} (#{exchange.item})"


def _all_text(step: Round, exchange: Exchange) -> str:
    given = (text for _, text in calls.fields(exchange.call))
    return "\n".join([step.words, *given, calls.output(exchange.result)])
