"""Asking the cluster about a run until it is over."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from elyra_shm.cli.pipelines import FileRuns
from elyra_shm.cli.run_output import note
from elyra_shm.cluster.cluster import Cluster
from elyra_shm.cluster.digest import digests_of
from elyra_shm.cluster.reading import read_cluster
from elyra_shm.deadline import within
from elyra_shm.formats.nodes import steps_of
from elyra_shm.formats.shapes import Json
from elyra_shm.hints.scan import with_code_uses
from elyra_shm.runs.attempt import Run
from elyra_shm.runs.history import Facts, histories_of
from elyra_shm.runs.rows import Row
from elyra_shm.runs.state import State
from elyra_shm.settings import SharedMemory

#: As rare as lets a change show within 5 s. A large run's workflow has megabytes.
POLL_SECONDS = 4
#: How long the backend may tell nothing. A login that is never renewed must not hold CI for ever.
PATIENCE_SECONDS = 30 * 60

#: What one reading is given at least, so that even `--timeout 0` sees a run that has ended.
_LEAST_READING_SECONDS = 10
#: A log that was not to be had when the run ended decides whether --fix can cure a step.
_MORE_TRIES_FOR_LOGS = 2
_TIMED_OUT = "The time of --timeout is up."


class StoppedWaiting(Exception):
    """The run may still be going. The message is a sentence on why it is no longer awaited."""


def follow(
    cluster: Cluster,
    path: Path,
    document: Json,
    run_id: str,
    settings: SharedMemory,
    deadline: float,
) -> Iterator[tuple[FileRuns, Run]]:
    """Yield how a run stands every few seconds, and last how it ended, or raise StoppedWaiting.

    `deadline` is by time.monotonic.
    """
    steps = with_code_uses(steps_of(document), path.parent)
    digests = digests_of(document, path.parent)
    known = Facts()
    problem = None
    tries_for_logs = _MORE_TRIES_FOR_LOGS
    last_heard = time.monotonic()
    while True:
        began = time.monotonic()
        read = partial(read_cluster, cluster, path, document, run_id=run_id, earlier=known)
        seconds = max(min(deadline - began, PATIENCE_SECONDS), _LEAST_READING_SECONDS)
        try:
            facts = within(seconds, read)
        except TimeoutError:
            raise StoppedWaiting("The cluster did not answer in time.") from None

        if facts.backend_problem != problem:
            problem = facts.backend_problem
            note(f"{problem} Still waiting." if problem else "The KFP backend answers again.")
        if run := facts.run:
            known = facts
            last_heard = time.monotonic()
            rows = [Row(history, settings) for history in histories_of(facts, steps, digests)]
            yield FileRuns(path, steps, facts, rows), run
            if is_over(run):
                if not facts.log_problems or not tries_for_logs or time.monotonic() >= deadline:
                    return
                tries_for_logs -= 1

        now = time.monotonic()
        if now >= deadline:
            raise StoppedWaiting(_TIMED_OUT)
        if now - last_heard > PATIENCE_SECONDS:
            minutes = PATIENCE_SECONDS // 60
            raise StoppedWaiting(f"The KFP backend has told nothing for {minutes} minutes.")
        next_reading = min(began + POLL_SECONDS, deadline)
        time.sleep(max(next_reading - now, 0))


def is_over(run: Run) -> bool:
    """A run that is being stopped cannot pass, and KFP may never call it finished."""
    return bool(run.finished) or run.state is State.STOPPED
