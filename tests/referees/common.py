import json


def blocks(message):
    content = message.get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def typed(message, *types):
    return [block for block in blocks(message) if block["type"] in types]


def walk(value):
    """Every object inside a value."""
    if isinstance(value, dict):
        yield value
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    for each in inner:
        yield from walk(each)


def unmarked(value):
    if isinstance(value, dict):
        return {key: unmarked(inner) for key, inner in value.items() if key != "cache_control"}
    return [unmarked(inner) for inner in value] if isinstance(value, list) else value


def tokens(value):
    images = [each for each in walk(value) if each.get("type") in ("image", "input_image")]
    return (len(json.dumps(value)) - sum(len(json.dumps(i)) - 400 for i in images)) // 4


class Referee:
    window = None

    def faults(self, request):
        too_long = self.window and tokens(request) > self.window
        return [*self.rules(request), *["prompt is too long"] * bool(too_long)]


class PrefixCache:
    """OpenAI's and DeepSeek's, and llama.cpp's: the longest start that an earlier request had."""

    def __init__(self, lifetime=600):
        self.lifetime, self.seen = lifetime, []

    def read(self, request, now=0):
        self.seen = [(at, old) for at, old in self.seen[-50:] if now - at <= self.lifetime]
        shared = max((self._shared(old, request) for _, old in self.seen), default=0)
        self.seen.append((now, json.loads(json.dumps(request))))
        return sum(map(tokens, request[:shared]))

    def _shared(self, old, new):
        pairs = enumerate(zip(old, new, strict=False))
        return next((at for at, (a, b) in pairs if a != b), min(len(old), len(new)))
