"""A verdict in words, alike for every command and the editor."""

import time
from typing import NamedTuple

from elyra_shm.logs import causes
from elyra_shm.logs.facts import Line
from elyra_shm.logs.quoting import masked, shortened
from elyra_shm.runs.attempt import Attempt, Use, timestamp_of
from elyra_shm.runs.state import State
from elyra_shm.runs.verdict import Verdict
from elyra_shm.runs.whose import Whose
from elyra_shm.units import ram_share, shm_share
from elyra_shm.watched import Unwatched


class Words(NamedTuple):
    #: For a column, and to follow a step's name.
    label: str
    clause: str


STATES = {
    State.OK: Words("Passed", "passed"),
    State.CACHED: Words("From the cache", "was taken from KFP's cache, and did not run"),
    State.KEPT: Words("Kept", "was kept from an earlier run"),
    State.PENDING: Words("Waiting", "is waiting"),
    State.RUNNING: Words("Running", "is running"),
    State.NOT_STARTED: Words("Not started", "did not start"),
    State.STOPPED: Words("Stopped", "was stopped"),
    State.OUT_OF_SHM: Words("Ran out", "ran out of shared memory"),
    State.OUT_OF_RAM: Words("Out of RAM", "ran out of RAM"),
    State.HUNG: Words("Hung", "hung for lack of shared memory"),
    State.FAILED: Words("Failed", "failed"),
    State.LOST: Words("Lost", "stopped reporting"),
    State.UNKNOWN: Words("Unknown", "is not known to have passed or failed"),
}

WHOSE = {
    Whose.SAME_JOB: "This file has no run of its own. These are of the same job, from a copy.",
    Whose.UNMARKED: (
        "This file has no run that is known to be its own. These fit it, and may be a copy's."
    ),
    Whose.ASKED_FOR: "That run is not known to be this file's own.",
}

UNWATCHED = {
    Unwatched.CUSTOM_COMPONENT: "only scripts and notebooks are watched",
    Unwatched.SITE_OFF: "it is not watched, as the site's setting `watch` is off",
    Unwatched.NO_SIZE: (
        "it gets no shared memory size, so it is watched only by `elyra-shm run`, or with the "
        "setting `watch` at `all`"
    ),
    Unwatched.LEFT_OUT: "it was not watched in that run",
    None: "it may have never run on this runtime while watched, or its report was deleted",
}

_TOLD_BY_THE_STATE = {
    cause.code for cause in (causes.SHM_FULL, causes.OOM_KILLED, causes.REFUSED, causes.HUNG)
}
_LONGEST_REASON = 160
_SHORT_ID = 8
_SECONDS_IN = {"day": 86_400, "hour": 3600, "minute": 60}


def label(verdict: Verdict, attempt: Attempt) -> str:
    """Return a few words for a column, such as "Probably ran out"."""
    if attempt.kept_from:
        return f"Kept from {attempt.kept_from[:_SHORT_ID]}"
    words = STATES[verdict.state].label
    return words if verdict.certain else f"Probably {words[0].lower()}{words[1:]}"


def clause(verdict: Verdict, attempt: Attempt) -> str:
    """Return how a step stands and why, to follow its name: "failed: NameError at a.py, line 7"."""
    if attempt.kept_from:
        return f"was kept from run {attempt.kept_from}, of {ago(attempt.started)}"
    said = STATES[verdict.state].clause
    if not verdict.certain:
        said = f"probably {said}"
    cause = verdict.cause
    if cause and cause.code not in _TOLD_BY_THE_STATE:
        return f"{said}: {cause.what}"
    if verdict.state == State.PENDING and attempt.task and attempt.task.message:
        return f"{said}: {shortened(attempt.task.message.strip(), _LONGEST_REASON)}"
    return said


def sentence(text: str) -> str:
    """Return a clause as a sentence."""
    return f"{text[0].upper()}{text[1:]}" + ("" if text.endswith((".", "?", "!")) else ".")


def shm_use(use: Use) -> str:
    """Return a text such as "1.3 GiB of 2 GiB"."""
    return shm_share(use.peak, None if use.no_cap else use.room)


def ram_use(use: Use) -> str:
    """Return a text such as "0.42 GB of 4 GB"."""
    return ram_share(use.ram_peak, use.ram_limit)


def place(line: Line) -> str:
    """Return where a quoted line is from: "log line 31", "cell 2" or "pod status"."""
    if line.cell:
        return f"cell {line.cell}"
    return f"log line {line.number}" if line.number else "pod status"


def run_message(message: str) -> str:
    """Return what the backend says of a run as a whole, as when Argo refused it."""
    return f"The backend says: {shortened(masked(message))}"


def plural(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"


def ago(started: str) -> str:
    """Return a text such as "2 hours ago", for a time as an Attempt has it."""
    then = timestamp_of(started)
    if then is None:
        return "at an unknown time"
    seconds = time.time() - then
    for unit, length in _SECONDS_IN.items():
        if seconds >= length:
            return f"{plural(int(seconds // length), unit)} ago"
    return "just now"
