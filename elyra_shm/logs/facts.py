"""What a step's log, or its pod's status, shows."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

#: The part of a step that failed, in the order in which the parts run.
Stage = Literal["pod", "launcher", "shell", "bootstrapper", "inputs", "job", "outputs"]

#: What a cause is about. These are the values of `cause` in `explain --json`.
Kind = Literal["out-of-shm", "out-of-ram", "other"]


class Line(NamedTuple):
    """A line that is quoted as evidence: of bounded length, and with its secrets masked."""

    #: As `grep -n` counts. It is 0 for a pod's status, and in a notebook.
    number: int
    text: str
    #: In a notebook, the cell that printed it, counted from 1.
    cell: int | None = None


@dataclass(frozen=True)
class Cause:
    """Why a step failed or waits: a row of the table of causes, or the job's own error."""

    #: A stable name, such as "image-pull", "bus-error", "oom-killed" or "exception".
    code: str
    kind: Kind
    #: Whether nothing else prints these lines.
    certain: bool
    #: What happened, as a clause: "its image could not be pulled", "NameError at train.py, line 7".
    what: str
    #: What to do about it. For an uncertain cause, what else prints the same.
    fix: str = ""
    evidence: tuple[Line, ...] = ()
    #: The most that the lines ask of /dev/shm.
    asked_bytes: int | None = None
    #: Steps that pass print this too.
    is_warning: bool = False
    #: A full /dev/shm could be behind it, though its kind is another: a worker that died, say.
    may_be_shm: bool = False
    #: A step that waits for this will not start until someone acts.
    needs_a_person: bool = False
    #: The module or file that the job did not find, as a path: "utils.py", "data/train.csv".
    missing_file: str | None = None
    #: The stage that it ends, if it can end only one.
    stage: Stage | None = None


@dataclass(frozen=True)
class WatcherLine:
    """The figures in the watcher's last line. None is no cap, or no limit."""

    passed: bool
    peak: int
    room: int | None
    ram_peak: int
    ram_limit: int | None


@dataclass(frozen=True)
class LogFacts:
    """What is kept of a log, which does not grow with it."""

    #: The weightiest cause that it shows.
    cause: Cause | None = None
    #: The other causes that it shows for certain.
    also: tuple[Cause, ...] = ()
    stage: Stage | None = None
    #: The job's return code, which is negative for a signal.
    return_code: int | None = None
    #: The job's last lines, or the log's if the job never began.
    last_lines: tuple[Line, ...] = ()
    watcher: WatcherLine | None = None
    #: The name of the file that Elyra ran.
    step_file: str | None = None
