"""Each step's recent runs, from the watcher's reports and the KFP backend together."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from elyra_shm.advice.evidence import Evidence
from elyra_shm.advice.identity import digest_in
from elyra_shm.advice.rule import Advice, advise
from elyra_shm.errors import UserError
from elyra_shm.explain.diagnosis import Diagnosis
from elyra_shm.explain.runs import Backend, PipelineRun, newest_run, read_logs, run_by_id
from elyra_shm.explain.workflow import Task
from elyra_shm.formats.nodes import defaults_of, nodes_of, primary_app_data
from elyra_shm.formats.shapes import Json, text
from elyra_shm.settings import SharedMemory
from elyra_shm.size import Size
from elyra_shm.step import Step, resolve
from elyra_shm.units import GIB
from elyra_shm.usage.reports import MOST_RUNS, Bucket, ClusterRun, recent_runs, reports_folder

SHORTAGES = ("out-of-shm", "out-of-ram", "hung")
_STEPS_AT_ONCE = 8


@dataclass(frozen=True)
class Cluster:
    bucket: Bucket
    backend: Backend


@dataclass(frozen=True)
class History:
    """What the cluster knows of one step."""

    step: Step
    #: Newest first.
    runs: Sequence[ClusterRun] = ()
    #: A sentence on each report that could not be used.
    skipped: Sequence[str] = ()
    #: Whether one of those may be the newest.
    lacks_newest: bool = False
    #: Its state in the newest run, if that is none of `runs`: it is cached or pending, say.
    newer_state: str | None = None
    #: What its log and its pod's status show, if it has not passed in the newest run.
    diagnosis: Diagnosis | None = None

    @property
    def last(self) -> ClusterRun | None:
        """Its attempt in the pipeline's newest run."""
        return self.runs[0] if self.runs and not self.newer_state else None

    @property
    def state(self) -> str | None:
        if not self.last:
            return self.newer_state
        return "hung" if self.last.is_hung else self.last.evidence.outcome

    @property
    def is_certain(self) -> bool:
        """False if a full /dev/shm is only the likeliest cause of its last run's end."""
        if not self.last or not self.last.evidence.lacked_shm:
            return True
        return bool(self.last.evidence.asked or (self.diagnosis and self.diagnosis.certain))

    @cached_property
    def advice(self) -> Advice:
        # With cgroup v2 the kernel kills the watcher along with the job, so such a run is lost.
        runs = [
            replace(run.evidence, outcome="out-of-ram")
            if run.evidence.outcome == "lost" and run.ram_was_short
            else run.evidence
            for run in reversed(self.runs)
        ]
        if runs and self.lacks_newest:
            runs[-1] = replace(runs[-1], doubts=("A newer report could not be read.",))
        return advise(runs)


@dataclass
class Usage:
    """What the cluster knows of a pipeline."""

    histories: list[History]
    run: PipelineRun | None = None
    #: Why the bucket could not be read, and a line for each other part that is missing.
    problem: str | None = None
    notes: list[str] = field(default_factory=list)


def read_usage(
    cluster: Cluster,
    document: Json,
    path: Path,
    steps: Sequence[Step],
    settings: SharedMemory,
    *,
    run_id: str | None = None,
    root: Path | None = None,
) -> Usage:
    """Return what is known of these steps of a pipeline, up to its newest run or this one."""
    usage = Usage([History(step) for step in steps])
    try:
        usage.histories = reported(cluster.bucket, document, path, steps, settings, root)
    except UserError as error:
        usage.problem = str(error)
    try:
        if run_id:
            usage.run = run_by_id(cluster.backend, document, run_id)
        else:
            usage.run = newest_run(cluster.backend, document, path.name, newest_id(usage.histories))
    except UserError as error:
        usage.notes.append(str(error))
    if run := usage.run:
        read_logs(cluster.backend, run, steps)
        usage.histories = [with_ending(history, run) for history in usage.histories]
        usage.notes += run.notes
    return usage


def reported(
    bucket: Bucket,
    document: Json,
    path: Path,
    steps: Sequence[Step],
    settings: SharedMemory,
    root: Path | None = None,
) -> list[History]:
    """Return each step's history as far as its reports tell it."""
    nodes = {node.id: node for node in nodes_of(document) if node.is_generic}
    # Elyra prefers the prefix in its older place.
    prefix = text(primary_app_data(document), "properties", "cos_object_prefix") or text(
        defaults_of(document), "cos_object_prefix"
    )

    def history(step: Step) -> History:
        if step.id not in nodes:
            return History(step)
        found = recent_runs(bucket, reports_folder(prefix, path.name, step.id))
        runs = [each for each in found if isinstance(each, ClusterRun)]
        digest = digest_in(document, nodes[step.id], path.parent, root) if runs else None
        return History(
            step,
            [_beside_node(run, step, digest, settings) for run in runs],
            [each for each in found if isinstance(each, str)],
            lacks_newest=bool(found) and isinstance(found[0], str),
        )

    with ThreadPoolExecutor(_STEPS_AT_ONCE) as threads:
        return list(threads.map(history, steps))


def newest_id(histories: Sequence[History]) -> str | None:
    """Return the id of the run that wrote the newest report."""
    runs = [history.runs[0] for history in histories if history.runs]
    return max(runs, key=lambda run: run.started).name if runs else None


def with_ending(history: History, run: PipelineRun) -> History:
    """Return a step's history, with how it stands in the pipeline's newest run."""
    own = [each for each in history.runs if each.name == run.id]
    others = [each for each in history.runs if each.name != run.id]
    if run.finished and any(each.started > run.finished for each in others):
        return history  # the backend does not show the run that came after
    task, found = run.tasks.get(history.step.id), run.diagnoses.get(history.step.id)
    history = replace(history, runs=own + others, diagnosis=found)
    if not task:  # the node is newer than that run
        return history
    if task.state in ("ok", "failed"):
        last = _ended(own[0] if own else _unwatched(run, task), task, found)
        return replace(history, runs=[last, *own[1:], *others][:MOST_RUNS])
    return history if own and task.state == "running" else replace(history, newer_state=task.state)


def _beside_node(
    run: ClusterRun, step: Step, digest: str | None, settings: SharedMemory
) -> ClusterRun:
    """Return a run, marked with whether it ran the node as that is now."""
    seen = replace(run.evidence, is_current=run.digest == digest if run.digest else None)
    if not run.digest and not seen.lacked_shm:  # 0.2 did not say whether its size was auto
        mount = resolve(step, settings).mount
        is_auto = bool(mount and mount.size == Size("auto"))
        seen = replace(
            seen, no_cap=seen.no_cap or (is_auto and seen.room >= (seen.ram_limit or 4 * GIB))
        )
    return replace(run, evidence=seen)


def _unwatched(run: PipelineRun, task: Task) -> ClusterRun:
    evidence = Evidence(
        "failed",
        room=task.room or 0,
        peak=0,
        ram_limit=task.ram_limit,
        no_cap=task.room is None,
        on_cluster=True,
        is_measured=False,
        is_current=None,
    )
    return ClusterRun(run.id, task.started or run.created, evidence)


def _ended(run: ClusterRun, task: Task, found: Diagnosis | None) -> ClusterRun:
    """Return a run with the end that the backend knows, where its report has none or less."""
    seen = run.evidence
    if task.state == "ok":
        if seen.outcome in ("running", "lost", "failed"):
            seen = replace(seen, outcome="ok", doubts=("Its end was not reported.",))
        return replace(run, evidence=seen, is_alive=False, is_hung=False)
    shortage = found and found.shortage
    # A guess from the log does not overrule a watcher that saw the end, with room to spare.
    if found and shortage and (found.certain or not seen.is_measured or seen.outcome != "failed"):
        asked = max(seen.asked, found.needed_bytes or 0)
        seen = replace(
            seen, outcome="out-of-ram" if seen.outcome == "out-of-ram" else shortage, asked=asked
        )
    elif seen.outcome in ("running", "ok"):
        seen = replace(seen, outcome="lost" if run.is_alive else "failed")
    return replace(run, evidence=seen, is_alive=False)
