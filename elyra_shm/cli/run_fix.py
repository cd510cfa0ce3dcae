"""What `run --fix` may change. The rows say what cures a step; this only sets bounds to that."""

from collections.abc import Mapping
from pathlib import Path

import click

from elyra_shm.cli.explain_output import rows_in
from elyra_shm.cli.pipelines import FileRuns
from elyra_shm.cli.run_output import Change
from elyra_shm.errors import printable, quote
from elyra_shm.findings import AUTO_WITHOUT_A_LIMIT, is_offered_auto, lacks_ram_limit
from elyra_shm.formats.files import open_pipeline, save_nodes
from elyra_shm.formats.writing import require_writable
from elyra_shm.runs.attempt import Run
from elyra_shm.runs.rows import Row
from elyra_shm.runs.state import FAILURES, State
from elyra_shm.settings import SharedMemory
from elyra_shm.step import NewValues, Step
from elyra_shm.step_names import set_command
from elyra_shm.units import GB

#: Without --max-ram, how many times the RAM limit that a node began with it may get.
MOST_RAM_GROWTH = 4


class _NoCure(Exception):
    """The message is a clause that follows the step's name."""


class Fixer:
    def __init__(
        self, path: Path, settings: SharedMemory, max_ram: int | None, changes: list[Change]
    ) -> None:
        """Each change that is saved is added to `changes`."""
        self._path = path
        self._settings = settings
        self._max_ram = max_ram
        self._changes = changes
        #: In GB, by node id.
        self._first_ram_limits: dict[str, int] = {}

    def size_likely_steps(self, earlier: FileRuns) -> None:
        """Give auto to each step that the Run dialog would offer it to."""
        require_writable(self._path)  # better now than after a run
        cures = {row.step.id: NewValues("auto") for row in earlier.rows if self._is_likely(row)}
        for problem in self._store(cures, "These steps probably need shared memory."):
            click.echo(printable(f"warning: {problem}"), err=True)

    def store_cures(self, runs: FileRuns, run: Run) -> list[str]:
        """Store the cure of each step that ran short. Return a sentence on each that has none."""
        failed = [row for row in rows_in(runs, run) if _has_failed(row)]
        if not failed:
            return ["no step is known to have run short."]
        cures = {}
        obstacles = []
        for row in failed:
            try:
                cures[row.step.id] = self._cure_of(row)
            except _NoCure as reason:
                obstacles.append(f"{quote(row.step.name)} {reason}.")
        return obstacles + self._store(cures, "These steps ran short.")

    def _is_likely(self, row: Row) -> bool:
        """Whether it ran out last time, or has the hint and has not passed with no size."""
        if row.needs_cure and row.apply.size:
            return True
        is_hinted = row.history.is_node and is_offered_auto(row.step, self._settings)
        return is_hinted and not row.passed_without_size

    def _cure_of(self, row: Row) -> NewValues:
        verdict = row.verdict
        if not verdict or not (verdict.lacked_shm or verdict.state is State.OUT_OF_RAM):
            raise _NoCure("is not known to have run out of shared memory or RAM")
        if not row.history.is_node or row.change:
            raise _NoCure("is not in the file as it was in that run")
        if verdict.lacked_shm:
            if not row.apply_without_ram.size:
                raise _NoCure("cannot be given more shared memory")
            return NewValues(row.apply_without_ram.size)
        if not (verdict.certain and verdict.killed_at and row.step.ram_limit and row.needs_cure):
            raise _NoCure("is not known to have been killed at a RAM limit that its node sets")
        return self._bounded_ram(row.step.id, row.step.ram_limit // GB, row.apply)

    def _bounded_ram(self, node_id: str, limit: int, advised: NewValues) -> NewValues:
        first_limit = self._first_ram_limits.setdefault(node_id, limit)
        most = self._max_ram or MOST_RAM_GROWTH * first_limit
        if limit >= most:
            raise _NoCure(f"ran out of RAM at {limit} GB, and --max-ram is {most} GB")
        if not advised.memory_limit:
            raise _NoCure("was killed below the RAM limit that its node sets")
        request = min(advised.memory, most) if advised.memory else None
        return NewValues(memory=request, memory_limit=min(advised.memory_limit, most))

    def _store(self, cures: Mapping[str, NewValues], why: str) -> list[str]:
        """Save and print the values, by node id. Return a sentence on each that was refused."""
        if not cures:
            return []
        nodes = save_nodes(self._path, lambda step: _cure_in(cures, step), self._settings)
        steps = open_pipeline(self._path).content.steps
        saved = [node.after for node in nodes if not node.problem]
        if saved:
            click.echo(f"{why} Saved in {printable(str(self._path))}, as by:")
        for step in saved:
            command = set_command(self._path, step, cures[step.id], steps)
            self._changes.append(Change(step, cures[step.id], command))
            click.echo(f"  {printable(command)}")
        if any(lacks_ram_limit(step, self._settings) for step in saved):
            click.echo(AUTO_WITHOUT_A_LIMIT)
        refused = [node for node in nodes if node.problem]
        return [f"{quote(node.before.name)} was not changed: {node.problem}" for node in refused]


def waits_only_for_a_hang(runs: FileRuns, run: Run) -> bool:
    """Whether a step hangs after a certain refusal of shared memory, and no other is running."""
    may_run = {task.key for task in run.tasks if task.state in (State.RUNNING, State.UNKNOWN)}
    hanging = set()
    for row in rows_in(runs, run):
        task = row.history.last.task if row.history.last else None
        if task and row.verdict and row.state is State.HUNG and row.verdict.certain:
            hanging.add(task.key)
    return bool(may_run) and may_run <= hanging


def _cure_in(cures: Mapping[str, NewValues], step: Step) -> NewValues | None:
    """Return a step's cure, unless someone has given it more RAM than that during the run."""
    cure = cures.get(step.id)
    if not cure or not cure.memory_limit:
        return cure
    has_more = not step.ram_limit or step.ram_limit >= cure.memory_limit * GB
    return None if has_more else cure


def _has_failed(row: Row) -> bool:
    """A notebook passes though its !command ran short, and a pass is never run again."""
    task = row.history.last.task if row.history.last else None
    has_passed = task is not None and task.state is State.OK
    return row.state in FAILURES and not has_passed
