"""What every summary carries word for word: the person's words and the standing instructions."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from .. import calls, tokens
from ..marks import Speaker, defuse
from ..nodes import Entry
from ..parts import SKILL, Kind, Part
from ..text import clip_middle, gist

# A message of the person's that is longer than this counts as a paste.
PASTE_CHARS = 1500
# As a last resort, so does a shorter one of this many lines.
SHORT_PASTE_CHARS, PASTE_LINES = 500, 12
# When the person's words need the room, this share of it is still left for instructions.
INSTRUCTIONS_SHARE = 0.6


class Voice(Enum):
    PERSON = auto()
    INSTRUCTIONS = auto()
    SKILL = auto()


@dataclass(frozen=True)
class Quote:
    place: int
    item: int
    voice: Voice
    label: str
    text: str
    topic: str = ""

    @property
    def line(self) -> str:
        return f"{self.label}: {self.text}" if self.label else self.text

    @cached_property
    def tokens(self) -> int:
        return tokens.of_text(self.line) + 1


class Fitted(NamedTuple):
    quotes: list[Quote]
    cut: list[Quote]  # the originals of those that are shortened or left out


def size(quotes: Iterable[Quote]) -> int:
    return sum(quote.tokens for quote in quotes)


def of_entry(entry: Entry, place: int, asked: Mapping[str, Part]) -> Iterator[Quote]:
    """`asked` holds, by id, the open calls whose results are an answer or a skill."""
    item, content = entry.node.id, entry.content
    typed = [p for p in content.of("text", "context") if p.raw or p.type == "text"]
    if entry.node.kind is not Kind.PERSON:
        typed = [part for part in typed if part.type == "context"]
    for part in content.instructions:
        voice = Voice.SKILL if part.topic.startswith(SKILL) else Voice.INSTRUCTIONS
        yield Quote(place, item, voice, Speaker.HARNESS.at(item), _text(part), part.topic)
    for result in content.of("result"):
        if (call := asked.get(result.call_id)) and not result.failed:
            yield from _of_result(call, result, place=place, item=item)
    if typed:
        image = " (with an image)" if content.of("image") and not entry.node.results else ""
        label = Speaker.USER.at(item) + image
        yield Quote(place, item, Voice.PERSON, label, "\n".join(map(_text, typed)))


def _text(part: Part) -> str:
    """What came inside a tool's result could have been written by anybody."""
    return defuse(part.text) if part.call_id else part.raw or part.text


def _of_result(call: Part, result: Part, *, place: int, item: int) -> Iterator[Quote]:
    given = calls.fields(call)
    if calls.asks(call.name):
        questions = (text for key, text in given if key in ("question", "prompt", "query"))
        unshown = gist(" ".join(text for text in questions if text not in result.text), 300)
        label = f"{Speaker.USER.at(item)}, answering {f'“{unshown}”' if unshown else 'a question'}"
        yield Quote(place, item, Voice.PERSON, label, result.text)
    elif not result.announced_skill:
        topic = SKILL + gist(given[0][1] if given else "", 80)
        yield Quote(place, item, Voice.SKILL, Speaker.HARNESS.at(item), result.text, topic)


def current(quotes: Sequence[Quote]) -> list[Quote]:
    """Without the instructions that a later copy replaces."""
    newest = {quote.topic: quote for quote in quotes if quote.topic}
    return [quote for quote in quotes if not quote.topic or newest[quote.topic] is quote]


def fit(quotes: Sequence[Quote], most: int, *, running: int, hint: str) -> Fitted:
    """Bring them within `most` tokens. `running` is the place of the running request, and `hint`
    tells the model how to read what has left."""
    moves: list[Callable[[list[Quote], int], list[Quote]]] = [
        lambda kept, excess: _unload(kept, excess, before=running),
        lambda kept, excess: _clip(kept, excess, Voice.PERSON),
        lambda kept, excess: _unload(kept, excess, before=10**12),
        lambda kept, excess: _clip(kept, min(excess, _over_share(kept, most)), Voice.INSTRUCTIONS),
        lambda kept, excess: _clip(kept, excess, Voice.PERSON, short_pastes=True),
        lambda kept, excess: _drop_oldest(kept, excess, hint),
    ]
    kept = list(quotes)
    for move in moves:
        if (excess := size(kept) - most) > 0:
            kept = move(kept, excess)
    whole = set(map(id, kept))
    return Fitted(kept, [quote for quote in quotes if id(quote) not in whole])


def without_pastes(quotes: Sequence[Quote]) -> Fitted:
    """For a fold that would otherwise save nothing."""
    kept = _clip(list(quotes), size(quotes), Voice.PERSON)
    return Fitted(kept, [old for old, new in zip(quotes, kept, strict=True) if new is not old])


def _over_share(quotes: Sequence[Quote], most: int) -> int:
    instructions = size(quote for quote in quotes if quote.voice is Voice.INSTRUCTIONS)
    return instructions - int(most * INSTRUCTIONS_SHARE)


def _unload(quotes: list[Quote], excess: int, *, before: int) -> list[Quote]:
    """Skills go whole, the oldest first: half of one would mislead."""
    kept = []
    for quote in quotes:
        name = gist(quote.topic.removeprefix(SKILL), 80)
        text = f"[The skill “{name}” was loaded here. It no longer fits: load it again to use it.]"
        goes = excess > 0 and quote.voice is Voice.SKILL and quote.place < before
        kept.append(replace(quote, text=text) if goes and len(text) < len(quote.text) else quote)
        excess -= quote.tokens - kept[-1].tokens
    return kept


def _clip(
    quotes: list[Quote], excess: int, voice: Voice, *, short_pastes: bool = False
) -> list[Quote]:
    """Cut the longest down to one size, just far enough."""
    least, lines = (SHORT_PASTE_CHARS, PASTE_LINES) if short_pastes else (PASTE_CHARS, 0)

    def is_long(quote: Quote) -> bool:
        return quote.voice is voice and len(quote.text) > least and quote.text.count("\n") >= lines

    sizes = [quote.tokens for quote in quotes if is_long(quote)]
    if excess <= 0 or not sizes:
        return quotes
    level = tokens.level(sizes, excess)

    def clipped(quote: Quote) -> Quote:
        if quote.tokens <= level or not is_long(quote):
            return quote
        chars = max(len(quote.text) * (level - 30) // quote.tokens, least * 2 // 3)
        ends = {"head": chars * 2 // 3, "tail": chars // 3}
        text = clip_middle(quote.text, **ends, item=quote.item, what="text")
        return quote if text == quote.text else replace(quote, text=text)

    return list(map(clipped, quotes))


def _drop_oldest(quotes: list[Quote], excess: int, hint: str) -> list[Quote]:
    gone: list[Quote] = []
    excess += 60  # for the line that says so
    for quote in quotes:
        if excess > 0 and quote.voice is Voice.PERSON:
            gone.append(quote)
            excess -= quote.tokens
    if not gone:
        return quotes
    first, last = gone[0].item, gone[-1].item
    which = (
        f"message #{first}"
        if len(gone) == 1
        else f"{len(gone)} oldest messages, #{first} to #{last},"
    )
    note = replace(gone[0], label="", text=f"[The user's {which} no longer fit here. {hint}]")
    left = set(map(id, gone))
    return [note if q is gone[0] else q for q in quotes if q is gone[0] or id(q) not in left]
