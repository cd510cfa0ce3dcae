"""Each step's attempts, put together from all that the cluster told of a file."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from elyra_shm.logs.facts import LogFacts
from elyra_shm.runs.attempt import Attempt, Run, Task, Use
from elyra_shm.runs.receipt import Digest, Receipt
from elyra_shm.runs.state import State
from elyra_shm.runs.whose import Report, Whose, match_tasks
from elyra_shm.size import CONTAINER_DEFAULT
from elyra_shm.step import Step, read_given_size
from elyra_shm.units import MIB

MOST_RUNS = 5

_DID_NOT_RUN = (State.CACHED, State.PENDING, State.NOT_STARTED, State.UNKNOWN)
_NO_DIGEST = Digest(None)


@dataclass(frozen=True)
class Facts:
    """All that the cluster told of a file. It holds until the cluster is asked again."""

    #: Whose runs these are. None if no run was found.
    whose: Whose | None = None
    #: The run in view, which is the newest unless one was asked for. None with no backend.
    run: Run | None = None
    #: Newest first. A stand-in's are those of other files.
    receipts: tuple[Receipt, ...] = ()
    #: By node id, newest first.
    reports: Mapping[str, tuple[Report, ...]] = field(default_factory=dict)
    #: By node id, a sentence on each report that could not be used.
    skipped: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    #: By task key, for the run in view: what its log and status show, and why there is no log.
    logs: Mapping[str, LogFacts] = field(default_factory=dict)
    log_problems: Mapping[str, str] = field(default_factory=dict)
    #: By node id, a file that the job missed, and that lies beside the node's own file.
    missed_files: Mapping[str, str] = field(default_factory=dict)
    #: By node id, when its reports were last read, by time.monotonic.
    read_at: Mapping[str, float] = field(default_factory=dict)
    #: Why the bucket could not be read, and whether that is because it does not exist yet.
    bucket_problem: str | None = None
    has_no_bucket: bool = False
    #: Why the backend could not be read.
    backend_problem: str | None = None
    #: Where a run was looked for in vain.
    searched: str | None = None

    @property
    def run_ids(self) -> list[str]:
        """The runs that the bucket tells of, newest first."""
        reports = (report for each in self.reports.values() for report in each)
        by_start = sorted(reports, key=lambda report: report.started, reverse=True)
        began = {report.run: report.started for report in by_start}  # the first step's start
        ordered = {receipt.run: receipt.submitted for receipt in self.receipts}
        ordered |= {run_id: time for run_id, time in began.items() if run_id not in ordered}
        return sorted(ordered, key=ordered.__getitem__, reverse=True)

    def receipt_of(self, run_id: str) -> Receipt | None:
        return next((each for each in self.receipts if each.run == run_id), None)


@dataclass(frozen=True)
class History:
    """What is known of one step."""

    step: Step
    #: How it stands in the run in view, where it may be waiting, cached or kept.
    last: Attempt | None = None
    #: One for each run in which it ran, newest first.
    attempts: tuple[Attempt, ...] = ()
    whose: Whose | None = None
    #: False for a task that is none of the file's nodes, and has the name that KFP gives it.
    is_node: bool = True
    #: Whether the watcher went along in the run in view; None if that is not known.
    was_watched: bool | None = None
    #: A file that it missed, which lies beside its own and is not among its dependencies.
    unpacked_file: str | None = None
    #: Sentences on what could not be used or checked.
    notes: tuple[str, ...] = ()


def histories_of(
    facts: Facts, steps: Sequence[Step], digests: Mapping[str, Digest]
) -> list[History]:
    """Return a history for each step as it is now, then for each task that is none of them."""
    run = facts.run
    receipt = facts.receipt_of(run.id) if run else None
    tasks = match_tasks(run, receipt, steps) if run else {}
    histories = [
        _history(facts, step, digests.get(step.id, _NO_DIGEST), tasks.get(step.id))
        for step in steps
    ]
    if run and facts.whose != Whose.SAME_JOB:  # the other tasks of another file's run are not ours
        matched = {task.key for task in tasks.values()}
        histories += [_task_alone(facts, run, t) for t in run.tasks if t.key not in matched]
    return histories


def history_in_log(log: LogFacts) -> History:
    """Return what a bare log tells of its step, with the figures of the watcher's last line."""
    attempt = Attempt(log=log)
    if seen := log.watcher:
        use = Use(
            State.OK if seen.passed else State.FAILED,
            room=seen.room or 0,
            peak=seen.peak,
            no_cap=seen.room is None,
            ram_peak=seen.ram_peak,
            ram_limit=seen.ram_limit,
        )
        attempt = Attempt(use, log=log)
    step = _step_as_it_ran(log.step_file or "NODE", "", attempt)
    return History(step, attempt, (attempt,), is_node=False)


def _history(facts: Facts, step: Step, digest: Digest, task: Task | None) -> History:
    reports = _one_for_each_run(facts.reports.get(step.id, ()))
    own_report = next((each for each in reports if _is_in_view(each, facts.run, task)), None)
    earlier = [_attempt(facts, step, digest, each) for each in reports if each is not own_report]
    last = _attempt_in_view(facts, step, digest, own_report, task)
    if facts.whose == Whose.SAME_JOB:
        earlier = [each for each in earlier if each.is_as_the_node_is]
        last = last if last and last.is_as_the_node_is else None
    attempts = [last, *earlier] if last and _has_run(last) else earlier
    if earlier and _has_come_since(earlier[0], last, facts.run):
        attempts.sort(key=lambda each: each.started, reverse=True)
        last = attempts[0]
    receipt = facts.receipt_of(last.run) if last else None
    submitted = receipt.nodes.get(step.id) if receipt else None
    missed = facts.missed_files.get(step.id)
    notes = facts.skipped.get(step.id, ())
    if digest.problem and attempts:
        notes += (f"A change to its code cannot be seen, as {digest.problem}.",)
    return History(
        step,
        last,
        tuple(attempts[:MOST_RUNS]),
        facts.whose if last else None,
        was_watched=submitted.is_watched if submitted else None,
        unpacked_file=None if _is_packed(missed, digest) else missed,
        notes=notes,
    )


def _is_packed(name: str | None, digest: Digest) -> bool:
    """Whether a file, or anything in a folder, is among a node's dependencies now."""
    if name and name.endswith("/"):
        return any(part.startswith(name) for part in digest.parts)
    return name in digest.parts


def _one_for_each_run(reports: Sequence[Report]) -> list[Report]:
    """Keep the newest report of each run, as an attempt that Argo repeated is no new run."""
    newest: dict[str, Report] = {}
    for report in reports:
        newest.setdefault(report.run_or_key, report)
    return list(newest.values())


def _is_in_view(report: Report, run: Run | None, task: Task | None) -> bool:
    # A backend with no ML Metadata may give the step Argo's id for the run.
    return bool(run and report.run == run.id) or bool(task and task.pod == report.pod != "")


def _attempt_in_view(
    facts: Facts, step: Step, digest: Digest, report: Report | None, task: Task | None
) -> Attempt | None:
    """Return a step's attempt in the run in view, or None if that run did not have the step."""
    run = facts.run
    if not run:
        return _kept_attempt(facts.receipts[0], step, digest) if facts.receipts else None
    receipt = facts.receipt_of(run.id)
    if receipt and (kept := _kept_attempt(receipt, step, digest)):
        return kept
    if not task and receipt and step.id in receipt.nodes:
        task = _untold_task(run)
    attempt = Attempt(run=run.id, started=run.created)
    if report:
        attempt = _attempt(facts, step, digest, report)
    elif not task:
        return None
    if report and task and _is_of_earlier_pod(report, task):
        attempt = replace(attempt, use=None)
    attempt = _as_submitted(replace(attempt, run=run.id), receipt, step, digest)
    return _with_task(attempt, facts, task) if task else attempt


def _untold_task(run: Run) -> Task:
    """Return the task of a node that was submitted, and of which the backend says nothing."""
    return Task("", "", State.PENDING if run.state == State.PENDING else State.UNKNOWN)


def _is_of_earlier_pod(report: Report, task: Task) -> bool:
    """Whether the step has been tried again since the report, by Argo or by Retry."""
    if task.state == State.PENDING:
        return True
    if task.state == State.RUNNING and report.use.end != State.RUNNING:
        return True
    is_of_same_workflow = report.pod.rpartition("-")[0] == task.pod.rpartition("-")[0] != ""
    return is_of_same_workflow and report.pod != task.pod


def _attempt(facts: Facts, step: Step, digest: Digest, report: Report) -> Attempt:
    attempt = Attempt(report.use, run=report.run, started=report.started)
    if report.mark:  # an earlier release made its digests in another way
        attempt = _compared(attempt, report.digest, digest)
    return _as_submitted(attempt, facts.receipt_of(report.run), step, digest)


def _as_submitted(attempt: Attempt, receipt: Receipt | None, step: Step, digest: Digest) -> Attempt:
    submitted = receipt.nodes.get(step.id) if receipt else None
    if not submitted:
        return attempt
    return _compared(replace(attempt, given=submitted.given), submitted.digest, digest)


def _compared(attempt: Attempt, then: Digest, now: Digest) -> Attempt:
    is_current = then.job == now.job if then.job and now.job else None
    has_defaults = then.parameters == now.parameters
    return replace(attempt, is_current=is_current, has_default_parameters=has_defaults)


def _kept_attempt(receipt: Receipt, step: Step, digest: Digest) -> Attempt | None:
    submitted = receipt.nodes.get(step.id)
    if not submitted or not submitted.kept_from:
        return None
    attempt = Attempt(run=receipt.run, started=submitted.kept_since, kept_from=submitted.kept_from)
    return _as_submitted(attempt, receipt, step, digest)


def _with_task(attempt: Attempt, facts: Facts, task: Task) -> Attempt:
    log = facts.logs.get(task.key)
    return replace(
        attempt,
        task=task,
        log=log,
        log_problem=facts.log_problems.get(task.key),
        given=attempt.given or task.given,
        started=attempt.started if attempt.use else task.started or attempt.started,
    )


def _task_alone(facts: Facts, run: Run, task: Task) -> History:
    attempt = _with_task(Attempt(run=run.id, started=run.created), facts, task)
    step = _step_as_it_ran(task.label or task.key, task.key, attempt)
    attempts = (attempt,) if _has_run(attempt) else ()
    return History(step, attempt, attempts, facts.whose, is_node=False)


def _step_as_it_ran(name: str, key: str, attempt: Attempt) -> Step:
    """Return a step that has no node, with the memory that its attempt is known to have had."""
    room = attempt.room or CONTAINER_DEFAULT
    size = "auto" if room == math.inf else f"{max(room, MIB)}B"
    return Step(
        name,
        id=key,
        filename=name,
        own=read_given_size(size, "node"),
        ram_request=attempt.given.ram_request if attempt.given else None,
        ram_limit=attempt.ram_limit,
    )


def _has_run(attempt: Attempt) -> bool:
    if attempt.use:
        return True
    return bool(attempt.task and attempt.task.state not in _DID_NOT_RUN)


def _has_come_since(attempt: Attempt, last: Attempt | None, run: Run | None) -> bool:
    """Whether an attempt is of a later run than the one in view, which the backend did not show."""
    if not last:
        return True
    return bool(run and run.finished and attempt.started > run.finished)
