"""Edits to the text of a DSH patch file: a YAML list, whose `insert` entries hold plugin rows.

Loading and dumping would lose the person's comments and layout, so the parser only says where
things are, and each edit is a splice.
"""

import json
import re
from collections import ChainMap
from collections.abc import Iterator, Mapping
from textwrap import indent
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

ROW_ID = "contextui"
COMMENT = "# Added by `contextui connect dsh`; `contextui disconnect dsh` removes it."


class BadPatch(Exception):
    pass


class Loader(yaml.SafeLoader):
    """Reads DSH's `!!js` expressions as their source."""


Loader.add_multi_constructor("", lambda _loader, _tag, node: node.value)


def entries(text: str) -> list[dict[str, Any]]:
    try:
        found = yaml.load(text, Loader)
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = f"line {mark.line + 1}: {getattr(error, 'problem', '')}" if mark else error
        raise BadPatch(f"it is not valid YAML ({cause})") from error
    if found is None:
        return []
    if not (isinstance(found, list) and all(isinstance(entry, dict) for entry in found)):
        raise BadPatch("it must be a list of patch entries")
    return found


def row(text: str) -> dict[str, Any] | None:
    """Our row, as the entries after it leave it."""
    found = entries(text)
    for _, outer, inner in _places(text):
        overrides = [entry for entry in found[outer + 1 :] if entry.get("id") == ROW_ID]
        return dict(ChainMap(*reversed(overrides), found[outer]["insert"][inner]))
    return None


def inserted_config(text: str) -> dict[str, Any]:
    _, outer, inner = next(_places(text))
    config = entries(text)[outer]["insert"][inner].get("config")
    return config if isinstance(config, dict) else {}


def with_row(text: str, name: str, config: Mapping[str, object]) -> str:
    """The row goes first, so that the person's own entries can override it."""
    before, root = entries(text), _root(text)
    entry = {"insert": [{"id": ROW_ID, "name": name, "config": dict(config)}]}
    if not before:
        result = _without_brackets(text, root) + _block(name, config, text, column=0)
    elif root.flow_style:
        at = text.index("[", root.start_mark.index) + 1
        result = f"{text[:at]}{_json(entry)}, {text[at:]}"
    else:
        at = _above_comments(text, _line_start(text, root.start_mark.index))
        result = text[:at] + _block(name, config, text, root.start_mark.column) + text[at:]
    return _checked(result, [entry, *before])


def without_row(text: str) -> str:
    while place := next(_places(text), None):
        root, outer, inner = place
        expected = entries(text)
        del expected[outer]["insert"][inner]
        if expected[outer]["insert"]:
            text = _cut(text, _value(root.value[outer], "insert"), inner)
        else:
            del expected[outer]
            text = _cut(text, root, outer)
        text = _checked(re.sub(rf"(?m)^ *{re.escape(COMMENT)}\r?\n", "", text), expected)
    return text


def with_setting(text: str, key: str, value: object) -> str:
    """Replace a value that the row's config has."""
    root, outer, inner = next(_places(text))
    config = _value(_value(root.value[outer], "insert").value[inner], "config")
    name, old = next(pair for pair in config.value if pair[0].value == key)
    expected = entries(text)
    expected[outer]["insert"][inner]["config"][key] = value
    return _checked(f"{text[: name.end_mark.index]}: {_json(value)}{text[_end(old) :]}", expected)


def _root(text: str) -> Any:
    return yaml.compose(text, Loader)


def _places(text: str) -> Iterator[tuple[SequenceNode, int, int]]:
    """The list, then the position of each entry that inserts our row and of the row in it."""
    for outer, entry in enumerate(entries(text)):
        inserted = entry.get("insert")
        for inner, candidate in enumerate(inserted if isinstance(inserted, list) else []):
            if isinstance(candidate, dict) and candidate.get("id") == ROW_ID:
                yield _root(text), outer, inner


def _block(name: str, config: Mapping[str, object], text: str, column: int) -> str:
    lines = [COMMENT, "- insert:", f"    - id: {ROW_ID}", f"      name: {name}", "      config:"]
    lines += [f"        {key}: {_json(value)}" for key, value in config.items()]
    return indent("".join(line + _newline(text) for line in lines), " " * column)


def _without_brackets(text: str, empty: Node | None) -> str:
    """A file with no entries, ready to have one appended."""
    if empty:
        rest = text[empty.end_mark.index :]
        text = text[: empty.start_mark.index] + (rest if rest.strip() else "")
    return text + _newline(text) if text and not text.endswith("\n") else text


def _cut(text: str, sequence: SequenceNode, index: int) -> str:
    items = sequence.value
    start, stop = items[index].start_mark.index, _end(items[index])
    if sequence.flow_style:
        comma = re.compile(r"\s*, ?").match(text, stop)
        return text[:start] + text[comma.end() if comma else stop :]
    start = _line_start(text, text.rindex("-", 0, start))
    stop = text.find("\n", stop - 1) + 1 or len(text)
    # DSH does not start on a file that holds no list.
    return text[:start] + ("[]" + _newline(text) if len(items) == 1 else "") + text[stop:]


def _end(node: Node) -> int:
    """Where its own text ends. A block's end mark lies beyond the comments that follow it."""
    if isinstance(node, ScalarNode) or getattr(node, "flow_style", False):
        return node.end_mark.index
    return _end(node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1])


def _value(mapping: Node, key: str) -> Any:
    return next(value for name, value in mapping.value if name.value == key)


def _line_start(text: str, index: int) -> int:
    return text.rfind("\n", 0, index) + 1


def _above_comments(text: str, at: int) -> int:
    """Comments right above an entry belong to it."""
    while at and text[_line_start(text, at - 1) : at].lstrip().startswith("#"):
        at = _line_start(text, at - 1)
    return at


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _checked(text: str, expected: list[dict[str, Any]]) -> str:
    try:
        if entries(text) == expected:
            return text
    except BadPatch:
        pass
    raise BadPatch("its layout cannot be edited safely; write it as a plain YAML list")
