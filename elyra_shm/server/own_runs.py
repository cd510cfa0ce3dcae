"""Which of a file's own runs is the newest, and whether it is still under way."""

import math
import time
from collections.abc import Sequence

from elyra_shm.runs.attempt import Run, timestamp_of
from elyra_shm.runs.history import Facts
from elyra_shm.runs.rows import Row
from elyra_shm.runs.state import FAILURES, State
from elyra_shm.runs.whose import Whose
from elyra_shm.server.replies import OwnRun
from elyra_shm.settings import SharedMemory
from elyra_shm.watched import why_no_report

# With no backend, a run that has started no watched step for this long is taken to be over.
_PATIENCE_SECONDS = 30 * 60


def newest_own_run(facts: Facts, rows: Sequence[Row], settings: SharedMemory) -> OwnRun | None:
    if facts.whose != Whose.OWN:
        return None
    if facts.run:
        return own_run(facts.run)
    if not facts.run_ids:
        return None
    run_id = facts.run_ids[0]
    return OwnRun(run_id, _seems_under_way(facts, run_id, rows, settings))


def own_run(run: Run) -> OwnRun:
    return OwnRun(run.id, is_under_way=not run.finished)


def has_failed(row: Row) -> bool:
    """Whether a step failed or hangs. One that ran short and passed even so has not."""
    verdict = row.verdict
    return verdict is not None and verdict.state in FAILURES and not verdict.passed_anyway


def seconds_since(moment: str) -> float:
    """Return the age of a time as an Attempt has it. One that cannot be read is long ago."""
    then = timestamp_of(moment)
    return math.inf if then is None else time.time() - then


def _seems_under_way(
    facts: Facts, run_id: str, rows: Sequence[Row], settings: SharedMemory
) -> bool:
    """Whether a run goes on, as far as the reports of its watched steps tell."""
    receipt = facts.receipt_of(run_id)  # a run on Airflow has none
    silence = seconds_since(receipt.submitted) if receipt else math.inf
    ended = set()
    is_cut_short = False
    for row in rows:
        last = row.history.last
        if not last or last.run != run_id:
            continue
        if last.use and last.use.end == State.RUNNING:
            return True
        if has_failed(row):
            is_cut_short = True
        if last.use:
            silence = min(silence, seconds_since(last.started) - last.use.seconds)
        ended.add(row.step.id)
    if is_cut_short or silence > _PATIENCE_SECONDS:
        return False
    if receipt:
        watched = [key for key, node in receipt.nodes.items() if node.is_watched]
    else:
        watched = [row.step.id for row in rows if not why_no_report(row.step, settings)]
    return not ended.issuperset(watched)
