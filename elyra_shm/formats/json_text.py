"""JSON text: parsed within limits, and edited without touching any other byte."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from elyra_shm.errors import MAX_DEPTH, BadContent, TooDeep
from elyra_shm.formats.edits import Edit, splice

#: The path to a value: the keys of objects and the indexes of arrays.
Keys = tuple[str | int, ...]

_BLANK = re.compile(r"[ \t\r\n]*")
_decoder = json.JSONDecoder()


class _Member(NamedTuple):
    """Where a value of an object or array lies, and the white space before its key."""

    indent: str
    start: int
    end: int


def parse(text: str | bytes) -> Any:
    """Return the document, or raise BadContent, which says where it is wrong."""
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        cut_short = error.msg.startswith("Unterminated") or not error.doc[error.pos :].strip()
        cause = "it seems cut short" if cut_short else error.msg.lower().removesuffix(" at")
        raise BadContent(
            f"it is not valid JSON at line {error.lineno}, column {error.colno}: {cause}. "
            "Mend it there, or restore an earlier copy."
        ) from None
    except RecursionError:
        raise TooDeep from None
    except ValueError:
        raise BadContent("it holds a number too long to read, or bytes that are no text.") from None
    _check_depth(document)
    return document


def _check_depth(document: object) -> None:
    level = [document]
    for _ in range(MAX_DEPTH + 1):
        below: list[object] = []
        for item in level:
            if isinstance(item, dict):
                below += item.values()
            elif isinstance(item, list):
                below += item
        level = below
    if level:
        raise TooDeep


def set_values(text: str, values: Mapping[Keys, object]) -> str:
    """Give each path its value, making the objects that a path lacks."""
    return splice(text, _edits(text, _skip(text, 0), list(values.items())))


def _edits(text: str, start: int, values: list[tuple[Keys, object]]) -> Iterator[Edit]:
    """Yield the edits that give the value at `start` these values, by their paths from there."""
    if not _can_hold(text[start], values[0][0]):
        yield Edit(start, _end_of_value(text, start), _nested(values))
        return
    members = _members(text, start)
    below: dict[str | int, list[tuple[Keys, object]]] = {}
    for keys, value in values:
        below.setdefault(keys[0], []).append((keys[1:], value))
    added = []
    for key, rest in below.items():
        if key in members:
            yield from _edits(text, members[key].start, rest)
        else:
            added.append(f"{json.dumps(key)}: {_nested(rest)}")
    if added and members:
        last = max(members.values(), key=lambda member: member.end)
        yield Edit(last.end, last.end, "".join(f",{last.indent}{member}" for member in added))
    elif added:
        yield Edit(start + 1, start + 1, ", ".join(added))


def _can_hold(first_character: str, keys: Keys) -> bool:
    """Whether a value that starts so is the object or array that the path leads into."""
    if not keys:
        return False
    bracket = "{" if isinstance(keys[0], str) else "["
    return first_character == bracket


def _members(text: str, start: int) -> dict[str | int, _Member]:
    """Find where each value of an object or array lies. Of two equal keys the last counts."""
    members: dict[str | int, _Member] = {}
    position = start  # of the bracket or the comma before a member
    while text[position] not in "}]":
        begin = _skip(text, position + 1)
        if text[begin] in "}]":  # it is empty
            break
        indent = text[position + 1 : begin]
        key: str | int = len(members)
        if text[start] == "{":
            key, key_end = _decoder.raw_decode(text, begin)
            colon = _skip(text, key_end)
            begin = _skip(text, colon + 1)
        end = _end_of_value(text, begin)
        members[key] = _Member(indent, begin, end)
        position = _skip(text, end)
    return members


def _end_of_value(text: str, start: int) -> int:
    return _decoder.raw_decode(text, start)[1]


def _skip(text: str, position: int) -> int:
    """Return the first position from here on that is not white space."""
    blank = _BLANK.match(text, position)
    return blank.end() if blank else position


def _nested(values: list[tuple[Keys, object]]) -> str:
    """Return the JSON of a new value that has each of these under its path."""
    holder: dict[str | int, Any] = {}  # under "", as a path may be empty
    for keys, value in values:
        path = ("", *keys)
        parent = holder
        for key in path[:-1]:
            parent = parent.setdefault(key, {})
        parent[path[-1]] = value
    return json.dumps(holder[""], ensure_ascii=False)
