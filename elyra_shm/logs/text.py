"""A log's text as its programs printed it, without what terminals and collectors add."""

import json
import re
from collections.abc import Iterator

#: A longer line is read in pieces.
MAX_LINE = 4000
#: How far those pieces overlap. No message that we look for is longer.
OVERLAP = 1000

# JSON logs, such as Docker's, spell the escape character out.
_COLOUR = re.compile(r"(?:\x1b|\\u001[bB])\[[0-9;?]{0,30}[A-Za-z]")
_WRAPPING = re.compile(
    r"(?:\[pod/\S+\] )?"  # kubectl logs --prefix
    r"(?:\d{4}-\d\d-\d\dT\S+ (?:std(?:out|err) [FP] )?)?"  # --timestamps, or a container runtime
    r"(?:\[[\w :,.+-]{19,32}\] \{\S+\} [A-Z]+ - (?:\[base\] )?)?"  # Airflow
    r"(?:\[rank\d+\]: ?)?"  # PyTorch
)
_JSON_TEXT_KEYS = ("log", "message", "msg", "textPayload")
# A piece may begin or end inside a secret, where it could not be known for one. So the
# word at each of its cut ends is dropped, up to this length.
_LONGEST_SECRET = 200


def without_colour(text: str) -> str:
    """Return the text without a terminal's escape sequences."""
    if "\x1b" in text or "\\u001" in text:
        return _COLOUR.sub("", text)
    return text


def plain(text: str) -> str:
    """Return the text without colour, and with the spaces of a web page made ordinary."""
    return without_colour(text).replace("\N{NO-BREAK SPACE}", " ")


def printed_lines(line: str) -> Iterator[str]:
    """Yield what one line of a file holds: a progress bar's updates, or a JSON record's lines."""
    for update in re.split("[\r\n]", _unwrapped(line)):
        if len(update) > MAX_LINE:
            yield from _pieces(update)
        elif update.strip():
            yield update.rstrip()


def _unwrapped(line: str) -> str:
    line = _WRAPPING.sub("", line, count=1)
    if not line.startswith("{"):
        return line
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return line
    if isinstance(record.get("log"), str):  # Docker's, whose other values are its own
        return str(record["log"])
    if not any(key in record for key in _JSON_TEXT_KEYS):
        return line
    # The other values too, as a logger keeps a traceback beside its message.
    return "\n".join(value for value in record.values() if isinstance(value, str))


def _pieces(line: str) -> Iterator[str]:
    for start in range(0, len(line) - OVERLAP, MAX_LINE - OVERLAP):
        end = start + MAX_LINE
        piece = line[start:end]
        if start > 0:
            piece = "..." + piece[:_LONGEST_SECRET].partition(" ")[2] + piece[_LONGEST_SECRET:]
        if end < len(line):
            piece = piece[:-_LONGEST_SECRET] + piece[-_LONGEST_SECRET:].rpartition(" ")[0] + "..."
        yield piece
