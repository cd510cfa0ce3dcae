"""One run of a job on this machine, and the Attempt that it gives."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from elyra_shm.measure.jobs import Job
from elyra_shm.measure.output import Output
from elyra_shm.measure.status import Status
from elyra_shm.pod.shm import Curve
from elyra_shm.runs.attempt import Attempt, Use
from elyra_shm.runs.state import State
from elyra_shm.runs.verdict import Verdict, verdict_of
from elyra_shm.units import MIB, format_bytes

_HARMLESS = 16 * MIB  # of others' files in a shared /dev/shm; the headroom covers it


@dataclass
class LocalRun:
    """A run so far. It holds facts, and leaves the weighing of them to `verdict_of`."""

    job: Job
    #: The size of its /dev/shm. With None it has all the room that there is.
    cap: int | None = None
    #: Whether it has a /dev/shm of its own.
    is_private: bool = True
    status: Status = field(default_factory=Status)
    output: Output = field(default_factory=Output)
    curve: Curve = field(default_factory=Curve)
    seconds: float = 0
    #: When it last printed, changed its use of /dev/shm, or was paused.
    last_change: float = 0
    #: Whether it was ended on purpose, and not because it seemed to hang.
    stopped: bool = False
    #: Whether a later run with more room was free of its troubles, or ended in just the same way.
    cured_by_more_room: bool = False
    same_with_more_room: bool = False

    @property
    def paused(self) -> bool:
        return bool(self.status.paused)

    @property
    def attempt(self) -> Attempt:
        """Its record. A run that is under way has the one that ending it now would give."""
        return Attempt(use=self.use, log=self.output.facts, on_cluster=False)

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.attempt)

    @property
    def use(self) -> Use:
        status = self.status
        cause = self.output.facts.cause
        asked_in_a_message = cause.asked_bytes if cause else None
        # The kernel's count is of the whole cgroup, so it may have killed a neighbour.
        kernel_killed_it = status.oom_killed and status.exit_code != 0 and not self.stopped
        return Use(
            self._end(),
            room=status.room,
            peak=status.peak,
            no_cap=self.is_private and self.cap is None,
            refused=status.refused,
            asked=max(status.reserved, asked_in_a_message or 0),
            ram_peak=status.ram_peak,
            was_oom_killed=status.ended_for_memory or kernel_killed_it,
            cured_by_more_room=self.cured_by_more_room,
            same_with_more_room=self.same_with_more_room,
            seconds=self.seconds,
            curve=tuple(self.curve.points),
            doubts=tuple(self._doubts()),
        )

    @property
    def shows_shm_symptom(self) -> bool:
        """Whether it showed what a full /dev/shm causes, and other things cause too."""
        cause = self.output.facts.cause
        return cause is not None and cause.kind == "out-of-shm" and not cause.certain

    def _end(self) -> State:
        if self.status.exit_code == 0:
            return State.OK
        if self.status.exit_code is not None:
            return State.FAILED
        return State.STOPPED if self.stopped else State.HUNG

    def _doubts(self) -> Iterator[str]:
        """Yield a sentence for each reason why it may have missed part of the job's need."""
        status = self.status
        if self.stopped:
            yield f"It was stopped after {self.seconds:.0f} s, so its later phases were not seen."
        if self.job.missing:
            yield f"It ran without {', '.join(self.job.missing)}."
        for command in self.output.failed_commands:
            yield f"In the notebook, {command}."
        if status.maybe_refused and not status.refused:
            yield (
                f"/dev/shm may have refused an allocation of {format_bytes(status.maybe_refused)}. "
                "A sparse file looks the same."
            )
        if status.exit_code == 0 and self.shows_shm_symptom:
            yield "It printed an error that a full /dev/shm can cause, and other things too."
        if status.exit_code == 0 and status.oom_killed:
            yield "The kernel killed a process for lack of memory while it ran."
        if status.no_plateau:
            yield "A pause ran out of room or time with no plateau, so a queue may hold more."
        elif status.unfilled:
            yield "Some workers had no pause to fill their queue, so a slower step may need more."
        if status.outlived:
            yield f"Processes outlived the job, and were ended: {', '.join(status.outlived)}."
        if status.occupied > _HARMLESS:
            yield (
                f"/dev/shm already held {format_bytes(status.occupied)}. "
                "What the job reused of that, or others freed, is not counted."
            )
