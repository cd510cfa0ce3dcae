"""Why a run failed, from the symptoms in its log."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from elyra_shm.advice.evidence import Evidence
from elyra_shm.explain.logs import Line
from elyra_shm.explain.symptoms import (
    BUS_ERROR,
    EVICTED_FOR_RAM,
    FAILED_FULL,
    NO_SPACE,
    SEEN_FULL,
    SHORT_WRITE,
    Cause,
    Symptom,
    symptom_of,
)
from elyra_shm.size import InvalidSize, Size

LONGEST_QUOTE = 400
_WATCHER = "elyra-shm: "
# The watcher's last line keeps this form in every release.
_AMOUNT = r"[\d.]{1,9} [kKMGT]?i?B"
_WATCHER_END = re.compile(
    rf"elyra-shm: (ok|failed|lost|out-of-shm|out-of-ram): (?:/dev/shm peaked at ({_AMOUNT})"
    rf"(?: of ({_AMOUNT})|, no cap), RAM at ({_AMOUNT})(?: of ({_AMOUNT}))?)?"
)
_TRACEBACK_LINES = 20
_STEP_FILE = re.compile(r"executing .{1,20} using '(?:python3|papermill|Rscript) (\w[\w.-]*)[ ']")
_ERROR = re.compile(r"(?:Error|Exception):")
# These come after the error that matters. The first is Elyra's, for a log that it never wrote.
_AFTERMATH = re.compile(
    r"FileNotFoundError: .*\.log'|(?:CalledProcess|PapermillExecution|ChildFailed)Error"
)
# These say that another process died or stopped answering, which a full /dev/shm can cause.
_SECOND_HAND = re.compile(
    r"(?i)exited unexpectedly|terminated|nccl|broken ?p|EOFError|connection ?reset|time(d )?out"
    r"|engine core|died"
)


@dataclass(frozen=True)
class Diagnosis:
    cause: Cause | Literal["unknown"]
    certain: bool = False
    #: The symptom that decided it, if one did.
    symptom: Symptom | None = None
    evidence: tuple[Line, ...] = ()
    #: The most that the log asks of /dev/shm. The step may need more.
    needed_bytes: int | None = None
    #: What the log shows for certain besides, with another cause.
    also: tuple[tuple[Symptom, Line], ...] = ()
    #: The run, as our watcher's last line tells it.
    watched: Evidence | None = None
    #: The file that Elyra ran.
    step_file: str | None = None

    @property
    def shortage(self) -> Literal["out-of-shm", "out-of-ram"] | None:
        """What the step ran out of, where the evidence is enough to give it more of that."""
        symptom = self.symptom
        if not symptom or symptom.is_warning or symptom == EVICTED_FOR_RAM:
            return None
        if symptom.cause == "out-of-shm":  # auto does no harm if the guess is wrong
            return "out-of-shm"
        return "out-of-ram" if symptom.cause == "out-of-ram" and self.certain else None


@dataclass
class _Sign:
    """All the lines with one symptom."""

    symptom: Symptom
    first: Line
    last: Line
    #: The place of the last among all lines, as many can have one number.
    order: int = 0
    #: The line of code that failed, if it names /dev/shm.
    source: Line | None = None


@dataclass
class _Notes:
    """What is kept of a log, which does not grow with it."""

    signs: dict[str, _Sign] = field(default_factory=dict)
    #: The largest request, where a whole need beats any single allocation.
    request: tuple[Symptom, Line] | None = None
    error: Line | None = None
    watcher_end: Line | None = None
    watched: Evidence | None = None
    names_shm: Line | None = None
    watcher_saw_it_fill: bool = False
    step_file: str | None = None

    def add(self, order: int, line: Line) -> None:
        symptom = symptom_of(line.text)
        above = self.names_shm
        if symptom and symptom in (NO_SPACE, SHORT_WRITE):
            if above and line.number - above.number <= _TRACEBACK_LINES:
                self.signs.setdefault(symptom.what, _Sign(symptom, line, line)).source = above
            elif symptom == SHORT_WRITE:
                symptom = None
        elif not symptom and re.search("['\"]/dev/shm", line.text):
            self.names_shm = line
        if symptom:
            sign = self.signs.setdefault(symptom.what, _Sign(symptom, line, line))
            sign.last, sign.order = line, order
            if len(line.text) <= LONGEST_QUOTE < len(sign.first.text):
                sign.first = line  # papermill first logs a whole traceback as one line
            if symptom.asked_bytes and (not self.request or _ask(symptom) > _ask(self.request[0])):
                self.request = symptom, line
            self.watcher_saw_it_fill |= symptom in (SEEN_FULL, FAILED_FULL)
        elif _ERROR.search(line.text) and not _AFTERMATH.search(line.text):
            self.error = line
        if match := _WATCHER_END.search(line.text):
            self.watcher_end, self.watched = line, _watched_run(match)
        elif match := _STEP_FILE.search(line.text):
            self.step_file = match[1]


def diagnose(lines: Iterable[Line]) -> Diagnosis:
    """Return the cause that a log's lines point to, and those that show it."""
    notes = _Notes()
    for order, line in enumerate(lines):
        notes.add(order, line)
    watched = notes.watched.outcome if notes.watched else None
    signs = [s for s in notes.signs.values() if watched != "ok" or s.symptom.certain]
    if not signs:
        return _without_symptom(notes)
    best = _weightiest(signs, watched)
    symptom, lacks_shm = best.symptom, best.symptom.cause == "out-of-shm"
    request = notes.request if lacks_shm else None
    if symptom.is_warning:
        certain = symptom.certain and not notes.error
    else:
        certain = symptom.certain or (
            lacks_shm and notes.watcher_saw_it_fill and _WATCHER not in best.first.text
        )
    evidence = [best.first, best.source, request and request[1], notes.watcher_end]
    evidence += [s.first for s in signs if s.symptom.cause == symptom.cause and not symptom.certain]
    evidence += [notes.error] if symptom.is_warning or symptom == FAILED_FULL else []
    evidence += [s.first for s in signs if s.symptom.is_warning and symptom.may_be_either]
    others = [s for s in signs if s.symptom.certain and s.symptom.cause != symptom.cause]
    return Diagnosis(
        symptom.cause,
        certain,
        symptom,
        _in_order(evidence),
        needed_bytes=request[0].asked_bytes if request else None,
        also=tuple((sign.symptom, sign.first) for sign in others),
        watched=notes.watched,
        step_file=notes.step_file,
    )


def _weightiest(signs: list[_Sign], watched: str | None) -> _Sign:
    last_look_alike = max((s.order for s in signs if s.symptom.cause == "other"), default=-1)

    def weight(sign: _Sign) -> tuple[int, ...]:
        symptom = sign.symptom
        # A program can get over a look-alike, such as a full GPU, and never over a bus error.
        is_last_word = symptom == BUS_ERROR and sign.order > last_look_alike
        return (
            not symptom.is_warning,
            symptom.certain and symptom.cause == watched,
            symptom.certain and symptom.cause == "out-of-ram",  # more /dev/shm would not cure it
            symptom.certain and symptom.cause == "out-of-shm",
            is_last_word,
            symptom.certain,
            not symptom.may_be_either,
            _WATCHER not in sign.first.text,  # the job's own words say more
            symptom.cause == "out-of-shm",  # launchers kill the processes that are left
            sign.order,
        )

    return max(signs, key=weight)


def _without_symptom(notes: _Notes) -> Diagnosis:
    error = None if notes.watched and notes.watched.outcome == "ok" else notes.error
    is_own_error = error and not _SECOND_HAND.search(error.text)
    return Diagnosis(
        "other" if is_own_error else "unknown",
        evidence=_in_order([error, notes.watcher_end]),
        watched=notes.watched,
        step_file=notes.step_file,
    )


def _watched_run(line: re.Match[str]) -> Evidence:
    outcome: Any = line[1]
    peak, room, ram, limit = (_bytes_in(amount or "0 B") for amount in line.groups()[1:])
    return Evidence(
        outcome, room, peak, 0, ram, limit or None, no_cap=not room, is_measured=bool(line[2])
    )


def _bytes_in(amount: str) -> int:
    try:
        return Size(amount).bytes or 0
    except InvalidSize:  # under a megabyte
        return 0


def _ask(symptom: Symptom) -> tuple[bool, int]:
    return symptom.asked_in_all, symptom.asked_bytes or 0


def _in_order(lines: Iterable[Line | None]) -> tuple[Line, ...]:
    return tuple(
        sorted(dict.fromkeys(filter(None, lines)), key=lambda line: line.number or math.inf)
    )
