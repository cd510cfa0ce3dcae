"""Measuring a job: which runs to make, and the advice that comes of them."""

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from elyra_shm.advice.evidence import Evidence
from elyra_shm.advice.rule import Advice, advise
from elyra_shm.measure.jobs import Job
from elyra_shm.measure.pauses import LEAST_USE
from elyra_shm.measure.room import private_shm_problem
from elyra_shm.measure.run import LocalRun, run_job
from elyra_shm.measure.verdict import evidence_of, has_symptom
from elyra_shm.size import Size

#: A job has stalled once it has run out of shared memory and then stood still for this long.
STALL_SECONDS = 30
_MOST_RAISES = 6

#: Called about ten times a second. It may raise, to cancel the run.
Watch = Callable[[LocalRun], None]


@dataclass(frozen=True)
class Trial:
    """A finished run, and what it showed."""

    run: LocalRun
    evidence: Evidence
    #: A run with more room ended with the same status and the same last line.
    same_with_more_room: bool = False

    @property
    def size(self) -> Size:
        return Size(f"{self.run.cap}B")

    @property
    def last_output(self) -> list[str]:
        """Its last lines, if they may tell what went wrong."""
        clean = self.evidence.went_well and not self.run.output.failed_commands
        return [] if clean else self.run.output.last_lines


@dataclass
class Measurement:
    #: The run that the peak is read from.
    basis: Trial
    advice: Advice = field(default_factory=Advice)
    #: The runs under a cap.
    trials: list[Trial] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.basis.run.job.name

    @property
    def evidence(self) -> Evidence:
        return self.basis.evidence

    @property
    def confirmation(self) -> Trial | None:
        """A run that went well with the advice as its cap."""
        clean = (t for t in self.trials if t.evidence.went_well and not _troubles(t))
        return next((each for each in clean if each.size == self.advice.size), None)

    @property
    def verified(self) -> bool:
        return self.confirmation is not None and self.confirmation.evidence.outcome == "ok"

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "outcome": self.evidence.outcome,
            "peak_bytes": self.evidence.peak,
            "ram_peak_bytes": self.evidence.ram_peak,
            "at_least": self.evidence.is_lower_bound,
            "doubts": list(self.evidence.doubts),
            "private": private_shm_problem() is None,
            "recommended_bytes": self.advice.size and self.advice.size.bytes,
            "recommended_ram_bytes": self.advice.ram,
            "verified": self.verified,
            "output": "\n".join(self.basis.last_output),
            "trials": [
                {
                    "size": each.size.quantity,
                    "outcome": each.evidence.outcome,
                    "output": "\n".join(each.last_output),
                }
                for each in self.trials
            ],
        }


@dataclass
class Measurer:
    job: Job
    watch: Watch = lambda run: None
    #: A run counts as hung after this many seconds, pauses aside.
    timeout: float | None = None
    #: A run is stopped on purpose after this many seconds.
    duration: float | None = None
    pause: bool = True
    _stop: threading.Event = field(default_factory=threading.Event, init=False)
    _control: Trial | None = field(default=None, init=False)

    def stop(self) -> None:
        """Have the run under way stopped, and advised from. Any thread may call this."""
        self._stop.set()

    def measure(self) -> Measurement:
        """Run the job once, with all the room that there is."""
        basis = self._run(None, self.timeout)
        usable = _can_advise_from(basis.evidence) and not basis.evidence.filled_room
        return Measurement(basis, advise([basis.evidence]) if usable else _without_size(basis))

    def try_sizes(self, sizes: Sequence[Size]) -> Measurement:
        """Run the job under each cap, and advise from the passing run that used most."""
        trials = [self._run(size.bytes, self.timeout) for size in sizes]
        trials = [self._judge(each, trials[index + 1 :]) for index, each in enumerate(trials)]
        basis = max(trials, key=lambda each: (each.evidence.went_well, each.evidence.peak))
        if not _can_advise_from(basis.evidence):
            return Measurement(basis, _without_size(basis), trials)
        runs = [each.evidence for each in (*trials, self._control, basis) if each]
        advice = advise(sorted(runs, key=lambda run: run.went_well))  # the basis stays last
        failed = [each.run.cap or 0 for each in trials if not each.evidence.went_well]
        # A failure for another cause is not answered with a larger size, nor with one that failed.
        above_failures = advice.size and (advice.size.bytes or 0) > max(failed, default=0)
        return Measurement(basis, advice if above_failures else Advice(), trials)

    def verify(self, result: Measurement) -> None:
        """Run under the advice, and raise it while shared memory is what fails, or withdraw it."""
        if _troubles(result.basis):
            return  # passing again would prove nothing
        timeout = self.timeout or 60 + 5 * result.evidence.seconds
        for _ in range(_MOST_RAISES + 1):
            if not result.advice.size or result.confirmation:
                break
            trial = self._judge(self._run(result.advice.size.bytes, timeout), [])
            result.trials.append(trial)
            if not trial.evidence.lacked_shm:
                break
            result.advice = replace(result.advice, size=advise([trial.evidence]).size)
        if result.confirmation:
            ram = advise([result.confirmation.evidence]).ram or 0
            result.advice = replace(result.advice, ram=max(result.advice.ram or 0, ram) or None)
        elif result.advice.size:
            result.advice = _without_size(result.trials[-1])

    def _judge(self, trial: Trial, later: Sequence[Trial]) -> Trial:
        """Blame the cap for a trial's troubles, if a later run with more room is free of them.

        An earlier run would not do, as a job may fail on the files that it left the first time.
        """
        evidence = trial.evidence
        if evidence.lacked_shm or evidence.outcome == "out-of-ram" or not _troubles(trial):
            return trial
        larger = [t for t in later if t.evidence.went_well and t.evidence.room > evidence.room]
        if not larger:
            self._control = self._control or self._run(None, self.timeout)
        control = larger[0] if larger else self._control
        assert control
        cured = control.evidence.went_well and bool(_troubles(trial) - _troubles(control))
        one, other = ((t.run.status.exit_code, t.last_output[-1:]) for t in (trial, control))
        return Trial(trial.run, evidence_of(trial.run, cap_was_cause=cured), one == other)

    def _run(self, cap: int | None, timeout: float | None) -> Trial:
        def should_end(run: LocalRun) -> bool:
            self.watch(run)
            if run.paused or run.status.between_pauses or run.status.exit_code is not None:
                return False
            run.stopped = self._stop.is_set() or run.seconds > (self.duration or math.inf)
            # Whoever gives a time-out has said how long to wait.
            still = not self.timeout and run.seconds - run.last_change > STALL_SECONDS
            late = run.seconds - run.status.paused_seconds > (timeout or math.inf)
            return run.stopped or late or (still and (run.output.shortage or run.status.refused))

        run = LocalRun(self.job, cap)
        run_job(run, should_end, private=not private_shm_problem(), pause=self.pause)
        return Trial(run, evidence_of(run))


def _can_advise_from(run: Evidence) -> bool:
    return run.outcome == "ok" or (
        run.outcome == "stopped" and max(run.peak, run.asked) > LEAST_USE
    )


def _without_size(basis: Trial) -> Advice:
    """Return the advice from a run that gives no size: auto, if it ran out."""
    return Advice(ran_out=basis.evidence.lacked_shm)


def _troubles(trial: Trial) -> set[str]:
    """Return all that went wrong in a run, even if its exit status was 0."""
    found = set(trial.run.output.failed_commands)
    if has_symptom(trial.run):
        found.add("a symptom")
    if not trial.evidence.went_well:
        found.add("a failure")
    return found
