"""Five screeners for old tool output and reasoning. None touches the person's words."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from wcmatch import glob

from .. import calls, pairing, rounds, tokens
from ..calls import PATH_KEYS
from ..marks import defuse, heading
from ..nodes import Entry, Node
from ..parts import Kind, Part
from ..rounds import NO_RESULT, Exchange, Round
from ..secrets import redact
from ..text import clip_middle, gist, plain


class Screener(StrEnum):
    STALE = "stale_output"
    REPEATED = "repeated_call"
    FAILED = "failed_call"
    OVERSIZED = "oversized_block"
    REASONING = "stale_reasoning"


@dataclass(frozen=True)
class Rules:
    """Ages are in turns. A long turn ages too: `steps_per_turn` steps count as one."""

    screeners: Collection[Screener]
    steps_per_turn: int
    reserve: int
    stale_after: int
    failed_after: int
    reasoning_kept: int
    error_chars: int
    cap_chars: int
    head_chars: int
    tail_chars: int
    summary_chars: int
    summary_head: float
    exempt_tools: Collection[str]
    exempt_paths: Sequence[str]


@dataclass(slots=True)
class Finding:
    """One edit: shorter `texts` for a message's results, a step's `summary`, or neither, for a
    reply that loses its reasoning or a message that loses its attachments."""

    screener: Screener
    node: Node  # the first that it touches
    span: range
    tool: str
    saves: int = 0
    texts: dict[str, str] = field(default_factory=dict)
    summary: str = ""


@dataclass(slots=True)
class Screened:
    exchange: Exchange
    repeat: int | None  # the later item with the same call and output
    failed: bool  # and old enough for that to count


def screen(
    view: Sequence[Node],
    read: Callable[[list[Node]], Iterable[Entry]],
    rules: Rules,
    *,
    spared: Collection[int] = (),
    start: int = 0,
) -> list[Finding]:
    """In view order. Each finding saves tokens. Steps that can hold none are not `read`."""
    is_exempt, later = exemption(tools=rules.exempt_tools, paths=rules.exempt_paths), Later()
    aged = list(_aged(view, start, rules.steps_per_turn))
    entries = iter(read([view[at] for span, _age in aged for at in span]))
    findings: list[Finding] = []
    for span, age in aged:
        step = rounds.at(span, [next(entries) for _ in span])
        screened = [
            Screened(exchange, later.repeat_of(exchange), _is_old_failure(exchange, age, rules))
            for exchange in step.exchanges
            if exchange.result is not NO_RESULT and not is_exempt(exchange.call)
        ]
        if age >= rules.reserve and not (
            spared and any(e.node.item in spared for e in step.entries)
        ):
            findings += _screen_step(step, screened, age, rules)
    return sorted(findings, key=lambda finding: finding.span.start)


def finished_at(findings: Sequence[Finding], rules: Rules) -> Node | None:
    """Once these have landed, no later pass can find anything up to this node."""
    oldest_rule = rules.stale_after >= max(rules.failed_after, rules.reasoning_kept)
    stale = (finding.node for finding in reversed(findings) if finding.screener is Screener.STALE)
    return next(stale, None) if oldest_rule else None


def _screen_step(step: Round, screened: list[Screened], age: int, rules: Rules) -> list[Finding]:
    whole = len(screened) == len(step.exchanges)
    all_failed = whole and screened and screened[0].failed and all(call.failed for call in screened)
    if all_failed and (folded := _fold_failed(step, rules)):
        return [folded]
    found = _trim_results(step, screened, age, rules)
    stale = age >= rules.reasoning_kept and Screener.REASONING in rules.screeners
    if whole and stale and step.entries[0].node.bare:
        found += _drop_reasoning(step)
    # Where a tool's role takes no image, the image follows its result.
    node, is_old = step.entries[0].node, age > rules.stale_after
    if (
        is_old
        and node.kind is Kind.CONTEXT
        and node.media_bytes
        and Screener.STALE in rules.screeners
    ):
        found.append(Finding(Screener.STALE, node, step.span, "", node.tokens))
    return found


def _aged(view: Sequence[Node], start: int, steps_per_turn: int) -> Iterator[tuple[range, int]]:
    """The steps that have a result, reasoning or an attachment to drop, newest first."""
    turns = replies = 0
    for span in pairing.rounds_back(view, start):
        nodes = view[span.start : span.stop]
        if any(node.results or node.bare or node.media_bytes for node in nodes):
            yield span, max(turns, replies // steps_per_turn)
        replies += nodes[0].kind is Kind.ASSISTANT
        turns += nodes[-1].kind is Kind.PERSON


def exemption(*, tools: Collection[str], paths: Sequence[str]) -> Callable[[Part], bool]:
    keys, verdicts = set(map(calls.tool_key, tools)), dict[str, bool]()
    flags = glob.GLOBSTAR | glob.DOTGLOB | glob.MATCHBASE | glob.IGNORECASE | glob.FORCEUNIX
    patterns = [_path(pattern) for pattern in paths]
    matcher = glob.compile([*patterns, *(f"**/{pattern}" for pattern in patterns)], flags=flags)

    def is_exempt(call: Part) -> bool:
        if call.name not in verdicts:
            verdicts[call.name] = calls.tool_key(call.name) in keys or calls.instructs(call.name)
        if verdicts[call.name] or not patterns:
            return verdicts[call.name]
        given = calls.arguments(call)
        return any(matcher.match(_path(str(given[key]))) for key in PATH_KEYS if key in given)

    return is_exempt


def _path(text: str) -> str:
    return text.replace("\\", "/").removeprefix("./").lstrip("/")


class Later:
    """The calls seen so far, going back from the newest. A call repeats one only if its output
    does too: a poll brings news, and a read that fails must not displace a good one."""

    def __init__(self) -> None:
        self.seen: dict[tuple[str, str], Exchange | dict[tuple[str, str], int]] = {}

    def repeat_of(self, exchange: Exchange) -> int | None:
        rough = exchange.call.name, exchange.result.text[-40:]
        alike = self.seen.setdefault(rough, exchange)
        if alike is exchange:
            return None
        # Most calls are unlike any other, and are spared the exact comparison.
        if isinstance(alike, Exchange):
            alike = self.seen[rough] = {_exactly(alike): alike.item}
        item = alike.setdefault(_exactly(exchange), exchange.item)
        return None if item == exchange.item else item


def _exactly(exchange: Exchange) -> tuple[str, str]:
    text = calls.lasting_output(exchange.result) + "".join(p.raw for p in exchange.result.media)
    # Without a comma there is one field at most, so their order cannot differ.
    given = "," in exchange.call.text and calls.arguments(exchange.call)
    return json.dumps(given, sort_keys=True) if given else exchange.call.text, text


def _is_old_failure(exchange: Exchange, age: int, rules: Rules) -> bool:
    applies = age > rules.failed_after and Screener.FAILED in rules.screeners
    return applies and calls.has_failed(exchange.result)


def _error(exchange: Exchange, rules: Rules) -> str:
    text, half = exchange.result.text, rules.error_chars // 2
    return clip_middle(redact(plain(text)), head=half, tail=half, item=exchange.item)


def _fold_failed(step: Round, rules: Rules) -> Finding | None:
    nodes = [entry.node for entry in step.entries]
    if any(node.kind is Kind.PERSON or node.instructs or node.lasting for node in nodes):
        return None
    lines = [f"Assistant: {gist(step.words, 200)}"] if step.words else []
    for exchange in step.exchanges:
        # No line of the output may start a line of the summary.
        error = "\n> ".join(defuse(_error(exchange, rules)).splitlines())
        lines.append(f"{gist(exchange.call.name, 80)} failed (#{exchange.item}): {error}")
    head, item = int(rules.summary_chars * rules.summary_head), nodes[0].first_item
    summary = clip_middle("\n".join(lines), head=head, tail=rules.summary_chars - head, item=item)
    size = tokens.of_summary(heading([item, nodes[-1].first_item]) + summary)
    saves, tool = sum(node.tokens for node in nodes) - size, step.exchanges[0].call.name
    found = Finding(Screener.FAILED, nodes[0], step.span, tool, saves, summary=summary)
    return found if saves > 0 else None


def _stub(call: Screened, age: int, rules: Rules) -> tuple[Screener, str] | None:
    exchange, repeat = call.exchange, call.repeat
    item, text, active = exchange.item, exchange.result.text, rules.screeners
    if repeat and Screener.REPEATED in active:
        return Screener.REPEATED, f"[Message #{item} held this output; #{repeat} has it again.]"
    if call.failed:
        return Screener.FAILED, _error(exchange, rules)
    if age > rules.stale_after and Screener.STALE in active:
        return (
            Screener.STALE,
            f"[Old output of {len(text):,} characters; message #{item} holds it.]",
        )
    if len(text) > rules.cap_chars and Screener.OVERSIZED in active:
        ends = clip_middle(text, head=rules.head_chars, tail=rules.tail_chars, item=item)
        return Screener.OVERSIZED, ends
    return None


def _trim_results(step: Round, screened: list[Screened], age: int, rules: Rules) -> list[Finding]:
    found: dict[Node, Finding] = {}
    for call in screened:
        exchange, node = call.exchange, call.exchange.holder
        stub = None if node.covers or not node.results else _stub(call, age, rules)
        weight = sum(map(tokens.of_part, (exchange.result, *exchange.result.media)))
        if stub and (saves := weight - tokens.of_text(stub[1])) > 0:
            if node not in found:
                span = range(exchange.position, exchange.position + 1)
                found[node] = Finding(stub[0], node, span, exchange.call.name)
            found[node].saves += saves
            found[node].texts[exchange.call.call_id] = stub[1]
    return list(found.values())


def _drop_reasoning(step: Round) -> Iterator[Finding]:
    """Only a format that lets a reply stand without its reasoning gives it a bare twin."""
    for at, entry in enumerate(step.entries, step.span.start):
        node = entry.node
        if node.bare and node.tokens > node.bare.tokens:
            saves = node.tokens - node.bare.tokens
            yield Finding(Screener.REASONING, node, range(at, at + 1), "", saves)
