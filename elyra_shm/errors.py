"""The error that is the user's to fix, and how their text is quoted in it."""

import json

_LONGEST_QUOTE = 60


class UserError(ValueError):
    """An error whose message names the cause and the fix. It is shown without a traceback."""


class FindingWarning(UserWarning):
    """A warning or hint about a step, for a caller that is a program."""


def quote(value: object) -> str:
    """Quote a value as the user typed or stored it, on one line and of bounded length."""
    try:
        text = value if isinstance(value, str) else json.dumps(value, default=repr)
    except (TypeError, ValueError, RecursionError):
        text = f"<{type(value).__name__}>"
    if len(text) > _LONGEST_QUOTE:
        text = text[:_LONGEST_QUOTE] + "..."
    return f"'{printable(text)}'"


def printable(text: str) -> str:
    """Escape control characters, so that the text cannot drive a terminal."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
