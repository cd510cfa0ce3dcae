"""The notification of one of a file's own runs: which steps went wrong, why, and their cure."""

from collections.abc import Collection, Sequence

from elyra_shm.runs.attempt import Run
from elyra_shm.runs.rows import Row
from elyra_shm.runs.state import State
from elyra_shm.runs.words import run_message
from elyra_shm.server.cures import cure_of, need_of_run
from elyra_shm.server.own_runs import has_failed, seconds_since
from elyra_shm.server.replies import Alert
from elyra_shm.server.wording import listed, shortened

# An image or a claim that is just being made is missing for a moment too.
_LONG_WAIT_SECONDS = 60
_LONGEST_MESSAGE = 140  # JupyterLab cuts off the rest
_LONGEST_NAME = 25
_MOST_NAMES = 2


def alert_of(
    file_name: str,
    run_id: str,
    run: Run | None,
    rows: Sequence[Row],
    passed_since: Collection[str] = (),
) -> Alert | None:
    """Return a run's notification, or None if nothing went wrong that has not been cured.

    `run` is None with no backend. `passed_since` has the ids of the nodes that a later run passed.
    """
    subject = shortened(file_name, _LONGEST_NAME)
    in_run = [row for row in rows if row.history.last and row.history.last.run == run_id]
    troubled = [row for row in in_run if has_failed(row) or _is_stuck(row)]
    if not troubled and run and run.state == State.FAILED:
        cause = run_message(run.message) if run.message else ""
        message = _fitted(f"{subject}: the run failed. {cause}")
        return Alert(run_id, [run_id], message, cure=None, is_outdated=False)
    uncured = [row for row in troubled if not row.is_raised and row.step.id not in passed_since]
    if not uncured:
        return None
    needs = [need for need in map(need_of_run, uncured) if need]
    return Alert(
        run_id,
        failures=[_key(run_id, row) for row in uncured],
        message=_message(subject, uncured),
        cure=cure_of(needs) if needs else None,
        is_outdated=all(_has_changed(row) for row in uncured),
    )


def _is_stuck(row: Row) -> bool:
    """Whether it has long waited for something that will not come until someone acts."""
    cause = row.verdict.cause if row.verdict else None
    task = row.history.last.task if row.history.last else None
    if row.state != State.PENDING or not cause or not task:
        return False
    return cause.needs_a_person and seconds_since(task.started) >= _LONG_WAIT_SECONDS


def _has_changed(row: Row) -> bool:
    last = row.history.last
    return not row.history.is_node or (last is not None and last.is_current is False)


def _key(run_id: str, row: Row) -> str:
    """Name a failure. A step that hangs and is then ended has failed once."""
    kind = "waits" if row.state == State.PENDING else "failed"
    return f"{run_id} {row.step.id} {kind}"


def _message(subject: str, rows: Sequence[Row]) -> str:
    """Give the cause of the step that has a cure, or else of the first, and name the others."""
    first = next((row for row in rows if row.needs_cure), rows[0])
    alike = [row for row in rows if row.clause == first.clause]
    if first.state == State.PENDING:
        alike = [first]  # "a and b is waiting" would not read
    told = {row.step.id for row in alike}
    others = [row for row in rows if row.step.id not in told]
    ending = f" (also {_names(others, most=1)})" if others else ""
    return _fitted(f"{subject}: {_names(alike, _MOST_NAMES)} {first.clause}", ending)


def _names(rows: Sequence[Row], most: int) -> str:
    return listed([shortened(row.step.name, _LONGEST_NAME) for row in rows], most)


def _fitted(text: str, ending: str = "") -> str:
    line = " ".join(text.split())
    room = _LONGEST_MESSAGE - len(ending)
    if len(line) > room:
        line = f"{line[: room - 1]}…"
    return line + ending
