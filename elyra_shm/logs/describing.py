"""The words and the evidence of a cause, once it has been chosen."""

import math
import re
import signal
from collections.abc import Iterable
from dataclasses import replace

from elyra_shm.logs import causes
from elyra_shm.logs.facts import Cause, Line, Stage
from elyra_shm.logs.notes import Notes, Sighting
from elyra_shm.logs.quoting import quoted, shortened
from elyra_shm.logs.tracebacks import Raised, Weight

_LONGEST_MESSAGE = 120
_QUOTED_LAST_LINES = 3
_SEEN_FULL_CODES = (causes.NEARLY_FULL.code, causes.FAILED_WHILE_FULL.code)
_STAGE_FAILURES: dict[Stage | None, str] = {
    "launcher": "it failed before its own code ran",
    "shell": "it failed before its own code ran",
    "bootstrapper": "Elyra's bootstrapper failed before the step's own code ran",
    "inputs": "Elyra could not fetch its inputs",
    "outputs": "Elyra could not upload its outputs",
}
_MISSING_MODULE = re.compile(r"No module named '?([\w.]{1,200})")
_MISSING_FILE = re.compile(
    r"(?:No such file or directory|No such file|cannot open file):? '([^']{1,200})'"
    r"|^(\S{1,200}) not found\.$"  # NumPy
)


def from_sighting(
    notes: Notes, best: Sighting, sightings: list[Sighting], error: Raised | None
) -> Cause:
    """Return the cause of a sighting, with the other lines that bear it out."""
    cause = best.cause
    if best.line.cell:
        cause = replace(cause, what=f"{cause.what}, in cell {best.line.cell}")
    lines = [evidence_of(best)]
    if best.source:
        lines.append(quoted(best.source))
    if not cause.certain:
        alike = [seen for seen in sightings if seen.cause.kind == cause.kind]
        warnings = [seen for seen in sightings if seen.cause.is_warning and cause.may_be_shm]
        lines += map(evidence_of, alike + warnings)
    if error and error.weight > Weight.SECOND_HAND and error.line != best.line:
        lines.append(quoted(error.line))
    if cause.kind == "out-of-shm":
        if notes.request:
            cause = replace(cause, asked_bytes=notes.request.cause.asked_bytes)
            lines.append(evidence_of(notes.request))
        is_the_jobs_word = cause.code not in causes.WATCHER_CODES and not cause.is_warning
        if is_the_jobs_word and any(code in notes.sightings for code in _SEEN_FULL_CODES):
            cause = replace(cause, certain=True)
    if notes.watcher_line and cause.kind != "other":
        lines.append(quoted(notes.watcher_line))
    return replace(cause, evidence=_in_order(lines))


def from_error(notes: Notes, error: Raised) -> Cause:
    """Return an exception as the cause, with the place in the code that raised it."""
    what = error.name + _where(error)
    if error.message:
        what += ": " + shortened(error.message, _LONGEST_MESSAGE)
    lines = [error.place.line, error.line] if error.place else [error.line]
    if not error.message or error.message.endswith(":"):  # it goes on in the next lines
        lines += [line for line in notes.stages.last_lines if line.number > error.line.number][:1]
    cause = replace(
        causes.EXCEPTION,
        what=what,
        evidence=tuple(quoted(line, error.name.lower()) for line in lines),
        may_be_shm=error.worker_died,
    )
    if notes.stages.stage not in (None, "job"):
        return replace(cause, what=f"{_STAGE_FAILURES[notes.stages.stage]}, with {what}")
    if module := _MISSING_MODULE.search(error.message):
        path = module[1].replace(".", "/") + ".py"
        return replace(cause, missing_file=path, fix=causes.MISSING_MODULE_FIX)
    if file := _MISSING_FILE.search(error.message):
        path = shortened(file[1] or file[2])
        return replace(cause, missing_file=path, fix=causes.MISSING_FILE_FIX)
    return cause


def _where(error: Raised) -> str:
    places = []
    if error.place:
        places.append(f" at {shortened(error.place.file)}, line {error.place.number}")
    if error.line.cell:
        places.append(f" in cell {error.line.cell}")
    elif error.execution_count:
        places.append(f" in the cell In [{error.execution_count}]")
    return ",".join(places)


def from_exit(notes: Notes, sightings: list[Sighting]) -> Cause | None:
    """Return the job's status and last words as the cause, if it is known to have failed."""
    stages = notes.stages
    lines = list(stages.last_lines)[-_QUOTED_LAST_LINES:]
    if stages.return_line:
        lines.append(stages.return_line)
    if not stages.return_code or not lines:
        return None
    if stages.return_code < 0:
        what = f"it was ended by {_signal_name(-stages.return_code)}"
    else:
        what = f"it exited with status {stages.return_code}"
    if stages.last_lines:
        last = shortened(stages.last_lines[-1].text.strip(), _LONGEST_MESSAGE)
        what += f", after printing: {last}"
    was_nearly_full = any(seen.cause.code == causes.NEARLY_FULL.code for seen in sightings)
    evidence = tuple(quoted(line) for line in lines)
    return replace(causes.EXIT, what=what, evidence=evidence, may_be_shm=was_nearly_full)


def _signal_name(number: int) -> str:
    try:
        return signal.Signals(number).name
    except ValueError:
        return f"signal {number}"


def evidence_of(seen: Sighting) -> Line:
    """Return the line of a sighting, as it may be shown."""
    return quoted(seen.line, seen.sign.clue)


def _in_order(lines: Iterable[Line]) -> tuple[Line, ...]:
    """Return each line once, as in the log, and a pod's status last."""
    distinct = dict.fromkeys(lines)
    return tuple(sorted(distinct, key=lambda line: line.number or line.cell or math.inf))
