"""The one record of a step's run. Each source fills in its facts, and none of them judges.

Amounts are in bytes. Times are in UTC, written as 2026-03-01T10:00:00Z.
"""

import math
from dataclasses import dataclass
from datetime import datetime

from elyra_shm.logs.facts import LogFacts
from elyra_shm.runs.state import State


def timestamp_of(moment: str) -> float | None:
    """Return a time in seconds since 1970, or None if it is missing or cannot be read."""
    try:
        return datetime.strptime(moment, "%Y-%m-%dT%H:%M:%S%z").timestamp()
    except ValueError:
        return None


@dataclass(frozen=True)
class Use:
    """What a job was seen to use, by the watcher or on this machine."""

    #: How it was seen to end, before any cause is weighed: OK, FAILED, RUNNING or LOST. On this
    #: machine also STOPPED, on purpose, and HUNG, which is past its time.
    end: State
    #: What /dev/shm had free for the job, and the most of it that was in use.
    room: int
    peak: int
    #: Whether `room` is only the memory of the machine, as under auto.
    no_cap: bool = False
    #: The largest allocation that /dev/shm refused.
    refused: int = 0
    #: What the job reserved or asked for, and may not have touched.
    asked: int = 0
    #: The processes' own memory plus shared memory, without page cache: at most, and at last.
    ram_peak: int = 0
    ram_last: int = 0
    ram_limit: int | None = None
    #: Whether one of its processes was killed for lack of memory.
    was_oom_killed: bool = False
    #: Whether it was idle for long, after a refusal or with /dev/shm nearly full.
    stood_still: bool = False
    #: Whether the watcher ended it, for the setting stop_hung_after.
    ended_as_hung: bool = False
    #: Whether the same job was free of this run's troubles when it had more room.
    cured_by_more_room: bool = False
    #: Whether it failed in just the same way then.
    same_with_more_room: bool = False
    seconds: float = 0
    #: The most of /dev/shm in use in each of equal slots of time.
    curve: tuple[int, ...] = ()
    #: A sentence for each reason why the run may have missed part of the job's need.
    doubts: tuple[str, ...] = ()


@dataclass(frozen=True)
class Given:
    """The memory that a step was submitted with."""

    #: Its /dev/shm, which is 64 MiB with no mount. None is no cap.
    room: int | None
    ram_request: int | None = None
    ram_limit: int | None = None


@dataclass(frozen=True)
class Task:
    """A step of a run, as the KFP backend tells it. A text that it does not tell is empty."""

    #: Its key in the compiled spec, such as "run-a-file-2", and the name that KFP shows.
    key: str
    label: str
    #: OK, FAILED, RUNNING, PENDING, CACHED, NOT_STARTED, STOPPED or UNKNOWN.
    state: State
    #: Why its pod failed or waits, in the backend's own words.
    message: str = ""
    #: The pod of its last attempt, and when that was made.
    pod: str = ""
    started: str = ""
    given: Given | None = None
    #: From Elyra's command: the name of the node's archive, and the run's folder in the bucket.
    archive: str = ""
    folder: str = ""
    #: From Elyra's annotations: the name of the .pipeline, and the path of the node's file.
    pipeline_file: str = ""
    node_file: str = ""
    #: Where KFP's launcher stores its log, such as s3://BUCKET/KEY.
    log_address: str = ""


@dataclass(frozen=True)
class Run:
    """A run of a pipeline, as the KFP backend tells it."""

    id: str
    #: As KFP names it, such as FAILED.
    kfp_state: str
    #: OK, FAILED, RUNNING, PENDING, STOPPED or UNKNOWN.
    state: State
    created: str
    #: Empty while it is under way.
    finished: str = ""
    #: Why the run as a whole failed or waits, as when Argo refused it.
    message: str = ""
    namespace: str = ""
    #: Its page in Kubeflow.
    link: str = ""
    tasks: tuple[Task, ...] = ()
    #: A sentence for each part that could not be read.
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Attempt:
    """All that is known of one run of one step. A source that has nothing to tell is None."""

    use: Use | None = None
    task: Task | None = None
    log: LogFacts | None = None
    #: Why a log that was looked for could not be had, as a sentence.
    log_problem: str | None = None
    given: Given | None = None
    #: The run's id. It is empty for a run on this machine, and for a bare log.
    run: str = ""
    started: str = ""
    #: The run whose outputs were kept for it, so that it did not run again.
    kept_from: str | None = None
    #: Whether it ran the node as that is now; None if that is not known.
    is_current: bool | None = None
    has_default_parameters: bool = True
    #: False for a run on this machine.
    on_cluster: bool = True

    @property
    def is_as_the_node_is(self) -> bool:
        """Whether it is known to have run the node's present code, with its default parameters."""
        return bool(self.is_current) and self.has_default_parameters

    @property
    def room(self) -> float | None:
        """Its /dev/shm: infinity for no cap, and None if that is not known."""
        if self.given:
            return self.given.room or math.inf
        if self.use:
            return math.inf if self.use.no_cap else self.use.room
        return None

    @property
    def ram_limit(self) -> int | None:
        """The limit of its container. A namespace can impose one that it was not given."""
        if self.use and self.use.ram_limit:
            return self.use.ram_limit
        return self.given.ram_limit if self.given else None
