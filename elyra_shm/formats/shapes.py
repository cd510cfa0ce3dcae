"""Walking parsed JSON and YAML whose shape nobody has checked, and splicing their text."""

from collections.abc import Iterable
from typing import Any, NamedTuple

Json = dict[str, Any]


def dig(value: object, *keys: object) -> Any:
    """Return the value under a path of keys, or None if the path breaks off."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) and isinstance(key, str) else None
    return value


def mapping(value: object, *keys: object) -> Json:
    found = dig(value, *keys)
    return found if isinstance(found, dict) else {}


def records(value: object, *keys: object) -> list[Json]:
    found = dig(value, *keys)
    return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []


def text(value: object, *keys: object) -> str:
    found = dig(value, *keys)
    return found if isinstance(found, str) else ""


def texts(value: object, *keys: object) -> tuple[str, ...]:
    found = dig(value, *keys)
    return tuple(item for item in found if isinstance(item, str)) if isinstance(found, list) else ()


def scaled(value: object, factor: int = 1) -> int | None:
    """Return a positive number, or one written as text, times `factor`; otherwise None."""
    if isinstance(value, bool) or not isinstance(value, (int, float, str)):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    return round(number * factor) if 0 < number < 1e18 else None


class Edit(NamedTuple):
    start: int
    end: int
    text: str


def splice(text: str, edits: Iterable[Edit]) -> str:
    """Apply the edits. Insertions at one place keep their order."""
    pieces, position = [], 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        pieces += [text[position : edit.start], edit.text]
        position = edit.end
    return "".join([*pieces, text[position:]])
