"""The errors that are the user's to fix, and how their text is quoted in them."""

import json

MAX_DEPTH = 100  # of JSON and YAML

_LONGEST_QUOTE = 60


class UserError(ValueError):
    """An error whose message names the cause and the fix. It is shown without a traceback."""


class BadContent(UserError):
    """Something wrong inside a file. Whoever knows the file's name adds it."""


class NotAPipeline(BadContent):
    """The file is something else altogether."""


class Unsupported(BadContent):
    """The file is a pipeline of a kind that we do not read."""


class OtherTool(Unsupported):
    """The file is named .pipeline, and is not Elyra's."""


class TooDeep(BadContent):
    """The file nests more than MAX_DEPTH levels."""

    def __init__(self) -> None:
        super().__init__(f"it nests more than {MAX_DEPTH} levels deep, which no pipeline does.")


class Absent(UserError):
    """A server has no such thing."""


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
    return "".join(map(_printable_character, text))


def _printable_character(character: str) -> str:
    return character if character.isprintable() else ascii(character).strip("'")
