"""The words that make a line worth reading. Most of a long log has none, and is passed over."""

import re
from collections.abc import Iterable

from elyra_shm.logs import notes, signs, stages, tracebacks

#: In lower case. A line with none of them can only be one of the last lines.
CLUES = signs.CLUES.union(stages.CLUES, tracebacks.CLUES, notes.CLUES)

_JSON_ESCAPE = "\\u00"  # which can hide any clue
_SIGNAL_STATUS = r"\W+-?(?:13\d|[79]|11)\b"
# These words are so common that they count only as part of a pattern.
_PATTERNS = {
    "code": f"code{_SIGNAL_STATUS}",
    "status": f"status{_SIGNAL_STATUS}",
    "killed": r"killed(?:(?<![a-z]killed)|(?<=oomkilled))",
}


def clues_in(text: str) -> set[str]:
    """Return the clues that a text may have."""
    if _JSON_ESCAPE in text:
        return {*CLUES, _JSON_ESCAPE}
    # Clues are in ASCII, in which changing the case and searching are several times as fast.
    lowered = text.encode("ascii", "replace").decode().lower()
    return {clue for clue in CLUES if clue in lowered and re.search(_pattern(clue), lowered)}


def pattern_of(clues: Iterable[str]) -> re.Pattern[str]:
    """Return a pattern that finds any of the clues in a line that is in lower case."""
    return re.compile("|".join(sorted(map(_pattern, clues))) or "(?!)")


def _pattern(clue: str) -> str:
    return _PATTERNS.get(clue) or re.escape(clue)
