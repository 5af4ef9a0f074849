"""Anthropic Messages. A source in brackets is a page of platform.claude.com/docs."""

import json
from itertools import accumulate, groupby

from tests.referees.common import PrefixCache, Referee, blocks, tokens, typed, unmarked, walk

THINKING = ("thinking", "redacted_thinking")
LOOKBACK = 20
LIFETIMES = {"5m": 300, "1h": 3600}


def turns(request):
    """Neighbours of one role are one turn. [api/messages]"""
    grouped = groupby(request, lambda message: message["role"])
    return [{"role": role, "content": [b for m in run for b in blocks(m)]} for role, run in grouped]


def flat(request):
    return [(message["role"], block) for message in request for block in blocks(message)]


def prefixes(request):
    """For each block, a key of everything up to it."""
    texts = (json.dumps(unmarked(list(pair)), sort_keys=True) for pair in flat(request))
    return list(accumulate(texts, lambda key, text: hash((key, text)), initial=0))[1:]


class Anthropic(Referee):
    def __init__(self):
        self.bound = {}  # by signature, the prefix that the thinking was made under
        self.entries = {}  # by prefix, when it expires

    def sign(self, request, signature):
        self.bound[signature] = prefixes(request)[-1]

    def rules(self, request):
        merged = turns(request)
        for rule in (self.order, self.calls, self.server_calls, self.system):
            yield from rule(merged)
        for rule in (self.thinking, self.marks, self.sizes):
            yield from rule(request)

    def order(self, merged):
        # [compaction] A block made on demand, which is signed, must come first.
        held = [
            at
            for at, (_, b) in enumerate(flat(merged))
            if b["type"] == "compaction" and "signature" in b
        ]
        if held not in ([], [0]):
            yield "compaction_block_misplaced"
        # [api/messages] Current models take no prefill, and no text block may be empty.
        if merged[0]["role"] != "user" and not held:
            yield "the first message is not the user's"
        if merged[-1]["role"] == "assistant":
            yield "it ends with a reply"
        if any(block.get("text") == "" for _, block in flat(merged)):
            yield "an empty text block"

    def calls(self, merged):
        # [handle-tool-calls] Every result follows its call at once, and comes before any text.
        waiting = set()
        for turn in [*merged, {"role": "end"}]:
            results = typed(turn, "tool_result")
            yield from (f"unpaired {i}" for i in waiting ^ {b["tool_use_id"] for b in results})
            if blocks(turn)[: len(results)] != results:
                yield "text before a result"
            waiting = {block["id"] for block in typed(turn, "tool_use")}

    def server_calls(self, merged):
        # [server-tools, programmatic-tool-calling] While one is open, a user turn has only results.
        running = set()
        for turn in merged:
            if running and turn["role"] == "user" and blocks(turn) != typed(turn, "tool_result"):
                yield "text while a server tool is running"
            for block in blocks(turn):
                caller = block.get("caller", {}).get("tool_id")
                if block["type"].endswith("_tool_use"):
                    running.add(block["id"])
                elif block["type"].endswith("_tool_result"):
                    yield from ["a server result without its call"] * (
                        block["tool_use_id"] not in running
                    )
                    running.discard(block["tool_use_id"])
                elif caller and caller not in running:
                    yield "a call whose program is gone"

    def system(self, merged):
        # [mid-conversation-system-messages] It follows a user turn, and precedes a reply or ends.
        roles = ["start", *(turn["role"] for turn in merged), "assistant"]
        for before, role, after in zip(roles, roles[1:], roles[2:], strict=False):
            if role == "system" and (before, after) != ("user", "assistant"):
                yield f"a system message between {before} and {after}"

    def thinking(self, request):
        # [preserved-thinking] A block is valid only under the prefix that it was made under.
        keys = [0, *prefixes(request)]
        for key, (_, block) in zip(keys, flat(request), strict=False):
            if block["type"] in THINKING and self.bound.get(block.get("signature"), key) != key:
                yield "thinking bound to a different conversation"

    def marks(self, request):
        # [prompt-caching] Four at most, longer lifetimes first, and none on thinking.
        marked = [block for block in walk(request) if "cache_control" in block]
        lifetimes = [block["cache_control"].get("ttl", "5m") for block in marked]
        if len(marked) > 4 or lifetimes != sorted(lifetimes):
            yield f"marks {lifetimes}"
        if any(block.get("type") in THINKING for block in marked):
            yield "a mark on thinking"

    def sizes(self, request):
        # [vision, api/overview]
        if sum(each.get("type") == "image" for each in walk(request)) > 100:
            yield "too much media"
        if len(json.dumps(request)) > 32_000_000:
            yield "request_too_large"

    def read(self, request):
        """[compaction] What comes before the last such block is ignored."""
        starts = [at for at, message in enumerate(request) if typed(message, "compaction")]
        return request[max(starts, default=0) :]

    def usage(self, request, now=0):
        """[prompt-caching] A mark writes an entry, and finds one within 20 blocks before it."""
        listed, keys = flat(request), prefixes(request)
        sizes = list(accumulate((tokens(unmarked(block)) for _, block in listed), initial=0))
        marks = {at: b["cache_control"] for at, (_, b) in enumerate(listed) if "cache_control" in b}
        reach = (at for mark in marks for at in range(max(mark - LOOKBACK + 1, 0), mark + 1))
        hit = max((at for at in reach if self.entries.get(keys[at], -1) >= now), default=-1)
        for at, mark in marks.items():
            self.entries[keys[at]] = now + LIFETIMES[mark.get("ttl", "5m")]
        read, written = sizes[hit + 1], sizes[max(marks, default=-1) + 1]
        return {
            "input_tokens": sizes[-1] - written,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": written - read,
            "output_tokens": 5,
        }


class DeepSeek(Anthropic):
    """Its endpoint in this format. [api-docs.deepseek.com/guides/thinking_mode]"""

    def __init__(self):
        self.thought, self.cache = set(), PrefixCache()

    def thinking(self, request):
        for message in request:
            made = {block["id"] for block in typed(message, "tool_use")}
            if typed(message, "thinking"):
                self.thought |= made
            elif made & self.thought:
                yield "the thinking in the thinking mode must be passed back"

    def sign(self, request, signature):
        """Its thinking is not bound."""

    def usage(self, request, now=0):
        read = self.cache.read(unmarked(request), now)
        return {"input_tokens": max(tokens(request) - read, 1), "cache_read_input_tokens": read}
