"""Any program that honours the usual base-URL variables, and what known agents do otherwise."""

import re
from collections.abc import Sequence

from contextui_client import shapes

from ..bodies import Body
from ..launch import Launch
from ..origins import Headers, Origin, Purpose

ANTHROPIC, OPENAI = "https://api.anthropic.com", "https://api.openai.com/v1"
SERVER = "contextui"  # the name of our MCP server
# What chat apps ask beside a conversation.
ERRAND = re.compile(
    r"\A### Task:\n|\b(?:generate|create|provide|write|give)\b[^.\n]{0,60}\btitle\b[^.\n]{0,80}"
    r"\b(?:conversation|chat)\b",
    re.IGNORECASE,
)


class Agent:
    title = "gateway"
    shows_secret = False  # its base URL must go on the command line
    names_upstream = False  # each request says where it was going

    def prepare(self, launch: Launch) -> None:
        """Change the launch's command and environment, so that requests come to the relay."""
        given = launch.environment
        given["ANTHROPIC_BASE_URL"] = launch.relay_to(given.get("ANTHROPIC_BASE_URL") or ANTHROPIC)
        names = ["OPENAI_BASE_URL", *given.keys() & {"OPENAI_API_BASE"}]
        upstream = next(filter(None, map(given.get, names)), OPENAI)
        given |= {name: launch.relay_to(given.get(name) or upstream) for name in names}

    def key(self, headers: Headers) -> str:
        """The session that a request names, if this agent sent it."""
        return ""

    def origin(self, headers: Headers, body: Body) -> Origin:
        asked = [body.system, body.history[0], body.history[-1]]
        if not body.tools and any(ERRAND.search(text[:600]) for _, text in shapes.strings(asked)):
            return Origin(self.key(headers), purpose=Purpose.ERRAND)
        return Origin(self.key(headers), harness=self.title)

    def target(self, url: str, headers: Headers) -> str:
        """Where the agent would have sent this request without us."""
        return url


def option_values(arguments: Sequence[str], *names: str) -> list[tuple[range, str]]:
    """Each value of an option, with the places that the option takes."""
    found = []
    stop = arguments.index("--") if "--" in arguments else len(arguments)
    for at, argument in enumerate(arguments[:stop]):
        name, equals, value = argument.partition("=")
        if argument in names and at + 1 < stop:
            found.append((range(at, at + 2), arguments[at + 1]))
        elif name in names and equals:
            found.append((range(at, at + 1), value))
        elif argument[:2] in names and argument[2:]:
            found.append((range(at, at + 1), argument[2:]))
    return found


def last_value(arguments: Sequence[str], *names: str) -> str | None:
    return next((value for _, value in reversed(option_values(arguments, *names))), None)
