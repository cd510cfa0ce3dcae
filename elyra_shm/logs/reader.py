"""Read a log, a failed notebook or a pod's message, in memory that does not grow with it."""

import codecs
import copy
import itertools
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import IO

from elyra_shm.decoding import encoding_of
from elyra_shm.errors import BadContent
from elyra_shm.formats.files import MAX_FILE_BYTES
from elyra_shm.formats.shapes import Json
from elyra_shm.logs import notebook, notes, signs, stages, tracebacks
from elyra_shm.logs.clues import clues_in, pattern_of
from elyra_shm.logs.facts import Line, LogFacts
from elyra_shm.logs.text import OVERLAP, plain, printed_lines
from elyra_shm.logs.weighing import facts_of

_BLOCK_BYTES = 2**18
_LONGEST_UNFINISHED_LINE = 2**16
# Of a run of lines with no clue, only the last are read: enough to tell that it was a long run.
_QUIET_LINES = tracebacks.NEARBY_LINES + stages.LAST_LINES
# zip, gzip, bzip2, xz and zstd
_ARCHIVES = (b"PK\x03\x04", b"\x1f\x8b", b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")
_NOTEBOOK = re.compile(r'\s*\{\s*"(?:cells|metadata|nbformat\w*)"')


class LogReader:
    """Takes a log in pieces of any size, and tells at any time what it shows so far."""

    def __init__(self, first_line: int = 1) -> None:
        self._notes = notes.Notes()
        self._number = first_line
        self._unfinished = ""
        self._status: list[Line] = []

    def add(self, text: str) -> None:
        """Read the next piece of the log."""
        text = self._unfinished + text
        end = max(text.rfind("\n"), text.rfind("\r")) + 1
        if len(text) - end > _LONGEST_UNFINISHED_LINE:
            finished = text
            self._unfinished = text[-OVERLAP:]
        else:
            finished = text[:end]
            self._unfinished = text[end:]
        _read(self._notes, finished, self._number)
        self._number += finished.count("\n")

    def add_status(self, message: str) -> None:
        """Read the pod's or the workflow's message, which counts as coming after the log."""
        lines = printed_lines(plain(message[:_LONGEST_UNFINISHED_LINE]))
        self._status += [Line(0, text) for text in lines]

    def facts(self) -> LogFacts:
        """Return what has been shown so far. More can be added afterwards."""
        so_far = copy.deepcopy(self._notes)
        _read(so_far, self._unfinished, self._number)
        for line in self._status:
            so_far.add_status(line)
        return facts_of(so_far)


def read_status(message: str) -> LogFacts:
    """Return what a pod's or a workflow's message shows."""
    reader = LogReader()
    reader.add_status(message)
    return reader.facts()


def read_file(file: IO[bytes]) -> LogFacts:
    """Return what a log or a notebook shows. Raise BadContent if the file is neither."""
    blocks = _decoded(file)
    start = next(blocks, "")
    if _NOTEBOOK.match(start):
        start += "".join(itertools.islice(blocks, MAX_FILE_BYTES // _BLOCK_BYTES))
        if cells := notebook.cells_in(start):
            return _read_cells(cells)
    reader = LogReader()
    for block in itertools.chain([start], blocks):
        reader.add(block)
    facts = reader.facts()
    if "\0" in start and not _quotes_text(facts):  # the log of a crash can have zero bytes too
        raise BadContent("it is a binary file. Give the step's log, as text in UTF-8.")
    return facts


def _decoded(file: IO[bytes]) -> Iterator[str]:
    head = file.read(_BLOCK_BYTES)
    if head.startswith(_ARCHIVES):
        raise BadContent("it is an archive, or compressed. Unpack it, or pipe it in with zcat.")
    was_truncated = head.startswith(b"\0\0")  # while it was written, as by logrotate
    encoding = "utf-8" if was_truncated else encoding_of(head)
    chunks = itertools.chain([head], iter(partial(file.read, _BLOCK_BYTES), b""))
    return codecs.iterdecode(chunks, encoding, "replace")


def _quotes_text(facts: LogFacts) -> bool:
    evidence = facts.cause.evidence if facts.cause else ()
    return any("\0" not in line.text for line in evidence)


def _read_cells(cells: list[Json]) -> LogFacts:
    noted = notes.Notes()
    for index, cell in enumerate(cells, 1):
        for text in notebook.printed_by(cell):
            _read(noted, text, cell=index)
    return facts_of(noted)


def _read(noted: notes.Notes, text: str, first: int = 0, cell: int | None = None) -> None:
    """Note the lines of a text, whose first has this number, or that a cell printed."""
    text = plain(text)
    clues = clues_in(text)
    rows = [row for row in signs.TABLE if row.clue in clues]
    has_clue = pattern_of(clues).search

    def matters(line: str) -> bool:
        return noted.needs_every_line or bool(clues and has_clue(line.lower()))

    for number, line in _worth_reading(enumerate(text.split("\n"), first), matters):
        for _, printed in _worth_reading(enumerate(printed_lines(line)), matters):
            noted.add(Line(0 if cell else number, printed, cell), rows)


def _worth_reading(
    lines: Iterable[tuple[int, str]], matters: Callable[[str], bool]
) -> Iterator[tuple[int, str]]:
    """Yield the numbered lines that matter, and the last lines of each run of others."""
    quiet: deque[tuple[int, str]] = deque(maxlen=_QUIET_LINES)
    for numbered in lines:
        quiet.append(numbered)
        if matters(numbered[1]):
            yield from quiet
            quiet.clear()
    yield from quiet
