"""Which of the things that a log shows is the cause."""

import re
from dataclasses import replace

from elyra_shm.logs import causes
from elyra_shm.logs.describing import evidence_of, from_error, from_exit, from_sighting
from elyra_shm.logs.facts import Cause, LogFacts, Stage
from elyra_shm.logs.notes import Notes, Sighting
from elyra_shm.logs.quoting import quoted, shortened
from elyra_shm.logs.tracebacks import NEARBY_LINES, Raised, Weight

# A shell goes on after a command that it did not find.
_LINES_AFTER_A_LAST_COMMAND = 2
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


def facts_of(notes: Notes) -> LogFacts:
    """Return the cause that a log's lines point to, and all else that they show."""
    sightings = list(notes.sightings.values())
    error = _last_error(notes)
    watcher = notes.watcher
    if passed_at := notes.pass_position:
        since = [seen for seen in sightings if seen.position > passed_at]
        sightings = [seen for seen in sightings if seen.cause.certain or seen in since]
        if error and error.ended <= passed_at:
            error = None
        if error or any(not seen.cause.is_warning for seen in since):
            watcher = None  # the pass is not the log's last word, as when two logs were joined
    if notes.stages.return_code is not None:  # it ran, so the log spoke of another pod's start
        sightings = [seen for seen in sightings if not _is_logged_wait(seen)]
    cause = _cause(notes, sightings, error)
    others = [seen for seen in sightings if seen.cause.certain and not _is_part_of(seen, cause)]
    return LogFacts(
        cause=cause,
        also=tuple(replace(seen.cause, evidence=(evidence_of(seen),)) for seen in others),
        stage=_stage(notes, cause),
        return_code=notes.stages.return_code,
        last_lines=tuple(quoted(line) for line in notes.stages.last_lines),
        watcher=watcher,
        step_file=notes.stages.step_file and shortened(notes.stages.step_file),
    )


def _is_logged_wait(seen: Sighting) -> bool:
    is_in_status = seen.line.number == 0
    return seen.cause.stage == "pod" and not is_in_status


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
    rivals = [seen for seen in sightings if not _was_survived(seen, notes)]
    if error:
        rivals = [seen for seen in rivals if _outweighs(seen, error, stage)]
    has_raised = error is not None and error.weight == Weight.WITH_TRACEBACK
    if has_raised or notes.stages.return_code:
        rivals = [seen for seen in rivals if seen.cause.code not in _AFTERMATH_CODES]
    best = _weightiest(rivals)
    if best and not best.cause.is_warning:
        return from_sighting(notes, best, sightings, error)
    if error:
        return from_error(notes, error)
    if cause := from_exit(notes, sightings):
        return cause
    return from_sighting(notes, best, sightings, None) if best else None


def _was_survived(seen: Sighting, notes: Notes) -> bool:
    """Return whether the job went on after a fault that was not about memory."""
    lines_after = notes.job_position - seen.position
    is_in_own_shell = notes.stages.stage is None and seen.cause.stage is None
    if seen.cause.code == causes.NO_COMMAND.code and is_in_own_shell:
        return lines_after > _LINES_AFTER_A_LAST_COMMAND
    has_exited = bool(notes.stages.return_code)
    return has_exited and seen.cause.kind == "other" and lines_after > NEARBY_LINES


def _outweighs(seen: Sighting, error: Raised, stage: Stage | None) -> bool:
    """Return whether a sign says more about the failure than the job's error does."""
    cause = seen.cause
    if cause.is_warning:
        return False
    has_ended_the_stage = stage is not None and cause.stage == stage
    if has_ended_the_stage or error.weight <= Weight.SECOND_HAND:
        return True
    is_earlier = seen.position < error.began or cause.code in causes.WATCHER_CODES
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
            cause.code not in causes.WATCHER_CODES,  # the job's own words say more
            cause.kind == "out-of-shm",  # launchers kill the processes that are left
            _BROAD_CODES.index(cause.code) if is_broad else len(_BROAD_CODES),
            seen.position,
        )

    return max(sightings, key=weight, default=None)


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
