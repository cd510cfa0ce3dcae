"""Asking the bucket and the backend for all that they know of a file's runs."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from elyra_shm.cluster.backend import Backend
from elyra_shm.cluster.bucket import CONNECTIONS, NoBucket
from elyra_shm.cluster.cluster import Cluster
from elyra_shm.cluster.connection import BackendError, Fault
from elyra_shm.cluster.step_logs import read_log
from elyra_shm.cluster.stored_runs import StoredRuns
from elyra_shm.errors import Absent, UserError, quote
from elyra_shm.formats.shapes import Json
from elyra_shm.logs.facts import LogFacts
from elyra_shm.logs.reader import read_status
from elyra_shm.runs.attempt import Run, Task
from elyra_shm.runs.history import MOST_RUNS, Facts
from elyra_shm.runs.state import State
from elyra_shm.runs.whose import Whose, match_tasks, unmarked_run_fits
from elyra_shm.step import Step

_MOST_LOGS = 32
_LOG_NOT_READ = f"Its log was not read, as over {_MOST_LOGS} steps failed."


def read_cluster(
    cluster: Cluster,
    path: Path,
    document: Json,
    *,
    run_id: str | None = None,
    root: Path | None = None,
    earlier: Facts | None = None,
) -> Facts:
    """Return what is known of a file's newest run, or of the one with this id, and those before.

    A source that fails costs only its own facts, and the result says why. `earlier` is the last
    result for this file, which saves requests. No file outside `root` is read.
    """
    earlier = earlier or Facts()
    stored = StoredRuns(cluster.bucket, path, document, root, earlier)
    facts = _asked_for(cluster, stored, run_id) if run_id else _newest(cluster, stored)
    facts = _with_logs(cluster, facts, earlier)
    return replace(facts, missed_files=dict(_missed_files(facts, stored.steps, path.parent, root)))


def read_run(cluster: Cluster, run_id: str) -> Facts:
    """Return what the backend knows of a run that has no .pipeline, or raise UserError."""
    return _with_logs(cluster, Facts(run=run_by_id(cluster.backend, run_id)), Facts())


def _asked_for(cluster: Cluster, stored: StoredRuns, run_id: str) -> Facts:
    run = None
    problem = None
    try:
        run = run_by_id(cluster.backend, run_id)
    except UserError as error:
        problem = str(error)
    try:
        facts = stored.of_run(run_id, run)
    except UserError as error:
        facts = _without_bucket(Whose.ASKED_FOR, error)
    return replace(facts, run=run, backend_problem=problem)


def run_by_id(backend: Backend, run_id: str) -> Run:
    """Return the run that a user named. Raises Absent if there is none, or another UserError."""
    try:
        return backend.run(run_id)
    except Absent:
        raise Absent(f"The KFP backend has no run {quote(run_id)}. Give its whole id.") from None


def _newest(cluster: Cluster, stored: StoredRuns) -> Facts:
    taken: set[str] = set()
    try:
        facts = stored.newest()
        if facts.whose == Whose.UNMARKED:
            taken = stored.runs_with_marks()
    except NoBucket as error:
        facts = _without_bucket(Whose.UNMARKED, error)
    except UserError as error:  # with the receipts unread, any run may be another file's
        return _without_bucket(None, error)
    try:
        if facts.whose == Whose.UNMARKED:
            return _with_unmarked_run(cluster, stored, facts, taken)
        run = _first_run(cluster.backend, facts.run_ids[:MOST_RUNS])
    except UserError as error:
        return replace(facts, backend_problem=str(error))
    return replace(facts, run=run, backend_problem=_if_not_the_newest(facts, run))


def _if_not_the_newest(facts: Facts, run: Run) -> str | None:
    if facts.whose != Whose.OWN or not facts.receipts:
        return None
    newest = facts.receipts[0].run
    if facts.run_ids.index(run.id) <= facts.run_ids.index(newest):
        return None
    return f"The KFP backend does not show the newest run, {quote(newest)}. This is an earlier one."


def _without_bucket(whose: Whose | None, error: UserError) -> Facts:
    return Facts(whose, bucket_problem=str(error), has_no_bucket=isinstance(error, NoBucket))


def _first_run(backend: Backend, run_ids: Iterable[str]) -> Run:
    """Return the first of these runs that the backend shows us, or raise UserError."""
    refusal = UserError("The KFP backend does not have the runs that the bucket tells of.")
    for run_id in run_ids:
        try:
            return backend.run(run_id)
        except Absent:
            continue
        except BackendError as error:
            if error.fault is not Fault.FORBIDDEN:
                raise
            refusal = error  # a teammate's run may be in another namespace
    raise refusal


def _with_unmarked_run(
    cluster: Cluster, stored: StoredRuns, facts: Facts, taken: set[str]
) -> Facts:
    """Add the newest run that is no other file's and fits this one, or say where we looked."""
    experiment = stored.path.stem.lower()  # as Elyra names it
    listed = cluster.backend.runs_in(experiment)
    for run_id in (each.id for each in listed if each.id not in taken):
        try:
            run = cluster.backend.run(run_id)
        except Absent:
            continue
        if unmarked_run_fits(run, stored.path.name, stored.steps):
            return replace(facts, run=run)
    namespace = cluster.backend.namespace()
    in_namespace = f", in the namespace {quote(namespace)}," if namespace else ""
    folder = f"{cluster.bucket.name}/{stored.folders.receipts()}"
    searched = (
        f"It may not have run yet: no receipt in {folder} is this file's, and no run of the "
        f"experiment {quote(experiment)}{in_namespace} fits it."
    )
    return replace(facts, searched=searched)


def _with_logs(cluster: Cluster, facts: Facts, earlier: Facts) -> Facts:
    """Add what the log of each failed step shows, and the status of each that waits."""
    run = facts.run
    if not run:
        return facts
    before = earlier.run.tasks if earlier.run and earlier.run.id == run.id else ()
    failed = [task for task in run.tasks if task.state == State.FAILED]
    waiting = [task for task in run.tasks if task.state == State.PENDING and task.message]

    def read(task: Task) -> tuple[LogFacts, str | None]:
        if task in before and task.key not in earlier.log_problems:
            return earlier.logs[task.key], None
        if task not in failed[:_MOST_LOGS]:
            return read_status(task.message), _LOG_NOT_READ
        try:
            return read_log(cluster.backend, cluster.bucket, run, task), None
        except UserError as error:
            return read_status(task.message), str(error)

    with ThreadPoolExecutor(CONNECTIONS) as threads:
        found = dict(zip(failed, threads.map(read, failed), strict=True))
    logs = {task.key: read_status(task.message) for task in waiting}
    logs |= {task.key: log for task, (log, _) in found.items()}
    problems = {task.key: problem for task, (_, problem) in found.items() if problem}
    return replace(facts, logs=logs, log_problems=problems)


def _missed_files(
    facts: Facts, steps: list[Step], folder: Path, root: Path | None
) -> Iterator[tuple[str, str]]:
    """Yield the id of each node whose job missed a file that lies beside its own, and that file."""
    if not facts.run:
        return
    tasks = match_tasks(facts.run, facts.receipt_of(facts.run.id), steps)
    for step in steps:
        log = facts.logs.get(tasks[step.id].key) if step.id in tasks else None
        missing = log.cause.missing_file if log and log.cause else None
        if not (missing and step.filename):
            continue
        beside = (folder / step.filename).parent
        name = os.path.normpath(missing)
        package = name.removesuffix(".py")  # a module may be a folder
        if _lies_in(beside, name, root):
            yield step.id, name
        elif package != name and _lies_in(beside, package, root):
            yield step.id, f"{package}/"


def _lies_in(folder: Path, name: str, root: Path | None) -> bool:
    try:
        path = (folder / name).resolve()
        bounds = (folder, root) if root else (folder,)
        return all(path.is_relative_to(each.resolve()) for each in bounds) and path.exists()
    except (OSError, ValueError, RuntimeError):  # the name is from a log, and can be anything
        return False
