"""Measuring a job: which runs to make, and which of them to advise from."""

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from elyra_shm.measure.jobs import Job
from elyra_shm.measure.launch import run_job
from elyra_shm.measure.pauses import LEAST_USE
from elyra_shm.measure.room import private_shm_problem
from elyra_shm.measure.run import LocalRun
from elyra_shm.pod.outcome import is_full
from elyra_shm.runs.advice import Advice, advise, went_well
from elyra_shm.runs.state import State
from elyra_shm.size import Size

#: A job has stalled once it has run out of shared memory and then stood still for this long.
STALL_SECONDS = 30
_MOST_RAISES = 6
# With no time-out given, a run that verifies may take this much longer than the first.
_VERIFY_SLOWDOWN = 5
_VERIFY_EXTRA_SECONDS = 60

#: Called about ten times a second. It may raise, to cancel the run.
OnProgress = Callable[[LocalRun], None]


@dataclass
class Measurement:
    """A job's finished runs, and the advice that comes of them."""

    #: The run that the peak is read from.
    basis: LocalRun
    advice: Advice
    #: The runs under a cap.
    trials: list[LocalRun] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.basis.job.name

    @property
    def confirmation(self) -> LocalRun | None:
        """A run that had no trouble with the advice as its cap."""
        advised = self.advice.size.bytes if self.advice.size else None
        for trial in self.trials:
            if trial.cap == advised and not _troubles(trial):
                return trial
        return None

    @property
    def verified(self) -> bool:
        """Whether the job ran to its end with the advice as its cap."""
        confirmation = self.confirmation
        return confirmation is not None and confirmation.verdict.state == State.OK


@dataclass
class Measurer:
    """Runs one job as often as it takes."""

    job: Job
    on_progress: OnProgress = lambda run: None
    #: A run counts as hung after this many seconds, pauses aside.
    timeout: float | None = None
    #: A run is stopped on purpose after this many seconds.
    duration: float | None = None
    pause: bool = True
    _stop: threading.Event = field(default_factory=threading.Event, init=False)
    #: The run with no cap that followed a trial with troubles, to tell if the cap caused them.
    _control: LocalRun | None = field(default=None, init=False)

    def stop(self) -> None:
        """Have the run under way stopped, and advised from. Any thread may call this."""
        self._stop.set()

    def measure(self) -> Measurement:
        """Run the job once, with all the room that there is."""
        run = self._run(None, self.timeout)
        advice = advise([run.attempt])
        filled_room = is_full(run.use.peak, run.use.room)
        if filled_room or not _shows_need(run):
            advice = _without_amounts(advice)
        return Measurement(run, advice)

    def try_sizes(self, sizes: Sequence[Size]) -> Measurement:
        """Run the job under each cap, and advise from the passing run that used most."""
        trials = [self._run(size.bytes, self.timeout) for size in sizes]
        for index, trial in enumerate(trials):
            self._compare_with_more_room(trial, later=trials[index + 1 :])
        passed = [trial for trial in trials if went_well(trial.attempt)]
        failed = [trial for trial in trials if not went_well(trial.attempt)]
        basis = max(passed or failed, key=lambda trial: trial.use.peak)
        if not _shows_need(basis):
            advice = advise([trial.attempt for trial in trials])
            return Measurement(basis, _without_amounts(advice), trials)
        # In whatever order the sizes were given, a pass answers the shortages under other caps.
        control = [self._control] if self._control else []
        advice = advise([run.attempt for run in (*failed, *control, *passed, basis)])
        # A failure for another cause is not answered with a larger size, nor with one that failed.
        advised = (advice.size.bytes or 0) if advice.size else 0
        if any(advised <= (trial.cap or 0) for trial in failed):
            advice = _without_amounts(advice)
        return Measurement(basis, advice, trials)

    def verify(self, result: Measurement) -> None:
        """Run under the advice, and raise it while shared memory is what fails, or withdraw it."""
        if _troubles(result.basis):
            return  # passing again would prove nothing
        timeout = self.timeout or _VERIFY_SLOWDOWN * result.basis.seconds + _VERIFY_EXTRA_SECONDS
        for _ in range(_MOST_RAISES + 1):
            if not result.advice.size or result.confirmation:
                break
            trial = self._run(result.advice.size.bytes, timeout)
            self._compare_with_more_room(trial, later=[])
            result.trials.append(trial)
            if not trial.verdict.lacked_shm:
                break
            result.advice = replace(result.advice, size=advise([trial.attempt]).size)
        if confirmation := result.confirmation:
            from_both = advise([confirmation.attempt, result.basis.attempt])
            result.advice = replace(from_both, size=result.advice.size)
        elif result.advice.size:
            result.advice = _without_amounts(advise([result.trials[-1].attempt]))

    def _compare_with_more_room(self, trial: LocalRun, later: Sequence[LocalRun]) -> None:
        """Find out whether more room cures a trial's troubles, if nothing else tells their cause.

        An earlier run would not do, as a job may fail on the files that it left the first time.
        """
        verdict = trial.verdict
        if verdict.lacked_shm or verdict.state == State.OUT_OF_RAM or not _troubles(trial):
            return
        larger = [run for run in later if run.use.room > trial.use.room and went_well(run.attempt)]
        other = larger[0] if larger else self._control_run()
        ended_troubles = _troubles(trial) - _troubles(other)
        trial.cured_by_more_room = went_well(other.attempt) and bool(ended_troubles)
        trial.same_with_more_room = _last_words(trial) == _last_words(other)

    def _control_run(self) -> LocalRun:
        if self._control is None:
            self._control = self._run(None, self.timeout)
        return self._control

    def _run(self, cap: int | None, timeout: float | None) -> LocalRun:
        run = LocalRun(self.job, cap, is_private=private_shm_problem() is None)
        run_job(run, lambda run: self._should_end(run, timeout), pause=self.pause)
        return run

    def _should_end(self, run: LocalRun, timeout: float | None) -> bool:
        self.on_progress(run)
        if run.paused or run.status.between_pauses or run.status.exit_code is not None:
            return False
        if self._stop.is_set() or run.seconds > (self.duration or math.inf):
            run.stopped = True
            return True
        if run.seconds - run.status.paused_seconds > (timeout or math.inf):
            return True
        if self.timeout:
            return False  # whoever gives a time-out has said how long to wait
        stands_still = run.seconds - run.last_change > STALL_SECONDS
        return stands_still and run.verdict.lacked_shm


def _shows_need(run: LocalRun) -> bool:
    """Return whether it passed, or had begun to use /dev/shm when it was stopped."""
    state = run.verdict.state
    has_used_shm = max(run.use.peak, run.use.asked) > LEAST_USE
    return state == State.OK or (state == State.STOPPED and has_used_shm)


def _without_amounts(advice: Advice) -> Advice:
    """Return what is left of advice when no run shows the need: that the job ran out, if it did."""
    return replace(advice, size=None, ram=None, most_ram=0)


def _last_words(run: LocalRun) -> tuple[int | None, list[str]]:
    return run.status.exit_code, run.output.last_lines[-1:]


def _troubles(run: LocalRun) -> set[str]:
    """Return all that went wrong in a run, even if its exit status was 0."""
    found = set(run.output.failed_commands)
    if run.shows_shm_symptom:
        found.add("a symptom")
    if not went_well(run.attempt):
        found.add("a failure")
    return found
