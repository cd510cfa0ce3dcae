"""Replacing parts of a text, and leaving the rest as it is."""

from collections.abc import Iterable
from typing import NamedTuple


class Edit(NamedTuple):
    """The text to put in place of that between two offsets. Equal offsets insert it."""

    start: int
    end: int
    text: str


def splice(text: str, edits: Iterable[Edit]) -> str:
    """Apply the edits. Insertions at one place keep their order."""
    pieces = []
    position = 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        pieces.append(text[position : edit.start])
        pieces.append(edit.text)
        position = edit.end
    pieces.append(text[position:])
    return "".join(pieces)
