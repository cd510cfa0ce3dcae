"""Walking parsed JSON and YAML whose shape nobody has checked."""

from typing import Any

Json = dict[str, Any]

_LARGEST_NUMBER = 1e18


def dig(value: object, *keys: object) -> Any:
    """Return the value under a path of keys, or None if the path breaks off."""
    for key in keys:
        if not (isinstance(value, dict) and isinstance(key, str)):
            return None
        value = value.get(key)
    return value


def mapping(value: object, *keys: object) -> Json:
    """Return the object under a path of keys, or else an empty one."""
    found = dig(value, *keys)
    return found if isinstance(found, dict) else {}


def items(value: object, *keys: object) -> list[Any]:
    """Return the list under a path of keys, or else an empty one."""
    found = dig(value, *keys)
    return found if isinstance(found, list) else []


def records(value: object, *keys: object) -> list[Json]:
    """Return the objects in the list under a path of keys."""
    return [item for item in items(value, *keys) if isinstance(item, dict)]


def text(value: object, *keys: object) -> str:
    """Return the text under a path of keys, or else an empty one."""
    found = dig(value, *keys)
    return found if isinstance(found, str) else ""


def texts(value: object, *keys: object) -> tuple[str, ...]:
    """Return the texts in the list under a path of keys."""
    return tuple(item for item in items(value, *keys) if isinstance(item, str))


def scaled(value: object, factor: int = 1) -> int | None:
    """Return a positive number, or one written as text, times `factor`; otherwise None."""
    if isinstance(value, bool) or not isinstance(value, (int, float, str)):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    return round(number * factor) if 0 < number < _LARGEST_NUMBER else None
