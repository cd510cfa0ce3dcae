"""A step's row: all that the terminal, the JSON and the editor show of its runs."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from elyra_shm.logs.facts import Line
from elyra_shm.runs import changes, words
from elyra_shm.runs.advice import Advice, advise
from elyra_shm.runs.advice_words import ram_line, size_line
from elyra_shm.runs.attempt import Use
from elyra_shm.runs.history import History
from elyra_shm.runs.new_values import can_have_more_room, idle_ram, new_values
from elyra_shm.runs.remarks import evidence_of, remarks_on
from elyra_shm.runs.state import DONE, State
from elyra_shm.runs.verdict import Verdict, verdict_of
from elyra_shm.settings import SharedMemory
from elyra_shm.size import CONTAINER_DEFAULT
from elyra_shm.step import NewValues, Step
from elyra_shm.units import format_bytes
from elyra_shm.watched import why_no_report

# Its run failed for another cause, was stopped, or is yet to show what it needs.
_RAISES_NOTHING = (State.FAILED, State.STOPPED, State.RUNNING, State.PENDING)
_RUN_AGAIN = "has been raised since that run: save and run again."


@dataclass(frozen=True)
class Row:
    """How a step stands in the run in view, and what its runs advise for the step as it is now.

    It asks neither the bucket nor the backend, so it can follow every edit.
    """

    history: History
    settings: SharedMemory

    @property
    def step(self) -> Step:
        return self.history.step

    @cached_property
    def verdict(self) -> Verdict | None:
        """None if no run of it is known. Its words are then empty."""
        return verdict_of(self.history.last) if self.history.last else None

    @property
    def state(self) -> State | None:
        return self.verdict.state if self.verdict else None

    @property
    def use(self) -> Use | None:
        """What it used in the run in view. A step that was kept or cached has its last figures."""
        if self.state in (State.KEPT, State.CACHED) and self.history.attempts:
            return self.history.attempts[0].use
        return self.history.last.use if self.history.last else None

    # What to store

    @cached_property
    def advice(self) -> Advice:
        return advise(self.history.attempts[::-1])

    @cached_property
    def advice_to_store(self) -> Advice:
        """The advice, less what the run in view gives no reason to raise."""
        if self.state in _RAISES_NOTHING:
            return replace(self.advice, ran_out=False, ram=None, least_request=0)
        if self.verdict and self.verdict.passed_anyway:
            return replace(self.advice, ran_out=False)
        return self.advice

    @cached_property
    def apply(self) -> NewValues:
        """What makes the step safer."""
        values = new_values(self.advice_to_store, self.step, self.settings)
        last = self.history.last
        is_request_known = self.history.is_node or bool(last and last.given)  # no log tells it
        return values if is_request_known else replace(values, memory=None)

    @property
    def apply_without_ram(self) -> NewValues:
        return new_values(self.advice_to_store, self.step, self.settings, ram=False)

    @cached_property
    def fit(self) -> NewValues:
        """The lower RAM request, if its runs allow one."""
        request = new_values(self.advice_to_store, self.step, self.settings, fit=True).memory
        return NewValues(memory=None if request == self.apply.memory else request)

    @property
    def idle_ram(self) -> int:
        """The bytes of its RAM request that it can do without."""
        return idle_ram(self.advice, self.step)

    @cached_property
    def is_raised(self) -> bool:
        """Whether it now has more of what it ran out of."""
        last = self.history.last
        if not (last and self.verdict and self.history.is_node):
            return False
        return changes.is_raised_since(last, self.verdict, self.step, self.settings)

    @property
    def needs_cure(self) -> bool:
        """Whether it ran out or hung, has not been changed since, and `apply` has the cure."""
        last = self.history.last
        if not (last and self.verdict and self.history.is_node):
            return False
        if last.is_current is False or self.is_raised:
            return False
        if self.verdict.lacked_shm:
            return bool(self.apply.size)
        return self.state == State.OUT_OF_RAM and self.apply.changes_ram

    @property
    def passed_without_size(self) -> bool:
        """Whether it has passed, as it is, with the 64 MiB of a step that has no size."""
        for attempt in self.history.attempts:
            verdict = verdict_of(attempt)
            if verdict.lacked_shm or attempt.is_current is False:
                return False
            if verdict.state == State.OK:
                return attempt.room is not None and attempt.room <= CONTAINER_DEFAULT
        return False

    # What to say

    @property
    def label(self) -> str:
        """A few words for a column: "Probably ran out"."""
        last = self.history.last
        return words.label(self.verdict, last) if last and self.verdict else ""

    @property
    def clause(self) -> str:
        """What follows the step's name: "failed: KeyError in cell 2"."""
        last = self.history.last
        return words.clause(self.verdict, last) if last and self.verdict else ""

    @property
    def change(self) -> str:
        """How the step differs from the one that ran, if it does."""
        last = self.history.last
        if not (last and self.history.is_node):
            return ""
        if last.is_current is False:
            return "before the last change"
        if changes.has_another_size(last, self.step, self.settings):
            return "with another size"
        return ""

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

    @cached_property
    def evidence(self) -> tuple[Line, ...]:
        last = self.history.last
        return evidence_of(last, self.verdict) if last and self.verdict else ()

    @property
    def remarks(self) -> tuple[str, ...]:
        """Sentences on its figures and on its cause."""
        last = self.history.last
        remarks = list(remarks_on(last, self.verdict)) if last and self.verdict else []
        if self.history.unpacked_file:
            remarks.append(
                f"{self.history.unpacked_file} lies beside the node's file, and is not sent with "
                "it. Add it to the node's File Dependencies."
            )
        return tuple(remarks)

    @property
    def advice_lines(self) -> tuple[str, ...]:
        if not self.verdict or self.state == State.STOPPED:
            return ()
        lines = (_on_size(self, self.verdict), _on_ram(self, self.verdict))
        return tuple(line for line in lines if line)

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences on what is missing, such as why it has no report."""
        history = self.history
        has_figures = any(attempt.use for attempt in history.attempts)
        would_have_some = history.is_node and self.state in (None, State.OK)
        if history.notes or has_figures or not would_have_some:
            return history.notes
        reason = why_no_report(self.step, self.settings, was_watched=history.was_watched)
        return (f"No report: {words.UNWATCHED[reason]}.",)


def idle_amounts(rows: Iterable[Row]) -> list[int]:
    """Return each step's idle RAM, if it has any. A run that several copies show counts once."""
    by_run: dict[tuple[str, str, str], int] = {}
    for row in rows:
        if row.idle_ram:
            newest = row.history.attempts[0]
            by_run.setdefault((row.step.id, newest.run, newest.started), row.idle_ram)
    return list(by_run.values())


def _on_size(row: Row, verdict: Verdict) -> str | None:
    is_done = verdict.state in DONE
    if verdict.lacked_shm and row.is_raised and not row.apply.size:
        return f"Its shared memory {_RUN_AGAIN}"
    if verdict.passed_anyway:
        return (
            "The step passed even so, as a notebook does when a !command fails. If part of its "
            "work was left undone, raise its size."
        )
    if verdict.lacked_shm and not row.advice.ran_out:
        return "It has passed before with /dev/shm just as full, so more room may not help."
    if is_done and row.use and changes.has_less_than(row.use.peak, row.step, row.settings):
        return f"Its last run used {format_bytes(row.use.peak)}, which is more than its size."
    if verdict.lacked_shm or row.apply.size or (is_done and not row.advice.ran_out):
        return size_line(row.advice, row.step, row.settings, row.apply)
    if verdict.may_lack_shm and can_have_more_room(row.step, row.settings):
        return "To rule out /dev/shm, set its shared memory to auto and run it again."
    return None


def _on_ram(row: Row, verdict: Verdict) -> str | None:
    if verdict.state != State.OUT_OF_RAM or row.apply.changes_ram:
        return ram_line(row.advice, row.step, row.apply)
    if row.is_raised:
        return f"Its RAM {_RUN_AGAIN}"
    if verdict.cause and verdict.cause.fix and not verdict.killed_at:
        return None  # its remarks have that fix
    if not row.step.filename:
        return "Advice: use less RAM, or give it more in its component. Shared memory counts too."
    return "Advice: give it more RAM, or use less. Shared memory counts as RAM."
