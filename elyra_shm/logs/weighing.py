"""Which of the things that a log shows is the cause."""

import math
import re
import signal
from collections.abc import Iterable
from dataclasses import replace

from elyra_shm.logs import causes
from elyra_shm.logs.facts import Cause, Line, LogFacts, Stage
from elyra_shm.logs.notes import Notes, Sighting
from elyra_shm.logs.quoting import quoted, shortened
from elyra_shm.logs.tracebacks import NEARBY_LINES, Raised, Weight

_LONGEST_MESSAGE = 120
_QUOTED_LAST_LINES = 3
# The watcher prints these when it likes, so their place in the log says nothing.
_WATCHER_CODES = frozenset(
    cause.code for cause in (causes.REFUSED, causes.IDLE, causes.FAILED_WHILE_FULL)
)
_SEEN_FULL_CODES = (causes.NEARLY_FULL.code, causes.FAILED_WHILE_FULL.code)
# These also follow from other causes, so they give way: the first of them most readily.
_BROAD_CODES = (
    causes.ARGO.code,
    causes.LAUNCHER.code,
    causes.DEADLINE.code,
    causes.UNSCHEDULABLE.code,
    causes.CONTAINER_START.code,
    causes.CONTAINER_CONFIG.code,
    causes.MOUNT.code,
    causes.PIP.code,
    causes.DOWNLOAD.code,
)
# What KFP and Argo do after a job can fail too, which matters only if the job did not.
_AFTERMATH_CODES = frozenset(
    cause.code
    for cause in (causes.LAUNCHER, causes.LAUNCHER_METADATA, causes.ARGO, causes.SERVICE_ACCOUNT)
)
# Mistakes in the code. A library that has run out of memory raises none of these.
_PLAIN_EXCEPTION = re.compile(
    r"(?:Name|UnboundLocal|Key|Index|Type|Value|Attribute|Import|ModuleNotFound|Syntax|Indentation"
    r"|ZeroDivision|Assertion|FileNotFound|NotImplemented)Error"
)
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


def facts_of(notes: Notes) -> LogFacts:
    """Return the cause that a log's lines point to, and all else that they show."""
    sightings = list(notes.sightings.values())
    error = _last_error(notes)
    if notes.watcher_saw_a_pass:
        sightings = [seen for seen in sightings if seen.cause.certain]
        error = None
    if notes.stages.return_code is not None:  # it ran, so the log spoke of another pod's start
        sightings = [
            seen for seen in sightings if seen.cause.stage != "pod" or not seen.line.number
        ]
    cause = _cause(notes, sightings, error)
    others = [seen for seen in sightings if seen.cause.certain and not _is_part_of(seen, cause)]
    return LogFacts(
        cause=cause,
        also=tuple(replace(seen.cause, evidence=(_quoted(seen),)) for seen in others),
        stage=_stage(notes, cause),
        return_code=notes.stages.return_code,
        last_lines=tuple(quoted(line) for line in notes.stages.last_lines),
        watcher=notes.watcher,
        step_file=notes.stages.step_file and shortened(notes.stages.step_file),
    )


def _last_error(notes: Notes) -> Raised | None:
    """Return the job's error, unless the job went on long after it and then exited."""
    error = notes.tracebacks.error
    if not error or not notes.stages.return_code or not notes.stages.last_lines:
        return error
    is_far_back = notes.job_position - error.ended > NEARBY_LINES
    is_long_message = notes.stages.last_lines[-1].text[0].isspace()  # as with a Java stack
    return None if is_far_back and not is_long_message else error


def _cause(notes: Notes, sightings: list[Sighting], error: Raised | None) -> Cause | None:
    stage = notes.stages.stage
    rivals = [seen for seen in sightings if not error or _outweighs(seen, error, stage)]
    has_raised = error is not None and error.weight == Weight.WITH_TRACEBACK
    if has_raised or notes.stages.return_code:
        rivals = [seen for seen in rivals if seen.cause.code not in _AFTERMATH_CODES]
    best = _weightiest(rivals)
    if best and not best.cause.is_warning:
        return _from_sighting(notes, best, sightings, error)
    if error:
        return _from_error(notes, error)
    if cause := _from_exit(notes, sightings):
        return cause
    return _from_sighting(notes, best, sightings, None) if best else None


def _outweighs(seen: Sighting, error: Raised, stage: Stage | None) -> bool:
    """Return whether a sign says more about the failure than the job's error does."""
    cause = seen.cause
    if cause.is_warning:
        return False
    has_ended_the_stage = stage is not None and cause.stage == stage
    if has_ended_the_stage or error.weight <= Weight.SECOND_HAND:
        return True
    is_earlier = seen.position < error.began or cause.code in _WATCHER_CODES
    if not is_earlier:
        return True
    is_sure_shortage = cause.certain and cause.kind != "other"
    return is_sure_shortage and not _PLAIN_EXCEPTION.fullmatch(error.name)


def _weightiest(sightings: list[Sighting]) -> Sighting | None:
    look_alikes = [seen for seen in sightings if seen.cause.kind == "other" and seen.cause.certain]
    last_look_alike = max((seen.position for seen in look_alikes), default=0)

    def weight(seen: Sighting) -> tuple[int, ...]:
        cause = seen.cause
        # A program can get over a look-alike, such as a full GPU, and never over a bus error.
        is_last_word = cause.code == causes.BUS_ERROR.code and seen.position > last_look_alike
        is_broad = cause.code in _BROAD_CODES
        return (
            not cause.is_warning,
            cause.certain and cause.kind == "out-of-ram",  # more /dev/shm would not cure it
            cause.code == causes.EVICTED_FOR_SHM.code,
            cause.code == causes.HUNG.code,
            cause.certain and cause.kind == "out-of-shm",
            is_last_word,
            cause.certain,
            not cause.may_be_shm,
            cause.code not in _WATCHER_CODES,  # the job's own words say more
            cause.kind == "out-of-shm",  # launchers kill the processes that are left
            _BROAD_CODES.index(cause.code) if is_broad else len(_BROAD_CODES),
            seen.position,
        )

    return max(sightings, key=weight, default=None)


def _from_sighting(
    notes: Notes, best: Sighting, sightings: list[Sighting], error: Raised | None
) -> Cause:
    cause = best.cause
    if best.line.cell:
        cause = replace(cause, what=f"{cause.what}, in cell {best.line.cell}")
    lines = [_quoted(best)]
    if best.source:
        lines.append(quoted(best.source))
    if not cause.certain:
        alike = [seen for seen in sightings if seen.cause.kind == cause.kind]
        warnings = [seen for seen in sightings if seen.cause.is_warning and cause.may_be_shm]
        lines += map(_quoted, alike + warnings)
    if error and error.weight > Weight.SECOND_HAND and error.line != best.line:
        lines.append(quoted(error.line))
    if cause.kind == "out-of-shm":
        if notes.request:
            cause = replace(cause, asked_bytes=notes.request.cause.asked_bytes)
            lines.append(_quoted(notes.request))
        is_the_jobs_word = cause.code not in _WATCHER_CODES and not cause.is_warning
        if is_the_jobs_word and any(code in notes.sightings for code in _SEEN_FULL_CODES):
            cause = replace(cause, certain=True)
    if notes.watcher_line and cause.kind != "other":
        lines.append(quoted(notes.watcher_line))
    return replace(cause, evidence=_in_order(lines))


def _from_error(notes: Notes, error: Raised) -> Cause:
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


def _from_exit(notes: Notes, sightings: list[Sighting]) -> Cause | None:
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


def _is_part_of(seen: Sighting, cause: Cause | None) -> bool:
    """Return whether a sign only says again what the cause does."""
    if cause is None or seen.cause.code == cause.code:
        return True
    if seen.cause.code in _BROAD_CODES:
        return seen.cause.stage == cause.stage
    return seen.cause.kind == cause.kind and cause.kind != "other"


def _stage(notes: Notes, cause: Cause | None) -> Stage | None:
    if cause and cause.stage:
        return cause.stage
    if notes.stages.is_complete:
        return None
    if cause and cause.code in (causes.EXCEPTION.code, causes.EXIT.code):
        return notes.stages.stage or "job"
    return notes.stages.stage


def _quoted(seen: Sighting) -> Line:
    return quoted(seen.line, seen.sign.clue)


def _in_order(lines: Iterable[Line]) -> tuple[Line, ...]:
    """Return each line once, as in the log, and a pod's status last."""
    distinct = dict.fromkeys(lines)
    return tuple(sorted(distinct, key=lambda line: line.number or line.cell or math.inf))
