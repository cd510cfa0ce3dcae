"""The lines that matter in a log or in a notebook's outputs, read in bounded memory."""

import codecs
import contextlib
import itertools
import json
import json.scanner
import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import IO, NamedTuple

from elyra_shm.errors import BadContent
from elyra_shm.explain.symptoms import MAX_LINE, clues_in, symptom_of
from elyra_shm.formats.files import MAX_FILE_BYTES
from elyra_shm.formats.shapes import Json, dig, records

_BLOCK_BYTES = 2**18
_OVERLAP = 1000  # between the pieces of a long line; no message is longer
_OTHER_WORDS = ("error:", "exception:", "executing ")
# zip, gzip, bzip2, xz and zstd
_ARCHIVES = (b"PK\x03\x04", b"\x1f\x8b", b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")
# What `kubectl logs --prefix --timestamps` and a container runtime put before each line.
_WRAPPING = re.compile(r"(?:\[pod/\S+\] )?(?:\d{4}-\d\d-\d\dT\S+ (?:std(?:out|err) [FP] )?)?")
_JSON_TEXT_KEYS = ("log", "message", "msg", "textPayload")
_NOTEBOOK = re.compile(r'\s*\{\s*"(?:cells|metadata|nbformat\w*)"')
# JSON logs, such as Docker's, spell the escape character out.
_COLOUR = re.compile(r"(?:\x1b|\\u001[bB])\[[0-9;?]{0,30}[A-Za-z]")
_QUOTED_CODE = re.compile(r"(?:-+> *|  +)\d+ ")  # in IPython's tracebacks


class Line(NamedTuple):
    #: In the file, as `grep -n` counts. 0 is for the status of a pod.
    number: int
    text: str
    #: In a notebook, the cell that printed it, counted from 1.
    cell: int | None = None


def lines_of(file: IO[bytes]) -> Iterator[Line]:
    """Yield the lines that may show a symptom or an error, or that name the step's file."""
    head = file.read(_BLOCK_BYTES)
    if head.startswith(_ARCHIVES):
        raise BadContent("it is an archive, or compressed. Unpack it, or pipe it in with zcat.")
    is_wide = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # PowerShell's `>`
    chunks = itertools.chain([head], iter(partial(file.read, _BLOCK_BYTES), b""))
    blocks = codecs.iterdecode(chunks, "utf-16" if is_wide else "utf-8-sig", "replace")
    start = next(blocks, "")
    if _NOTEBOOK.match(start):
        start += "".join(itertools.islice(blocks, MAX_FILE_BYTES // _BLOCK_BYTES))
        if cells := _cells(start):
            return _notebook_lines(cells)
    lines = log_lines(itertools.chain([start], blocks))
    return _unless_binary(lines) if "\0" in start else lines


def without_colour(text: str) -> str:
    return _COLOUR.sub("", text) if "\x1b" in text or "\\u001" in text else text


def _unless_binary(lines: Iterable[Line]) -> Iterator[Line]:
    """Yield the lines of a file with zero bytes, as the log of a crash may be, if any counts."""
    is_log = False
    for line in lines:
        is_log = is_log or (symptom_of(line.text) is not None and "\0" not in line.text)
        yield line
    if not is_log:
        raise BadContent("it is a binary file. Give the step's log, as text in UTF-8.")


def log_lines(blocks: Iterable[str], number: int = 1) -> Iterator[Line]:
    """Like `lines_of`, for a log's text in blocks, whose first line has this number."""
    rest = ""
    for block in blocks:
        text = rest + block
        end = max(text.rfind("\n"), text.rfind("\r")) + 1
        done, rest = (text, text[-_OVERLAP:]) if len(text) - end > MAX_LINE else _cut(text, end)
        yield from _wanted(done, number)
        number += done.count("\n")
    yield from _wanted(rest, number)


def _cut(text: str, position: int) -> tuple[str, str]:
    return text[:position], text[position:]


def _wanted(text: str, first: int) -> Iterator[Line]:
    """Yield the text's lines that have a clue. A progress bar's updates share a line's number."""
    text = without_colour(text).replace("\N{NO-BREAK SPACE}", " ")  # as copied from a web page
    if not (clues := _clues(text) + [r"\\u00"] * ("\\u00" in text)):  # JSON can hide a clue
        return
    has_clue = re.compile("|".join(clues)).search
    for number, line in enumerate(text.split("\n"), first):
        if has_clue(line.lower()):
            for update in re.split("[\r\n]", _unwrapped(line)):
                if not _QUOTED_CODE.match(update):
                    yield from (Line(number, piece) for piece in _pieces(update) if _clues(piece))


def _clues(text: str) -> list[str]:
    lowered = text.lower()
    return clues_in(lowered) + [word for word in _OTHER_WORDS if word in lowered]


def _unwrapped(line: str) -> str:
    """Return what a program printed, without what a collector of logs put around it."""
    line = _WRAPPING.sub("", line, count=1)
    if line.startswith("{"):
        with contextlib.suppress(ValueError, RecursionError):
            record = json.loads(line)
            # The other values too, as a logger keeps a traceback beside its message.
            if any(key in record for key in _JSON_TEXT_KEYS):
                return "\n".join(value for value in record.values() if isinstance(value, str))
    return line


def _pieces(line: str) -> Iterator[str]:
    for start in range(0, max(len(line) - _OVERLAP, 1), MAX_LINE - _OVERLAP):
        yield line[start : start + MAX_LINE].strip()


class _Text(str):
    """A string of a JSON file that knows its line."""

    __slots__ = ("number",)
    number: int


def _cells(text: str) -> list[Json]:
    """Return a notebook's cells. One that is cut short has none, and is read as a log."""
    number, position = 1, 0

    def parse_string(source: str, start: int, strict: bool) -> tuple[str, int]:
        nonlocal number, position
        value, end = json.decoder.scanstring(source, start, strict)  # type: ignore[attr-defined]
        number, position = number + source.count("\n", position, start), start
        located = _Text(value)
        located.number = number
        return located, end

    decoder = json.JSONDecoder()
    vars(decoder)["parse_string"] = parse_string
    vars(decoder)["scan_once"] = json.scanner.py_make_scanner(decoder)  # type: ignore[attr-defined]
    try:
        return list(records(decoder.decode(text), "cells"))
    except (ValueError, RecursionError):
        return []


def _notebook_lines(cells: list[Json]) -> Iterator[Line]:
    for index, cell in enumerate(cells, 1):
        for output in records(cell, "outputs"):
            for number, text in _printed(output):
                yield from (Line(number, line.text, index) for line in _wanted(text, number))


def _printed(output: Json) -> Iterator[tuple[int, str]]:
    for part in (output.get("text"), dig(output, "data", "text/plain"), output.get("traceback")):
        texts = part if isinstance(part, list) else [part]
        yield from ((text.number, text) for text in texts if isinstance(text, _Text))
    if isinstance(value := output.get("evalue"), _Text) and not output.get("traceback"):
        yield value.number, f"{output.get('ename')}: {value}"
