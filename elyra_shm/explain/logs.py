"""The lines that matter in a log or in a notebook's outputs, read in bounded memory."""

import codecs
import itertools
import json
import json.scanner
import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import IO, NamedTuple

from elyra_shm.errors import BadContent
from elyra_shm.explain.symptoms import CLUES, MAX_LINE
from elyra_shm.formats.files import MAX_FILE_BYTES
from elyra_shm.formats.shapes import Json, dig, records

_BLOCK_BYTES = 2**18
_OVERLAP = 1000  # between the pieces of a long line; no message is longer
_WANTED = (*CLUES, "error:", "exception:", "executing ")
_ARCHIVES = (b"PK\x03\x04", b"\x1f\x8b")
_NOTEBOOK = re.compile(r'\s*\{\s*"(?:cells|metadata|nbformat\w*)"')
# JSON logs, such as Docker's, spell the escape character out.
_COLOUR = re.compile(r"(?:\x1b|\\u001[bB])\[[0-9;?]{0,30}[A-Za-z]")
_QUOTED_CODE = re.compile(r"(?:-+> *|  +)\d+ ")  # in IPython's tracebacks


class Line(NamedTuple):
    #: In the file, as `grep -n` counts.
    number: int
    text: str
    #: In a notebook, the cell that printed it, counted from 1.
    cell: int | None = None


def lines_of(file: IO[bytes]) -> Iterator[Line]:
    """Yield the lines that may show a symptom or an error, or that name the step's file."""
    head = file.read(_BLOCK_BYTES)
    if head.startswith(_ARCHIVES):
        raise BadContent("it is an archive. Unpack it, or pipe it in with zcat.")
    is_wide = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # PowerShell's `>`
    chunks = itertools.chain([head], iter(partial(file.read, _BLOCK_BYTES), b""))
    blocks = codecs.iterdecode(chunks, "utf-16" if is_wide else "utf-8-sig", "replace")
    start = next(blocks, "")
    if _NOTEBOOK.match(start):
        start += "".join(itertools.islice(blocks, MAX_FILE_BYTES // _BLOCK_BYTES))
        if cells := _cells(start):
            return _notebook_lines(cells)
    return _log_lines(itertools.chain([start], blocks))


def _log_lines(blocks: Iterable[str]) -> Iterator[Line]:
    number, rest = 1, ""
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
    text = _COLOUR.sub("", text) if "\x1b" in text or "\\u001" in text else text
    text = text.replace("\N{NO-BREAK SPACE}", " ")  # in a log copied from a web page
    lowered = text.lower()
    if not (clues := [clue for clue in _WANTED if clue in lowered]):
        return
    has_clue = re.compile("|".join(map(re.escape, clues))).search
    for number, line in enumerate(text.split("\n"), first):
        if has_clue(line.lower()):
            for update in line.split("\r"):
                if not _QUOTED_CODE.match(update):
                    yield from (Line(number, p) for p in _pieces(update) if has_clue(p.lower()))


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
