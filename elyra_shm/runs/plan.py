"""Which steps can be kept from an earlier run, and why each of the others runs.

In doubt a step runs: a stale result is far worse than a slow one.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from graphlib import TopologicalSorter

from elyra_shm.runs.outputs import Writers, covers
from elyra_shm.runs.receipt import STEPS_BEFORE, Digest, NodeReceipt, Receipt
from elyra_shm.runs.state import DONE, State

#: For `start_from`. No node has this id.
ANY_STEP = ""


class Reason(str, Enum):
    """Why a step runs. The comments say what a decision's `names` then hold."""

    ASKED = "asked"
    CUSTOM_COMPONENT = "custom-component"
    NEW = "new"
    CHANGED = "changed"  # the parts of its digest
    PARAMETER_CHANGED = "parameter-changed"
    FOLLOWS = "follows"  # the steps before it that run
    CANNOT_COMPARE = "cannot-compare"  # why it has no digest
    LINKS_CHANGED = "links-changed"
    DID_NOT_PASS = "did-not-pass"
    WRITABLE_VOLUME = "writable-volume"  # the mount paths
    OUTPUT_MISSING = "output-missing"  # the output
    OUTPUT_UNLISTED = "output-unlisted"  # the wildcard or folder
    OUTPUT_MODIFIED = "output-modified"  # the output
    OUTPUT_OVERWRITTEN = "output-overwritten"  # the output, and the step that wrote it too
    OUTPUT_SHARED = "output-shared"  # the output, and the step that may write it too


@dataclass(frozen=True)
class Candidate:
    """A node as it is now."""

    id: str
    name: str
    digest: Digest
    #: The ids of the nodes that it directly follows.
    parents: tuple[str, ...] = ()
    is_custom: bool = False
    writable_volumes: tuple[str, ...] = ()
    #: As declared: names, folders and wildcards.
    outputs: tuple[str, ...] = ()
    #: What Elyra adds to the run's folder for it.
    logs: tuple[str, ...] = ()
    archive: str = ""

    @property
    def writes(self) -> tuple[str, ...]:
        """All that it may write in its run's folder."""
        return tuple(filter(None, (*self.outputs, *self.logs, self.archive)))


@dataclass(frozen=True)
class Listed:
    """An object in the earlier run's folder."""

    size: int
    etag: str
    #: Whether it was written after the run had ended, as by a clone of that run.
    is_newer_than_run: bool = False


@dataclass(frozen=True)
class Earlier:
    """The run to go on from."""

    receipt: Receipt
    #: How its steps stand, by node id.
    states: Mapping[str, State]
    #: By name within its folder.
    objects: Mapping[str, Listed]
    #: False if the folder has more objects than were listed.
    is_listed_whole: bool = True


@dataclass(frozen=True)
class Decision:
    step: Candidate
    #: None if it is kept.
    reason: Reason | None
    names: tuple[str, ...] = ()
    #: Of a kept step: the run that made its outputs, when that was submitted, and what to copy.
    kept_from: str | None = None
    kept_since: str = ""
    copies: tuple[str, ...] = ()


@dataclass(frozen=True)
class Plan:
    earlier: Earlier
    #: By node id, each after the nodes that it follows.
    decisions: Mapping[str, Decision]

    @property
    def run(self) -> str:
        """The id of the run that it goes on from."""
        return self.earlier.receipt.run

    @property
    def kept(self) -> dict[str, Decision]:
        return {key: each for key, each in self.decisions.items() if each.reason is None}

    @property
    def has_nothing_to_run(self) -> bool:
        return len(self.kept) == len(self.decisions)


def make_plan(steps: Sequence[Candidate], earlier: Earlier, start_from: str | None = None) -> Plan:
    """Decide for each step whether it is kept, or raise graphlib's CycleError.

    `start_from` is a node's id, and the user's word that what we cannot see is as it was.
    ANY_STEP gives that word alone, and forces no step to run.
    """
    by_id = {step.id: step for step in steps}
    planner = _Planner(by_id, earlier, start_from)
    order = TopologicalSorter({step.id: step.parents for step in steps}).static_order()
    for key in order:
        planner.decisions[key] = planner.decide(by_id[key])
    return Plan(earlier, planner.decisions)


class _Planner:
    """Decides for one step after another, each after the steps that it follows."""

    def __init__(
        self, steps: Mapping[str, Candidate], earlier: Earlier, start_from: str | None
    ) -> None:
        self.decisions: dict[str, Decision] = {}
        self._steps = steps
        self._earlier = earlier
        self._start_from = start_from
        self._has_users_word = start_from is not None
        #: The custom components that run only because none is ever kept.
        self._repeated: set[str] = set()
        self._writers = Writers(
            [(key, node.writes) for key, node in earlier.receipt.nodes.items()]
            + [(key, step.writes) for key, step in steps.items()]
        )

    def decide(self, step: Candidate) -> Decision:
        before = self._earlier.receipt.nodes.get(step.id)
        if step.id == self._start_from:
            return Decision(step, Reason.ASKED)
        if step.is_custom:
            if before and not self._if_not_done(step, before):
                self._repeated.add(step.id)
            return Decision(step, Reason.CUSTOM_COMPONENT)
        if before is None:
            return Decision(step, Reason.NEW)
        return (
            self._if_not_done(step, before)
            or self._if_it_has_a_volume(step)
            or self._if_an_output_is_in_doubt(step)
            or self._kept(step, before)
        )

    def _if_not_done(self, step: Candidate, before: NodeReceipt) -> Decision | None:
        """Return why the step runs, unless the same job has passed."""
        return (
            _if_changed(step, before.digest)
            or self._if_it_follows(step)
            or _if_not_the_same_job(step, before.digest)
            or self._if_not_passed(step)
        )

    def _if_it_follows(self, step: Candidate) -> Decision | None:
        running = [key for key in step.parents if self.decisions[key].reason]
        if self._has_users_word:
            running = [key for key in running if key not in self._repeated]
        names = tuple(self._steps[key].name for key in running)
        return Decision(step, Reason.FOLLOWS, names) if names else None

    def _if_not_passed(self, step: Candidate) -> Decision | None:
        has_passed = self._earlier.states.get(step.id) in DONE
        return None if has_passed else Decision(step, Reason.DID_NOT_PASS)

    def _if_it_has_a_volume(self, step: Candidate) -> Decision | None:
        if step.writable_volumes and not self._has_users_word:
            return Decision(step, Reason.WRITABLE_VOLUME, step.writable_volumes)
        return None

    def _if_an_output_is_in_doubt(self, step: Candidate) -> Decision | None:
        for output in step.outputs:
            names = self._objects_of(output)
            if not names:
                return Decision(step, Reason.OUTPUT_MISSING, (output,))
            # Nothing records which files a wildcard or a folder stood for, so one may be gone.
            is_list_trusted = self._has_users_word and self._earlier.is_listed_whole
            if names != [output] and not is_list_trusted:
                return Decision(step, Reason.OUTPUT_UNLISTED, (output,))
            for name in names:
                if doubt := self._if_not_as_written(step, name):
                    return doubt
        return None

    def _if_not_as_written(self, step: Candidate, name: str) -> Decision | None:
        others = [key for key in self._writers.of(name) if key != step.id]
        if others:
            other = self._steps.get(others[0])
            other_name = other.name if other else "a step that has since been removed"
            reason = Reason.OUTPUT_SHARED
            if other and self._has_overwritten(other, step, name):
                reason = Reason.OUTPUT_OVERWRITTEN
            return Decision(step, reason, (name, other_name))
        if self._earlier.objects[name].is_newer_than_run:
            return Decision(step, Reason.OUTPUT_MODIFIED, (name,))
        return None

    def _has_overwritten(self, other: Candidate, step: Candidate, name: str) -> bool:
        """Whether the other step is known to have uploaded this name after the step did."""
        before = self._earlier.receipt.nodes.get(other.id)
        has_passed = self._earlier.states.get(other.id) is State.OK
        return bool(before and has_passed and name in before.writes and self._follows(other, step))

    def _follows(self, later: Candidate, step: Candidate) -> bool:
        seen: set[str] = set()
        waiting = set(later.parents)
        while waiting:
            seen |= waiting
            waiting = {parent for key in waiting for parent in self._steps[key].parents} - seen
        return step.id in seen

    def _kept(self, step: Candidate, before: NodeReceipt) -> Decision:
        receipt = self._earlier.receipt
        outputs = [name for output in step.outputs for name in self._objects_of(output)]
        stored_logs = [name for name in step.logs if name in self._earlier.objects]
        own_logs = [name for name in stored_logs if not self._if_not_as_written(step, name)]
        return Decision(
            step,
            reason=None,
            kept_from=before.kept_from or receipt.run,
            kept_since=before.kept_since or receipt.submitted,
            copies=tuple(sorted({*outputs, *own_logs})),
        )

    def _objects_of(self, output: str) -> list[str]:
        if output in self._earlier.objects:
            return [output]
        return [name for name in self._earlier.objects if covers(output, name)]


def _if_changed(step: Candidate, before: Digest) -> Decision | None:
    now = step.digest
    if now.job and before.job:
        names = (now.parts.keys() | before.parts.keys()) - {STEPS_BEFORE}
        changed = sorted(name for name in names if now.parts.get(name) != before.parts.get(name))
        if changed:
            return Decision(step, Reason.CHANGED, tuple(changed))
    return None


def _if_not_the_same_job(step: Candidate, before: Digest) -> Decision | None:
    if step.digest.job is None:
        return Decision(step, Reason.CANNOT_COMPARE, (step.digest.problem or "",))
    if before.job is None:
        return Decision(step, Reason.CANNOT_COMPARE, (f"in that run, {before.problem}",))
    if step.digest.job != before.job:
        return Decision(step, Reason.LINKS_CHANGED)
    if step.digest.parameters != before.parameters:
        return Decision(step, Reason.PARAMETER_CHANGED)
    return None
