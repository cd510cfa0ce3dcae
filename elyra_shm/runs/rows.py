"""A step's row: all that the terminal, the JSON and the editor show of its runs."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from elyra_shm.logs.facts import Line
from elyra_shm.runs import words
from elyra_shm.runs.advice import Advice, advise, idle_ram, new_values, room_of
from elyra_shm.runs.advice_words import ram_line, size_line
from elyra_shm.runs.attempt import Attempt, Use
from elyra_shm.runs.history import History
from elyra_shm.runs.remarks import evidence_of, remarks_on
from elyra_shm.runs.state import DONE, State
from elyra_shm.runs.verdict import Verdict, verdict_of
from elyra_shm.settings import SharedMemory
from elyra_shm.size import CONTAINER_DEFAULT
from elyra_shm.step import NewValues, Step, mounts_are_off
from elyra_shm.units import MIB, format_bytes
from elyra_shm.watched import why_no_report

# A size is rounded up to a MiB on its way to the pod, and a limit down to a page.
_ROUNDING = MIB
# Its run failed for another cause, was stopped, or is yet to show what it needs.
_RAISES_NOTHING = (State.FAILED, State.STOPPED, State.RUNNING, State.PENDING)
_RUN_AGAIN = "has been raised since that run: save and run again."


@dataclass(frozen=True)
class Row:
    """How a step stands in the run in view, and what its runs advise for the step as it is now."""

    history: History
    advice: Advice
    #: What `apply` and `fit` come from, for a step that has been edited meanwhile.
    advice_to_store: Advice
    #: None if no run of it is known. The next three are then empty.
    verdict: Verdict | None
    #: For a column: "Probably ran out". To follow its name: "failed: KeyError at cell 2".
    label: str
    clause: str
    #: How the step has changed since: "before the last change", "with another size", or nothing.
    change: str
    evidence: tuple[Line, ...]
    #: Sentences on its figures and its cause, then on what to store, then on what is missing.
    remarks: tuple[str, ...]
    advice_lines: tuple[str, ...]
    notes: tuple[str, ...]
    #: What makes it safer, with and without its RAM fields; and the request that Fit stores.
    apply: NewValues
    apply_without_ram: NewValues
    fit: NewValues
    #: Whether it ran out or hung, has not been changed since, and `apply` has the cure.
    needs_cure: bool
    #: Whether it has passed, as it is, with the 64 MiB of a step that has no size.
    passed_without_size: bool
    #: Bytes of its RAM request that it can do without.
    idle_ram: int
    #: Whether it now has more of what it ran out of.
    is_raised: bool = False

    @property
    def step(self) -> Step:
        return self.history.step

    @property
    def state(self) -> State | None:
        return self.verdict.state if self.verdict else None

    @property
    def use(self) -> Use | None:
        """What it used in the run in view. A step that was kept or cached has its last figures."""
        if self.state in (State.KEPT, State.CACHED) and self.history.attempts:
            return self.history.attempts[0].use
        return self.history.last.use if self.history.last else None

    @property
    def headline(self) -> str | None:
        """One sentence on the run in view, for a place that shows no more."""
        if not self.verdict:
            return None
        if self.state == State.OK and self.use:
            said = f"Last run used {words.shm_use(self.use)}"
        else:
            said = f"It {self.clause}"
        return words.sentence(f"{said} ({self.change})" if self.change else said)


def row_of(history: History, settings: SharedMemory) -> Row:
    """Return a step's row. This reads nothing, so it can follow every edit."""
    step = history.step
    last = history.last
    verdict = verdict_of(last) if last else None
    advice = advise(history.attempts[::-1])
    stored_from = advice
    if verdict and verdict.state in _RAISES_NOTHING:
        stored_from = replace(advice, ran_out=False, ram=None, least_request=0)
    apply = new_values(stored_from, step, settings)
    fitted = new_values(stored_from, step, settings, fit=True)
    fit = NewValues(memory=fitted.memory) if fitted != apply else NewValues()
    if not history.is_node and not (last and last.given):
        apply = replace(apply, memory=None)  # a log does not tell what the step requests
    row = Row(
        history,
        advice,
        stored_from,
        verdict,
        label="",
        clause="",
        change="",
        evidence=(),
        remarks=(),
        advice_lines=(),
        notes=(*_on_missing_report(history, verdict, settings), *history.notes),
        apply=apply,
        apply_without_ram=new_values(stored_from, step, settings, ram=False),
        fit=fit,
        needs_cure=False,
        passed_without_size=_passed_without_size(history),
        idle_ram=idle_ram(advice, step),
    )
    if not (last and verdict):
        return row
    is_raised = history.is_node and _is_raised_since(last, verdict, step, settings)
    is_as_it_ran = history.is_node and last.is_current is not False and not is_raised
    return replace(
        row,
        label=words.label(verdict, last),
        clause=words.clause(verdict, last),
        change=_change(last, step, settings) if history.is_node else "",
        evidence=evidence_of(last, verdict),
        is_raised=is_raised,
        remarks=(*remarks_on(last, verdict), *_on_unpacked_file(history)),
        advice_lines=tuple(_advice_lines(row, verdict, settings, is_raised)),
        needs_cure=is_as_it_ran and _has_cure(verdict, apply),
    )


def idle_amounts(rows: Iterable[Row]) -> list[int]:
    """Return each step's idle RAM, if it has any. A run that several copies show counts once."""
    by_run: dict[tuple[str, str, str], int] = {}
    for row in rows:
        if row.idle_ram:
            newest = row.history.attempts[0]
            by_run.setdefault((row.step.id, newest.run, newest.started), row.idle_ram)
    return list(by_run.values())


def _advice_lines(
    row: Row, verdict: Verdict, settings: SharedMemory, is_raised: bool
) -> Iterator[str]:
    step = row.step
    if verdict.state == State.STOPPED:
        return
    if line := _on_size(row, verdict, settings, is_raised):
        yield line
    if verdict.state == State.OUT_OF_RAM and not row.apply.changes_ram:
        if is_raised:
            yield f"Its RAM {_RUN_AGAIN}"
        elif verdict.killed_at or not (verdict.cause and verdict.cause.fix):
            yield _on_ram_with_no_figure(step)
    elif line := ram_line(row.advice, step, row.apply):
        yield line


def _on_size(row: Row, verdict: Verdict, settings: SharedMemory, is_raised: bool) -> str | None:
    step = row.step
    if verdict.lacked_shm and is_raised and not row.apply.size:
        return f"Its shared memory {_RUN_AGAIN}"
    if verdict.passed_anyway:
        return (
            "The step passed even so, as a notebook does when a !command fails. If part of its "
            "work was left undone, raise its size."
        )
    if verdict.lacked_shm and not row.advice.ran_out:
        return "It has passed before with /dev/shm just as full, so more room may not help."
    if verdict.state in DONE and row.use and row.use.peak > room_of(step, settings) + _ROUNDING:
        return f"Its last run used {format_bytes(row.use.peak)}, which is more than its size."
    if verdict.lacked_shm or row.apply.size:
        return size_line(row.advice, step, settings, row.apply)
    if verdict.may_lack_shm and new_values(Advice(ran_out=True), step, settings).size:
        return "To rule out /dev/shm, set its shared memory to auto and run it again."
    if verdict.state in DONE and not row.advice.ran_out:
        return size_line(row.advice, step, settings, row.apply)
    return None


def _on_ram_with_no_figure(step: Step) -> str:
    if not step.filename:
        return "Advice: use less RAM, or give it more in its component. Shared memory counts too."
    return "Advice: give it more RAM, or use less. Shared memory counts as RAM."


def _has_cure(verdict: Verdict, apply: NewValues) -> bool:
    if verdict.lacked_shm:
        return bool(apply.size)
    return verdict.state == State.OUT_OF_RAM and apply.changes_ram


def _is_raised_since(last: Attempt, verdict: Verdict, step: Step, settings: SharedMemory) -> bool:
    """Whether the step now has more of what it ran out of."""
    if verdict.lacked_shm:
        had = last.room
        return had is not None and room_of(step, settings) > had + _ROUNDING
    if verdict.killed_at:
        is_removed = not step.ram_limit and bool(last.given and last.given.ram_limit)
        return is_removed or (step.ram_limit or 0) > verdict.killed_at + _ROUNDING
    if verdict.state == State.OUT_OF_RAM and last.given:
        return (step.ram_request or 0) > (last.given.ram_request or 0)
    return False


def _change(last: Attempt, step: Step, settings: SharedMemory) -> str:
    if last.is_current is False:
        return "before the last change"
    if step.volume_at_shm is not None or mounts_are_off(step, settings):
        return ""
    had = last.room
    has = room_of(step, settings)
    # With no receipt, a room that is not the node's may be the cluster's doing.
    is_known = last.given is not None or has < math.inf
    if had is not None and is_known and had != has and abs(had - has) > _ROUNDING:
        return "with another size"
    return ""


def _passed_without_size(history: History) -> bool:
    judged = ((attempt, verdict_of(attempt)) for attempt in history.attempts)
    for attempt, verdict in judged:
        if verdict.lacked_shm or attempt.is_current is False:
            return False
        if verdict.state == State.OK:
            return (attempt.room or math.inf) <= CONTAINER_DEFAULT
    return False


def _on_unpacked_file(history: History) -> Iterator[str]:
    if history.unpacked_file:
        yield (
            f"{history.unpacked_file} lies beside the node's file, and is not sent with it. "
            "Add it to the node's File Dependencies."
        )


def _on_missing_report(
    history: History, verdict: Verdict | None, settings: SharedMemory
) -> Iterator[str]:
    has_figures = any(attempt.use for attempt in history.attempts)
    would_have_one = verdict is None or verdict.state == State.OK
    if history.is_node and would_have_one and not has_figures and not history.notes:
        reason = why_no_report(history.step, settings, was_watched=history.was_watched)
        yield f"No report: {words.UNWATCHED[reason]}."
