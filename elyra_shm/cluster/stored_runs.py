"""What the bucket holds of a file's runs, and which of them the file is shown."""

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from elyra_shm.cluster import receipts
from elyra_shm.cluster.bucket import CONNECTIONS, Bucket
from elyra_shm.cluster.digest import digests_of
from elyra_shm.cluster.folders import Folders
from elyra_shm.cluster.marks import mark_of
from elyra_shm.cluster.reports import MOST_KEYS, NodeReports, newest_reports, report_keys, run_in
from elyra_shm.formats.nodes import steps_of
from elyra_shm.formats.shapes import Json
from elyra_shm.runs.attempt import Run, Task
from elyra_shm.runs.history import MOST_RUNS, Facts
from elyra_shm.runs.receipt import Receipt
from elyra_shm.runs.state import State
from elyra_shm.runs.whose import (
    Report,
    Whose,
    has_same_job,
    is_same_job,
    match_tasks,
    unmarked_report_fits,
)
from elyra_shm.step import Step

_MOST_OTHER_RECEIPTS = 30
# While a run is followed. A hang takes half a minute to show, so a large run can take turns.
_MOST_RUNNING_STEPS_READ = 12

T = TypeVar("T")


@dataclass
class StoredRuns:
    """The receipts and reports of all files that have one file's name."""

    bucket: Bucket
    path: Path
    document: Json
    root: Path | None
    #: What was read the last time. It saves requests.
    earlier: Facts

    @cached_property
    def steps(self) -> list[Step]:
        return steps_of(self.document)

    @cached_property
    def folders(self) -> Folders:
        return Folders.of(self.document, self.path.name)

    def newest(self) -> Facts:
        """Return the file's own runs; or else those of the same job; or else those with no mark."""
        if own := receipts.own_receipts(self.bucket, self.folders, self._mark, MOST_RUNS):
            return _facts(Whose.OWN, own, self._for_each_script(self._own_reports))
        keys = self._for_each_script(self._all_keys)
        return self._exported(keys) or self._same_job(keys) or self._unmarked(keys)

    def of_run(self, run_id: str, run: Run | None) -> Facts:
        """Return one run, whoever's it is, and those before it if it is the file's own."""
        found = self._receipts_up_to(run_id)
        receipt = found[0] if found else None
        tasks = match_tasks(run, receipt, self.steps) if run else {}
        changed = self._changed_since_earlier(run, tasks)
        is_own = receipt is not None and receipt.mark == self._mark

        def read(step: Step) -> NodeReports:
            if step.id not in changed:
                return self._earlier_reports(step)
            keys = self._own_keys(step) if is_own else self._all_keys(step)
            in_run = [key for key in keys if _is_of(key, run_id, tasks.get(step.id))]
            if not (receipt and is_own):
                return self._read(step, in_run)
            others = [key for key in keys if key not in in_run]
            return self._read(
                step,
                in_run + others,
                lambda report: report.key in in_run or report.started <= receipt.submitted,
            )

        reports = self._for_each_script(read)
        marks = {report.mark for each in reports.values() for report in each.reports}
        whose = Whose.OWN if is_own or self._mark in marks else Whose.ASKED_FOR
        read_at = {**self.earlier.read_at, **dict.fromkeys(changed, time.monotonic())}
        return replace(_facts(whose, found, reports), read_at=read_at)

    def runs_with_marks(self) -> set[str]:
        """Return the ids of the runs that some file has a receipt or a marked report for."""
        keys = self._for_each_script(self._all_keys)
        marked = (key for step in self._scripts for key in self._marked(step, keys[step.id]))
        return {*receipts.runs_with_receipts(self.bucket, self.folders), *map(run_in, marked)}

    @cached_property
    def _mark(self) -> str:
        return mark_of(self.path)

    @cached_property
    def _scripts(self) -> list[Step]:
        """The scripts and notebooks, which alone have reports."""
        return [step for step in self.steps if step.filename]

    @cached_property
    def _listed(self) -> dict[str, list[str]]:
        return {}

    def _exported(self, keys: Mapping[str, list[str]]) -> Facts | None:
        """Return its own runs that have no receipt: Airflow's, and those of an uploaded export."""

        def read(step: Step) -> NodeReports:
            if len(keys[step.id]) >= MOST_KEYS:  # others' reports must not crowd its own out
                return self._own_reports(step)
            own_folder = self.folders.reports(step.id, self._mark)
            return self._read(step, [key for key in keys[step.id] if key.startswith(own_folder)])

        reports = self._for_each_script(read)
        has_any = any(each.reports or each.skipped for each in reports.values())
        return _facts(Whose.OWN, [], reports) if has_any else None

    def _same_job(self, keys: Mapping[str, list[str]]) -> Facts | None:
        others = receipts.other_receipts(
            self.bucket, self.folders, self._mark, _MOST_OTHER_RECEIPTS
        )
        marked = {step.id: self._marked(step, keys[step.id]) for step in self._scripts}
        if not others and not any(marked.values()):
            return None
        digests = digests_of(self.document, self.path.parent, root=self.root)

        def read(step: Step) -> NodeReports:
            now = digests.get(step.id)
            found = self._read(step, marked[step.id], lambda each: is_same_job(each.digest, now))
            return NodeReports(found.reports)  # another file's bad report is no concern of ours

        fitting = [receipt for receipt in others if has_same_job(receipt, digests)]
        reports = self._for_each_script(read)
        has_any = fitting or any(each.reports for each in reports.values())
        return _facts(Whose.SAME_JOB, fitting[:MOST_RUNS], reports) if has_any else None

    def _unmarked(self, keys: Mapping[str, list[str]]) -> Facts:
        def read(step: Step) -> NodeReports:
            marked = set(self._marked(step, keys[step.id]))
            unmarked = [key for key in keys[step.id] if key not in marked]
            return self._read(step, unmarked, lambda each: unmarked_report_fits(each, step))

        return _facts(Whose.UNMARKED, [], self._for_each_script(read))

    def _receipts_up_to(self, run_id: str) -> Sequence[Receipt]:
        """Return a run's receipt, and the file's earlier ones if it is its own."""
        known = self.earlier.receipts
        if known and known[0].run == run_id:
            return known
        receipt = receipts.receipt_of(self.bucket, self.folders, run_id)
        if not receipt:
            return []
        if receipt.mark != self._mark:
            return [receipt]
        own = receipts.own_receipts(self.bucket, self.folders, self._mark, MOST_RUNS)
        return [receipt, *own[own.index(receipt) + 1 :]] if receipt in own else [receipt]

    def _changed_since_earlier(self, run: Run | None, tasks: Mapping[str, Task]) -> set[str]:
        """Return the ids of the steps whose reports may differ from those read the last time."""
        before = self.earlier.run
        ids = {step.id for step in self._scripts}
        if not (run and before and before.id == run.id):
            return ids
        unchanged = set(before.tasks)
        changed = {key for key in ids if key in tasks and tasks[key] not in unchanged}
        changed |= ids - self.earlier.read_at.keys()
        may_report = (State.RUNNING, State.UNKNOWN)
        running = [key for key in ids - changed if key in tasks and tasks[key].state in may_report]
        running.sort(key=self.earlier.read_at.__getitem__)
        return changed | set(running[:_MOST_RUNNING_STEPS_READ])

    def _own_reports(self, step: Step) -> NodeReports:
        return self._read(step, self._own_keys(step))

    def _earlier_reports(self, step: Step) -> NodeReports:
        earlier = self.earlier
        return NodeReports(earlier.reports.get(step.id, ()), earlier.skipped.get(step.id, ()))

    def _own_keys(self, step: Step) -> list[str]:
        return report_keys(self.bucket, self.folders.reports(step.id, self._mark))

    def _all_keys(self, step: Step) -> list[str]:
        if step.id not in self._listed:
            self._listed[step.id] = report_keys(self.bucket, self.folders.reports(step.id))
        return self._listed[step.id]

    def _marked(self, step: Step, keys: list[str]) -> list[str]:
        """Return those of a node's keys that are in the folder of some mark."""
        folder = self.folders.reports(step.id)
        return [key for key in keys if "/" in key.removeprefix(folder)]

    def _read(
        self, step: Step, keys: list[str], is_wanted: Callable[[Report], bool] = lambda report: True
    ) -> NodeReports:
        return newest_reports(self.bucket, keys, is_wanted, self._earlier_reports(step).reports)

    def _for_each_script(self, ask: Callable[[Step], T]) -> dict[str, T]:
        threads = ThreadPoolExecutor(CONNECTIONS)
        try:
            answers = threads.map(ask, self._scripts)
            return {step.id: answer for step, answer in zip(self._scripts, answers, strict=True)}
        finally:
            threads.shutdown(cancel_futures=True)  # or each step would wait for a silent bucket


def _is_of(key: str, run_id: str, task: Task | None) -> bool:
    # A backend with no ML Metadata may give the step Argo's id for the run.
    return run_in(key) == run_id or bool(task and task.pod and key.endswith(f"_{task.pod}.json"))


def _facts(whose: Whose, found: Sequence[Receipt], reports: Mapping[str, NodeReports]) -> Facts:
    return Facts(
        whose,
        receipts=tuple(found),
        reports={node_id: each.reports for node_id, each in reports.items()},
        skipped={node_id: each.skipped for node_id, each in reports.items()},
    )
