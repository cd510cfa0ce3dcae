"""Finding a pipeline's newest run on the KFP backend, and why each of its steps failed."""

import contextlib
import functools
import re
import time
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Protocol

from elyra_shm.errors import Absent, UserError, quote
from elyra_shm.explain.diagnosis import Diagnosis, diagnose
from elyra_shm.explain.logs import Line, log_lines
from elyra_shm.explain.workflow import Task, tasks_in_spec, tasks_in_workflow
from elyra_shm.formats.nodes import primary_app_data, steps_of
from elyra_shm.formats.shapes import Json, text
from elyra_shm.step import Step

_MOST_RUNS_TRIED = 5
_MOST_LOGS = 8
_TAIL_BYTES, _MOST_LOG_BYTES, _MOST_LOG_SECONDS = 2 * 2**20, 2 * 2**30, 30
_ENDED = ("SUCCEEDED", "FAILED", "CANCELED", "SKIPPED")
_GONE = "cannot be had: its pod is gone, or never started."
_ARCHIVE = re.compile(r"--cos-dependencies-archive \W*(.+?)\.tar\.gz")
# The log route always answers 200, and puts its error at the end of the body.
_ERROR_BODY = re.compile(rb'\{"error_message":.*\}\s*\Z')


class Backend(Protocol):
    """What is read of a KFP backend. Runs are as `kfp_server_api` gives them, as dictionaries."""

    def __hash__(self) -> int: ...
    def names_of(self, description: str) -> list[str]:
        """Return the names of the newest pipelines that have this in their description."""

    def runs_in(self, experiment: str) -> list[Json]: ...
    def run(self, run_id: str) -> Json: ...
    def workflow(self, run_id: str) -> Json: ...
    def spec(self, pipeline_id: str, version_id: str) -> Json: ...
    def log(self, run_id: str, namespace: str, pod: str) -> Iterator[bytes]: ...


@dataclass
class PipelineRun:
    id: str
    #: As KFP names it, such as FAILED.
    state: str
    #: In UTC, as a report writes its times. `finished` is empty while it is under way.
    created: str
    finished: str
    #: By node id.
    tasks: dict[str, Task] = field(default_factory=dict)
    diagnoses: dict[str, Diagnosis] = field(default_factory=dict)
    #: A line for each part that could not be read.
    notes: list[str] = field(default_factory=list)


def newest_run(
    backend: Backend, document: Json, file: str, reported: str | None = None
) -> PipelineRun | None:
    """Return the newest run whose tasks are this pipeline's. `reported` may be the id of one."""
    # Elyra names the experiment for the pipeline, or for what was typed in the Run dialog. It
    # uploads the pipeline under that name too, with a description that leads back to the file.
    names = [PurePosixPath(file).stem]
    with contextlib.suppress(UserError):  # a store of Kubernetes objects has no such filter
        description = text(primary_app_data(document), "properties", "description")
        names += backend.names_of(description or f"pipeline editor using `{file}`")
    experiments = dict.fromkeys(name.lower() for name in names)
    runs = [run for experiment in experiments for run in backend.runs_in(experiment)]
    if reported and all(run["run_id"] != reported for run in runs):
        with contextlib.suppress(Absent):
            runs.append(backend.run(reported))
    runs.sort(key=lambda run: _time(run, "created_at"), reverse=True)
    return next(
        filter(None, (_read(backend, run, document) for run in runs[:_MOST_RUNS_TRIED])), None
    )


def run_by_id(backend: Backend, document: Json, run_id: str) -> PipelineRun:
    try:
        run = _read(backend, backend.run(run_id), document)
    except Absent:
        raise UserError(f"The KFP backend has no run {quote(run_id)}.") from None
    if not run:
        raise UserError(f"The tasks of run {quote(run_id)} are not this pipeline's.")
    return run


def read_logs(backend: Backend, run: PipelineRun, steps: Sequence[Step]) -> None:
    """Give the run a diagnosis for each of these steps that has not passed."""
    tasks = [(s, task) for s in steps if (task := run.tasks.get(s.id)) and task.state != "ok"]
    failed = [step.id for step, task in tasks if task.state == "failed" and task.pod]
    if len(failed) > _MOST_LOGS:
        run.notes.append(f"Of {len(failed)} steps that failed, {_MOST_LOGS} had their log read.")

    def explain(step: Step, task: Task) -> None:
        found, problem = diagnose(_status_lines(task)), None
        if step.id in failed[:_MOST_LOGS]:
            try:
                found, problem = _diagnose_log(backend, run.id, task)
            except UserError as error:
                problem = f"was not read. {error}"
            except OSError:
                problem = "broke off."
        run.diagnoses[step.id] = found
        run.notes += [f"The log of {quote(step.name)} {problem}"] if problem else []

    with ThreadPoolExecutor(_MOST_LOGS) as threads:
        list(threads.map(lambda pair: explain(*pair), tasks))


def _read(backend: Backend, found: Json, document: Json) -> PipelineRun | None:
    state = text(found, "state") or "PENDING"
    finished = _time(found, "finished_at") if state in _ENDED else ""
    run = PipelineRun(found["run_id"], state, _time(found, "created_at"), finished)
    read = _workflow_tasks if finished else _workflow_tasks.__wrapped__
    if not (tasks := read(backend, run.id, finished)):
        ids = (
            text(found, "pipeline_version_reference", k)
            for k in ("pipeline_id", "pipeline_version_id")
        )
        with contextlib.suppress(Absent):
            spec = found.get("pipeline_spec") or backend.spec(*ids)
            tasks = tasks_in_spec(spec, found, bool(finished))
        run.notes.append("The KFP backend has no v1 routes, which alone tell why a step failed.")
    run.tasks = _by_node(tasks, steps_of(document))
    # Most of them, as nodes may have come and gone since.
    return run if 2 * len(run.tasks) > len(tasks) else None


@functools.lru_cache(32)  # by its end too, as Retry starts a run again under its id
def _workflow_tasks(backend: Backend, run_id: str, finished: str) -> list[Task]:
    try:
        return tasks_in_workflow(backend.workflow(run_id), bool(finished))
    except Absent:
        return []


def _by_node(tasks: list[Task], steps: list[Step]) -> dict[str, Task]:
    """Match tasks to nodes: scripts and notebooks by the id in their command, others by label."""
    archives = {f"{PurePosixPath(s.filename).stem}-{s.id}": s.id for s in steps if s.filename}
    labels = {
        s.id: re.sub(r"[^_0-9A-Za-z ]+", "-", s.name).strip("-") for s in steps if not s.filename
    }
    counts = Counter(labels.values())  # Elyra numbers equal labels, in an order of its own
    by_label = {label: node_id for node_id, label in labels.items() if counts[label] == 1}
    found = {}
    for task in tasks:
        archive = _ARCHIVE.search(task.container)
        if node_id := archives.get(archive[1]) if archive else by_label.get(task.label):
            found[node_id] = task
    return found


@functools.lru_cache(64)
def _diagnose_log(backend: Backend, run_id: str, task: Task) -> tuple[Diagnosis, str | None]:
    """Return what the end of a pod's log and its status show, and what cut the log short."""
    tail: deque[bytes] = deque()
    total, kept, first_line = 0, 0, 1
    problem, deadline = None, time.monotonic() + _MOST_LOG_SECONDS
    try:
        for chunk in backend.log(run_id, task.namespace, task.pod):
            tail.append(chunk)
            total, kept = total + len(chunk), kept + len(chunk)
            while kept > _TAIL_BYTES:
                dropped = tail.popleft()
                kept, first_line = kept - len(dropped), first_line + dropped.count(b"\n")
            if total > _MOST_LOG_BYTES or time.monotonic() > deadline:
                return diagnose(_status_lines(task)), f"was given up after {total >> 20} MiB."
    except Absent:
        problem = _GONE
    log = b"".join(tail)
    if error := _ERROR_BODY.search(log, max(0, len(log) - 2**16)):
        log, problem = log[: error.start()], "broke off." if error.start() else _GONE
    lines = log_lines([log.decode(errors="replace")], first_line)
    return diagnose([*lines, *_status_lines(task)]), problem


def _status_lines(task: Task) -> list[Line]:
    return [Line(0, line.text) for line in log_lines([task.message])]


def _time(run: Json, name: str) -> str:
    return f"{run[name]:%Y-%m-%dT%H:%M:%SZ}" if run.get(name) else ""
