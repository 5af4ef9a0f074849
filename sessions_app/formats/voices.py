"""Whose words a message holds. The user role carries the person's words, standing instructions,
other text of the harness's, and the output of tools. What we do not know is the person's."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from sessions_app.engine import tokens
from sessions_app.engine.parts import SKILL, Content, Kind, Part

# Each of these takes the rest of its block, which may hold any closing tag.
HARNESS_TEXT = re.compile(
    r"Tool loaded\.\s*\Z|Stop hook feedback:\n"
    r"|A session-scoped Stop hook is now active|Caveat: The messages below were generated"
    r"|Skill \S+ (?:is|was) already loaded|Attached (?:image\(s\)|media) from tool result:"
    r"|(?:What did we do so far\?|Continue if you have next steps, or stop and ask [^\n]*)\s*\Z"
    r"|<task-notification>|\[ERROR\] You did not use a tool in your previous response"
    r"|# (?:task_progress RECOMMENDED|TODO LIST UPDATE REQUIRED)"
)
# The person's words may follow these.
NOTE = re.compile(r"\[(?:Request interrupted by user|Left out: )[^\]\n]*\]")
COMPACTION = re.compile(
    r"This session is being continued from a previous conversation"
    r"|Another language model started to solve this problem"
    r"|The conversation history before this point was compacted"
    r"|The following is a summary of a branch that this conversation came back from"
)
SKILL_TEXT = re.compile(r"Base directory for this skill: (?:.*[/\\])?(.*)")
AGENTS_FILE = re.compile(r"# (AGENTS\.md instructions.*)")
# The person's words may stand before or after these.
STANDING_TAGS = ("environment_context", "user_instructions", "skill", "session_context")
OTHER_TAGS = (
    *("system-reminder", "turn_aborted", "local-command-caveat", "recommended_plugins"),
    *("ide_opened_file", "ide_selection", "environment_details", "subagent_notification"),
    *("local-command-stdout", "local-command-stderr", "bash-stdout", "bash-stderr"),
    *("user_shell_command", "hook_context"),
)
OPENING_TAG = re.compile(rf"<({'|'.join(STANDING_TAGS + OTHER_TAGS)})(?: [^<>\n]*)?>")
CLOSING_TAG = re.compile(r"</(system-reminder|environment_details)>\Z")
SKILL_NAME = re.compile(r'<name>([^<]*)|name="([^"]*)"')
# A reminder of the first kind replaces an earlier one, and those of the second add up.
REPLACING = re.compile(
    r"# claudeMd|Codebase and user instructions|Primary working directory"
    r"|(?:Contents of|[Ii]nstructions from:) \S[^\n]*?\.md\b"
)
ADDING = re.compile(
    r"(?:CLAUDE|AGENTS|GEMINI)\.md|following (?:skills|deferred tools|workspace instructions)"
    r"|Available agent types|MCP Server Instructions"
)
CUES_WITHIN = 600
MID_TURN = re.compile(
    r"<system-reminder>\s*The user sent (?:a new message while you were working|the following "
    r"message):\n(.*?)(?:\n\n(?:IMPORTANT: After completing|Please address this message"
    r"|This is how Claude Code surfaces)[^\n]*)?\s*</system-reminder>\Z",
    re.DOTALL,
)
REFUSAL = re.compile(
    r"((?:The user doesn't want to proceed with this tool use|Permission for this tool use was "
    r"denied)[^\n]*the user said:)\n(.+)",
    re.DOTALL,
)
# How Claude Code writes down a slash command. Its own commands have their name first.
COMMAND = re.compile(
    r"(?P<custom><command-message>[^<]*</command-message>\s*)?<command-name>(?P<name>[^<]*)"
    r"</command-name>\s*(?:<command-message>[^<]*</command-message>\s*)?"
    r"(?:<command-args>(?P<args>.*)</command-args>\s*)?\Z",
    re.DOTALL,
)
# Cline's tools answer as text, and those that ask the person put the answer in a tag.
TEXT_RESULT = re.compile(r"\[([a-z_]+)(?: (?:for|in) '.*')?\] Result:")
TEXT_ANSWER = re.compile(
    r"(?:The user [^\n]*\n)?<(answer|feedback|user_message)>\n?(.*?)\n?</\1>\s*\Z", re.DOTALL
)


def content_of(role: str, parts: Iterable[Part], *, joins: bool = False) -> Content:
    if role in ("system", "developer"):
        return Content(role, Kind.SYSTEM, tuple(parts))
    if role == "assistant":
        return Content(role, Kind.ASSISTANT, tuple(parts), joins=joins)
    if role != "user" and not _has(parts := tuple(parts), "result"):
        return Content(role, Kind.CONTEXT, tuple(parts))
    told = tuple(_sorted(parts))
    if _has(told, "text") or not _has(told, "result", "context"):
        return Content(role, Kind.PERSON, told)
    if any(part.type == "context" and COMPACTION.match(part.text) for part in told):
        return Content(role, Kind.SUMMARY, told, stands_in=True)
    return Content(role, Kind.RESULT if _has(told, "result") else Kind.CONTEXT, told)


def kind_after(previous: Kind | None, content: Content) -> Kind:
    """Where a tool's role takes no image, the image follows its result in the user role."""
    attached = previous is Kind.RESULT and content.kind is Kind.PERSON and not content.words
    return Kind.CONTEXT if attached else content.kind


def standing(text: str, topic: str = "") -> Part:
    """A standing instruction. Without a topic, only an equal one replaces it."""
    return Part("context", text, topic=topic or text)


def mid_turn(words: str) -> str:
    """The person's words as they travel at the end of a result."""
    return f"<system-reminder>\nThe user sent the following message:\n{words}\n</system-reminder>"


def _has(parts: Iterable[Part], *types: str) -> bool:
    return any(part.type in types for part in parts)


def _sorted(parts: Iterable[Part]) -> Iterator[Part]:
    """Some blocks say what the next one is: the text of a skill, or a tool's output."""
    skill = tool = ""
    for part in parts:
        for piece in _split_result(part) if part.type == "result" else _split(part):
            is_plain = piece.type == "text" and not piece.raw
            if is_plain and skill:
                yield standing(piece.text, SKILL + skill)
            elif is_plain and (found := TEXT_RESULT.match(piece.text)):
                tool, rest = found[1], piece.text[found.end() :].strip()
                yield Part("result", found[0], name=tool)
                yield from [_answered(rest, tool)] if rest else []
            elif is_plain and tool:
                yield from [_answered(piece.text, tool)] if piece.text else []
            else:
                yield piece
            is_given = is_plain or piece.topic.startswith(SKILL)
            skill = piece.announced_skill or ("" if is_given else skill)


def _answered(text: str, tool: str) -> Part:
    answer = TEXT_ANSWER.match(text)
    return Part("text", answer[2]) if answer else Part("result", text, name=tool)


def _split_result(result: Part) -> list[Part]:
    """Claude Code ends a result with what the person said meanwhile, and with instructions."""
    if refusal := REFUSAL.match(result.text):
        words = Part("text", refusal[2], call_id=result.call_id, raw=refusal[2])
        return [replace(result, text=refusal[1]), words]
    rest, wrapped = _trailing(result.text)
    if not any(part.type == "text" or part.topic for part in wrapped):
        return [result]
    return [replace(result, text=rest), *(replace(p, call_id=result.call_id) for p in wrapped)]


def _split(part: Part) -> list[Part]:
    if part.type != "text":
        return [part]
    leading, text = [], part.text
    while found := _leading(text.lstrip()):
        leading.append(found[0])
        text = found[1].lstrip("\n")
    text, trailing = _trailing(text)
    if not (leading or trailing):
        return [part]
    return [*leading, *([Part("text", text)] if text.strip() else []), *trailing]


def _leading(text: str) -> tuple[Part, str] | None:
    """What the harness put at the start of this text, and the rest."""
    if HARNESS_TEXT.match(text) or COMPACTION.match(text):
        return Part("context", text), ""
    if note := NOTE.match(text):
        return Part("context", note[0]), text[note.end() :]
    if command := COMMAND.match(text):
        typed = f"{command['name']} {command['args'] or ''}".strip() or text
        asks = command["custom"] or command["args"]
        size = tokens.of_text(text)
        return Part("text" if asks else "context", typed, opaque_tokens=size, raw=text), ""
    if skill := SKILL_TEXT.match(text):
        return standing(text, SKILL + skill[1]), ""
    if heading := AGENTS_FILE.match(text):
        rules, closed, rest = text.rpartition("</INSTRUCTIONS>")
        return standing(rules + closed or text, heading[1]), rest if closed else ""
    if (tag := OPENING_TAG.match(text)) and (stop := _end_of(tag[1], text)):
        return _wrapped(tag[1], text[:stop]), text[stop:]
    return None


def _end_of(tag: str, text: str) -> int:
    """The text inside may quote the closing tag, so it is the last before the next opening."""
    closing = f"</{tag}>"
    if (first := text.find(closing)) < 0:
        return 0
    following = text.find(f"<{tag}>", first)
    return text.rfind(closing, 0, following if following > 0 else len(text)) + len(closing)


def _trailing(text: str) -> tuple[str, list[Part]]:
    found: list[Part] = []
    while tag := CLOSING_TAG.search(text[-40:].rstrip()):
        if (start := text.rfind(f"\n<{tag[1]}>")) < 0:
            break
        found.insert(0, _wrapped(tag[1], text[start:].strip()))
        text = text[:start].rstrip("\n")
    return text, found


def _wrapped(tag: str, text: str) -> Part:
    head = text[:CUES_WITHIN]
    if tag == "skill":
        name = SKILL_NAME.search(head)
        return standing(text, SKILL + (name[name.lastindex or 0] if name else ""))
    if tag in STANDING_TAGS:
        return standing(text, tag)
    if said := MID_TURN.match(text):
        return Part("text", said[1], opaque_tokens=tokens.of_text(text), raw=said[1])
    if tag == "system-reminder" and (cue := REPLACING.search(head)):
        return standing(text, cue[0])
    return (
        standing(text)
        if tag == "system-reminder" and ADDING.search(head)
        else Part("context", text)
    )
