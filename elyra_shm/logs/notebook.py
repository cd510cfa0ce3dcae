"""What the cells of a notebook printed."""

import json
from collections.abc import Iterator

from elyra_shm.formats.shapes import Json, dig, records

# papermill adds these cells, which the user's own notebook does not have.
_ADDED_TAGS = ("papermill-error-cell-tag", "injected-parameters")
_HEADING = "Traceback (most recent call last)"


def cells_in(text: str) -> list[Json]:
    """Return the user's cells. A notebook that is cut short has none."""
    try:
        cells = records(json.loads(text), "cells")
    except (ValueError, RecursionError):
        return []
    return [cell for cell in cells if not _was_added(cell)]


def printed_by(cell: Json) -> Iterator[str]:
    """Yield the text of each of a cell's outputs."""
    for output in records(cell, "outputs"):
        yield _joined(output.get("text"), "")
        yield _joined(dig(output, "data", "text/plain"), "")
        if "ename" in output:
            yield _error(output)


def _error(output: Json) -> str:
    """Return an error as a traceback, which is not stored for SystemExit or by every kernel."""
    traceback = _joined(output.get("traceback"), "\n")
    if _HEADING in traceback:
        return traceback
    return f"{_HEADING}:\n{output['ename']}: {output.get('evalue', '')}\n{traceback}"


def _was_added(cell: Json) -> bool:
    tags = dig(cell, "metadata", "tags")
    return isinstance(tags, list) and any(tag in tags for tag in _ADDED_TAGS)


def _joined(text: object, separator: str) -> str:
    """Return a text that is stored whole, or as a list of lines."""
    parts = text if isinstance(text, list) else [text]
    return separator.join(part for part in parts if isinstance(part, str))
