"""Whose run it is, and which of its tasks is which node.

Copies of a pipeline share their node ids, and often their name and bucket. So a run is a file's own
only if it has the file's mark.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from pathlib import PurePosixPath

from elyra_shm.runs.attempt import Run, Task, Use
from elyra_shm.runs.receipt import Digest, Receipt
from elyra_shm.step import Step

_DROPPED_FROM_LABELS = re.compile(r"[^_0-9A-Za-z ]+")
_NUMBER_OF_A_NAMESAKE = re.compile(r"_\d+$")


class Whose(str, Enum):
    """Why a file is shown a run. A file is shown runs of only one kind: the first that it has."""

    OWN = "own"
    #: Another file's run of the same job: a copy's, or another checkout's.
    SAME_JOB = "same-job"
    #: A run with no mark, from an earlier release or stock Elyra, that fits the file.
    UNMARKED = "unmarked"
    #: Any other run, named by its id.
    ASKED_FOR = "asked-for"


@dataclass(frozen=True)
class Report:
    """A report of the watcher, and what it says of whose it is."""

    key: str
    run: str
    pod: str
    started: str
    use: Use
    #: 0.2 and 0.3 stored no mark, and 0.2 no digest and no file.
    mark: str | None = None
    digest: Digest = field(default_factory=lambda: Digest(None))
    file: str | None = None

    @property
    def run_or_key(self) -> str:
        """What its run is known by. A step that was not told its run's name stands alone."""
        return self.key if self.run == "unknown" else self.run


def is_same_job(then: Digest, now: Digest | None) -> bool:
    """Whether a stored digest is known to be that of a node as it is now, parameters included."""
    return bool(now and now.job and then.job == now.job and then.parameters == now.parameters)


def has_same_job(receipt: Receipt, digests: Mapping[str, Digest]) -> bool:
    """Whether another file's run had one of this file's nodes, as that is now."""
    nodes = receipt.nodes.items()
    return any(is_same_job(node.digest, digests.get(node_id)) for node_id, node in nodes)


def unmarked_report_fits(report: Report, step: Step) -> bool:
    return report.mark is None and report.file in (None, PurePosixPath(step.filename).name)


def unmarked_run_fits(run: Run, file_name: str, steps: Sequence[Step]) -> bool:
    """Whether Elyra's annotations name this file, and most of the tasks are its nodes."""
    if any(task.pipeline_file not in ("", file_name) for task in run.tasks):
        return False
    archives = {_archive_of(step) for step in steps if step.filename}
    labels = {_label_of(step) for step in steps if not step.filename}

    def fits(task: Task) -> bool:
        if task.archive:
            return task.archive in archives
        return task.label in labels or _NUMBER_OF_A_NAMESAKE.sub("", task.label) in labels

    # Not all of them, as nodes may have come and gone since.
    return sum(map(fits, run.tasks)) > len(run.tasks) / 2


def match_tasks(run: Run, receipt: Receipt | None, steps: Sequence[Step]) -> dict[str, Task]:
    """Return the run's task for each node id that has one."""
    if receipt:
        by_key = {task.key: task for task in run.tasks}
        submitted = ((step.id, receipt.nodes.get(step.id)) for step in steps)
        return {
            node_id: by_key[node.task]
            for node_id, node in submitted
            if node and node.task in by_key
        }
    by_archive = {task.archive: task for task in run.tasks if task.archive}
    by_label = {task.label: task for task in run.tasks if not task.archive}
    # Elyra numbers equal labels in an order of its own, so those are matched to no node.
    namesakes = Counter(_label_of(step) for step in steps)
    tasks = {}
    for step in steps:
        if step.filename:
            tasks[step.id] = by_archive.get(_archive_of(step))
        elif namesakes[_label_of(step)] == 1:
            tasks[step.id] = by_label.get(_label_of(step))
    return {node_id: task for node_id, task in tasks.items() if task}


def _archive_of(step: Step) -> str:
    return f"{PurePosixPath(step.filename).stem}-{step.id}.tar.gz"


def _label_of(step: Step) -> str:
    """Return a node's label as Elyra rewrites it for KFP."""
    return _DROPPED_FROM_LABELS.sub("-", step.name).strip("-")
