"""Running a job as often as it takes to advise a size, and to verify it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from elyra_shm.errors import UserError
from elyra_shm.need.advice import advise, round_up
from elyra_shm.need.local.jobs import Job
from elyra_shm.need.local.run import Run, Watcher, private_shm_problem, run_job
from elyra_shm.size import CONTAINER_DEFAULT, Size

Outcome = Literal["ok", "out-of-shm", "hung", "failed"]

_MOST_RAISES = 6


@dataclass(frozen=True)
class Trial:
    run: Run
    outcome: Outcome
    #: Whether more shared memory would help; true of some hangs too.
    lacked_shm: bool = False

    @property
    def size(self) -> Size:
        return Size(f"{self.run.cap}B")


@dataclass
class Measurement:
    name: str
    #: Why the job had to share the machine's /dev/shm.
    shared_because: str | None
    #: The run that the peak is read from.
    basis: Trial
    advice: Size | None = None
    trials: list[Trial] = field(default_factory=list)

    @property
    def at_least(self) -> bool:
        """Whether the job may need more than the peak that we saw."""
        return self.basis.outcome != "ok" or (
            not self.basis.run.cap and self.basis.run.nearly_filled
        )

    @property
    def size_to_store(self) -> Size | None:
        """None if 64 MiB will do here, as the node's size may be for what only a cluster uses."""
        return self.advice if self.advice and self.advice.bytes != CONTAINER_DEFAULT else None

    @property
    def verified(self) -> bool:
        return any(each.outcome == "ok" and each.size == self.advice for each in self.trials)

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "outcome": self.basis.outcome,
            "peak_bytes": self.basis.run.curve.peak,
            "at_least": self.at_least,
            "private": self.shared_because is None,
            "recommended_bytes": self.advice and self.advice.bytes,
            "verified": self.verified,
            "output": _last_output(self.basis),
            "trials": [
                {"size": t.size.quantity, "outcome": t.outcome, "output": _last_output(t)}
                for t in self.trials
            ],
        }


class Measurer:
    def __init__(self, job: Job, timeout: float | None, watch: Watcher) -> None:
        self._job, self._timeout, self._watch = job, timeout, watch
        self._uncapped: Trial | None = None

    def measure(self) -> Measurement:
        result = Measurement(self._job.name, private_shm_problem(), self._run_uncapped())
        if not result.at_least:
            result.advice = advise(result.basis.run)
        return result

    def try_sizes(self, sizes: Sequence[Size]) -> Measurement:
        """Advice comes from the passing run that used most, as a tight cap can hide a need."""
        require_caps("--try")
        trials = [self._run_capped(size, self._timeout) for size in sizes]
        basis = max(trials, key=lambda each: (each.outcome == "ok", each.run.curve.peak))
        result = Measurement(self._job.name, None, basis, trials=trials)
        if basis.outcome == "ok":
            too_small = [each.run.cap or 0 for each in trials if each.lacked_shm]
            result.advice = advise(basis.run, max(too_small, default=0))
        return result

    def verify(self, result: Measurement) -> None:
        """Run under the advice, and raise it for as long as shared memory is what fails."""
        timeout = self._timeout or 60 + 5 * result.basis.run.seconds
        for _ in range(_MOST_RAISES + 1):
            if not result.advice or result.verified:
                return
            result.trials.append(trial := self._run_capped(result.advice, timeout))
            if trial.outcome == "ok" or not trial.lacked_shm:
                return
            result.advice = round_up(2 * trial.run.room)  # each try costs a whole run
        result.advice = None

    def _run(self, cap: int | None, timeout: float | None) -> Run:
        # Whoever gives a time-out has said how long to wait.
        return run_job(self._job, cap, self._watch, timeout=timeout, end_stalls=not self._timeout)

    def _run_uncapped(self) -> Trial:
        if self._uncapped is None:
            run = self._run(None, self._timeout)
            self._uncapped = _trial(run, run.lacked_shm)
        return self._uncapped

    def _run_capped(self, size: Size, timeout: float | None) -> Trial:
        run = self._run(size.bytes, timeout)
        lacked_shm = run.lacked_shm
        if run.exit_code != 0 and not lacked_shm and (run.has_symptom or run.nearly_filled):
            # A full disk looks the same. If the job passes with no cap, the cap was the cause.
            lacked_shm = self._run_uncapped().outcome == "ok"
        return _trial(run, lacked_shm)


def require_caps(option: str) -> None:
    if problem := private_shm_problem():
        raise UserError(
            f"{option} cannot run here: a cap needs a private /dev/shm, and this machine forbids "
            f"the namespaces for one ({problem}). Measure without it, or on another machine."
        )


def _trial(run: Run, lacked_shm: bool) -> Trial:
    if run.exit_code == 0:
        return Trial(run, "ok")
    if run.exit_code is None:
        return Trial(run, "hung", lacked_shm)
    return Trial(run, "out-of-shm" if lacked_shm else "failed", lacked_shm)


def _last_output(trial: Trial) -> str:
    return "" if trial.outcome == "ok" else "\n".join(trial.run.last_lines)
