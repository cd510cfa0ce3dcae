"""Watch a step's shared memory and RAM from inside its pod, and report what it used.

It never changes the job's files or sees its output. It signals the job only for `stop_hung_after`.
"""

from __future__ import annotations

import contextlib
import math
import os
import time
from typing import Any

from elyra_shm.pod import lines
from elyra_shm.pod.idleness import Idleness
from elyra_shm.pod.outcome import is_full, outcome_of
from elyra_shm.pod.processes import end_job, is_alive, neighbours
from elyra_shm.pod.ram import Cgroup, StepRam
from elyra_shm.pod.reporter import Reporter
from elyra_shm.pod.shm import Curve, Refusals, Shm, list_files

# Each wake-up takes time from the job, so the close intervals are for one that nears a limit.
_SAMPLE_SECONDS = 0.025
_CLOSE_SAMPLE_SECONDS = 0.002
_LOOK_SECONDS = 0.4
_CLOSE_LOOK_SECONDS = 0.05
_SAMPLES_AHEAD = 3
_STILL_SECONDS = 30
_CURVE_POINTS = 128

# The descriptors that the step's shell gives us. Our own output, a traceback too, goes nowhere.
_STATUS_PIPE = 0
_LOG = 3


class Watch:
    """What has been seen of the step, which runs under the process `shell`."""

    def __init__(self, shell: int, stop_hung_after: float | None) -> None:
        self._stop_after = stop_hung_after or math.inf
        self._shm = Shm(already_started=True)
        self._curve = Curve(_CURVE_POINTS)
        self._refusals = Refusals(self._shm, lambda: neighbours(shell))
        self._ram = StepRam(Cgroup.find(), shell)
        self._start = time.monotonic()
        self._seconds = 0.0
        self._most_since_look = 0
        #: It counts only while /dev/shm is short of room, and unchanged.
        self.idleness = Idleness(shell, self._stop_after)

    @property
    def is_hung(self) -> bool:
        """Whether the step has been idle for as long as the site allows."""
        return self.idleness.seconds >= self._stop_after

    def sample(self) -> None:
        """Follow /dev/shm until the next look is due."""
        seconds = _CLOSE_LOOK_SECONDS if self._ram.is_filling else _LOOK_SECONDS
        until = time.monotonic() + seconds
        while True:
            earlier_peak = self._shm.peak
            used = self._shm.used()
            self._most_since_look = max(self._most_since_look, used)
            # A job that fills /dev/shm dies and frees it within milliseconds, so follow it closely.
            is_filling = _is_rising_fast(used, earlier_peak, self._shm.size)
            time.sleep(_CLOSE_SAMPLE_SECONDS if is_filling else _SAMPLE_SECONDS)
            if time.monotonic() >= until or self._ram.has_jumped():
                return

    def look(self, *, ended: bool = False) -> None:
        """Take in the samples since the last look, and check the rest."""
        self._seconds = time.monotonic() - self._start
        used = self._shm.used()
        most = max(used, self._most_since_look)
        self._most_since_look = 0
        has_changed = most != self._curve.latest
        self._curve.add(self._seconds, most)
        self._refusals.look(list_files(), ended=ended)
        self._ram.look(used, most)
        if ended:
            return
        is_short = self._refusals.sure > 0 or is_full(most, self._shm.size)
        if is_short and not has_changed:
            self.idleness.look(self._seconds)
        else:
            self.idleness.reset()

    def facts(self, *, ended: bool = False, exit_status: int | None = None) -> dict[str, Any]:
        """Return the measured part of the report."""
        refused = self._refusals.sure
        if exit_status and not refused:
            # It deleted a file that could not fit and never held data, as one does after a refusal.
            refused = self._refusals.deleted
        figures = {
            "exit_status": exit_status,
            "seconds": round(self._seconds, 1),
            "size_bytes": self._shm.size,
            "peak_bytes": self._shm.peak,
            "refused_bytes": refused,
            "maybe_refused_bytes": self._refusals.possible,
            "stood_still": self.is_hung or self.idleness.seconds >= _STILL_SECONDS,
            "ended_as_hung": self.is_hung,
            "ram_bytes": self._ram.used,
            "ram_peak_bytes": self._ram.peak,
            "ram_limit_bytes": self._ram.limit,
            "oom_kills": self._ram.oom_kills,
            "curve": list(self._curve.points),
        }
        return {"outcome": outcome_of(figures, ended=ended), **figures}


def watch_step(step: dict[str, Any], shell: int) -> None:
    """Watch until the step's shell sends the job's exit status, or dies."""
    watch = Watch(shell, step["stop_hung_after"])
    reporter = Reporter(step)
    warned = set()
    exit_status = _sent_status()
    while exit_status is None and is_alive(shell):
        if not watch.is_hung:
            watch.look()
            facts = {**step["labels"], **watch.facts()}
            reporter.update(facts)
            for code, text in lines.warnings(facts, step["cure"], watch.idleness.seconds):
                if code not in warned:
                    warned.add(code)
                    _write(_LOG, f"{code}: {text}")
            if watch.is_hung:
                end_job(shell)
        watch.sample()
        exit_status = _sent_status()

    watch.look(ended=True)
    facts = {**step["labels"], **watch.facts(ended=True, exit_status=exit_status)}
    last_line = lines.last_line(facts, step["cure"])
    _write(_LOG, last_line)
    if exit_status != 0:
        with contextlib.suppress(OSError):
            _write(os.open("/dev/termination-log", os.O_WRONLY | os.O_APPEND), last_line)
    if problem := reporter.finish(facts):
        _write(_LOG, f"the report was not stored ({problem}).")


def _is_rising_fast(used: int, earlier_peak: int, size: int) -> bool:
    """Return whether a few more such rises would fill half of /dev/shm."""
    rise = used - earlier_peak
    return rise > 0 and used + _SAMPLES_AHEAD * rise > size / 2


def _sent_status() -> int | None:
    """Return the job's exit status, if it has ended. The pipe has no writer until then."""
    sent = os.read(_STATUS_PIPE, 16)
    return int(sent) if sent else None


def _write(descriptor: int, line: str) -> None:
    with contextlib.suppress(OSError):
        os.write(descriptor, f"elyra-shm: {line}\n".encode())
