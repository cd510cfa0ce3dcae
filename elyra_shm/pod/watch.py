"""Watch a step's shared memory and RAM from inside its pod, and report what it used.

It never changes the job's files or sees its output. It signals the job only for `stop_hung_after`.
"""

from __future__ import annotations

import contextlib
import json
import math
import os
import time
from pathlib import Path
from typing import Any

from elyra_shm.pod import lines
from elyra_shm.pod.outcome import Outcome, Signs, is_full
from elyra_shm.pod.processes import activity, end_job, is_alive, neighbours, read
from elyra_shm.pod.ram import Cgroup, StepRam
from elyra_shm.pod.reporter import Reporter
from elyra_shm.pod.shm import Curve, Refusals, Shm, list_files

_SAMPLE_SECONDS, _CLOSE_SAMPLE_SECONDS = 0.025, 0.002  # each wake-up takes time from the job
_LOOK_SECONDS, _CLOSE_LOOK_SECONDS = 0.4, 0.05
_STILL_SECONDS = 30
_IDLE_SHARE, _IDLE_CHECK_SECONDS = 0.02, 5  # of one core, in each such time
_LOG = 3  # a descriptor. Our own output, a traceback too, goes nowhere


class Watch:
    """What has been seen of the step, which runs under the process `shell`."""

    def __init__(self, shell: int, stop_hung_after: float | None) -> None:
        self._shell, self._stop_after = shell, stop_hung_after or math.inf
        self._shm, self._curve = Shm(already_started=True), Curve(128)
        self._refusals = Refusals(self._shm, lambda: neighbours(shell))
        self._ram = StepRam(Cgroup.find(), shell)
        self._seconds = 0.0
        self._most_used = 0
        #: When the step's activity was last read while it was short of room, and what it was.
        self._checked: tuple[float, float, set[int]] | None = None
        self.idle_seconds = 0.0

    def sample(self) -> None:
        """Follow /dev/shm until the next look is due."""
        shm, ram = self._shm, self._ram
        until = time.monotonic() + (_CLOSE_LOOK_SECONDS if ram.is_filling else _LOOK_SECONDS)
        while True:
            peak, used = shm.peak, shm.used()
            self._most_used = max(self._most_used, used)
            # A job that fills /dev/shm dies and frees it within milliseconds, so follow it closely.
            is_filling = used > peak and 4 * used - 3 * peak > shm.size / 2
            time.sleep(_CLOSE_SAMPLE_SECONDS if is_filling else _SAMPLE_SECONDS)
            if time.monotonic() >= until or ram.has_jumped():
                return

    def look(self, seconds: float, *, ended: bool = False) -> None:
        """Take in the samples since the last look, and check the rest."""
        used = self._shm.used()
        most, self._most_used, self._seconds = max(used, self._most_used), 0, seconds
        moved = most != self._curve.latest
        self._curve.add(seconds, most)
        self._refusals.look(list_files(), ended=ended)
        self._ram.look(used, most)
        if not ended:
            self._check_idleness(bool(self._refusals.sure) or is_full(most, self._shm.size), moved)

    def facts(self, end: Outcome, exit_status: int | None = None) -> dict[str, Any]:
        """Return the measured part of the report."""
        refusals, ram, is_hung = self._refusals, self._ram, self.idle_seconds >= self._stop_after
        signs = Signs(
            end,
            lacked_ram=bool(ram.oom_kills) and not is_hung,
            shortage=bool(refusals.sure) or is_hung,
            gave_up=bool(refusals.deleted),
            tight=is_full(self._shm.peak, self._shm.size),
            symptom=end == "failed",  # we cannot see what it printed
        )
        return {
            "outcome": signs.outcome,
            "exit_status": exit_status,
            "seconds": round(self._seconds, 1),
            "size_bytes": self._shm.size,
            "peak_bytes": self._shm.peak,
            "refused_bytes": refusals.sure or (refusals.deleted if end == "failed" else 0),
            "maybe_refused_bytes": refusals.possible,
            "stood_still": is_hung or self.idle_seconds >= _STILL_SECONDS,
            "ended_as_hung": is_hung,
            "ram_bytes": ram.used,
            "ram_peak_bytes": ram.peak,
            "ram_limit_bytes": ram.limit,
            "oom_kills": ram.oom_kills,
            "curve": list(self._curve.points),
        }

    def _check_idleness(self, is_short: bool, moved: bool) -> None:
        """Count how long /dev/shm and the processes have both rested, while room was short."""
        if moved or not is_short:
            self._checked, self.idle_seconds = None, 0
        elif not self._checked:
            self._checked = (self._seconds, *activity(neighbours(self._shell)))
        elif self._seconds - self._checked[0] >= min(_IDLE_CHECK_SECONDS, self._stop_after):
            then, cpu_before, working_before = self._checked
            passed, (cpu, working) = self._seconds - then, activity(neighbours(self._shell))
            # One that is starved of CPU, or held up by a disk, uses little and has not hung.
            is_idle = abs(cpu - cpu_before) < _IDLE_SHARE * passed and not working & working_before
            self.idle_seconds = self.idle_seconds + passed if is_idle else 0
            self._checked = self._seconds, cpu, working


def watch_step(folder: Path, shell: int) -> None:
    """Watch until the step's shell writes the job's exit status in our folder, or dies."""
    step = json.loads((folder / "step.json").read_bytes())
    cure, labels, said = step["cure"], step["labels"], set()
    start, watch = time.monotonic(), Watch(shell, step["stop_hung_after"])
    reporter, is_ended = Reporter(step), False
    while not (status := read(folder / "end")) and is_alive(shell):
        if not is_ended:
            watch.look(time.monotonic() - start)
            facts = {**labels, **watch.facts("running")}
            reporter.update(facts)
            for code, text in lines.warnings(facts, cure, watch.idle_seconds):
                if code not in said:
                    said.add(code)
                    _append(_LOG, f"{code}: {text}")
            if is_ended := facts["ended_as_hung"]:
                with contextlib.suppress(OSError):
                    (folder / "hung").touch()  # so the step fails, even if its job exits with 0
                end_job(shell)
        watch.sample()

    exit_status = int(status) if status else None
    end: Outcome = "lost" if exit_status is None else "failed" if exit_status else "ok"
    watch.look(time.monotonic() - start, ended=True)
    facts = {**labels, **watch.facts(end, exit_status)}
    _append(_LOG, line := lines.last_line(facts, cure))
    if exit_status != 0:
        _append("/dev/termination-log", line)
    if problem := reporter.finish(facts):
        _append(_LOG, f"the report was not stored ({problem}).")


def _append(file: int | str, line: str) -> None:
    with contextlib.suppress(OSError):
        opened = os.dup(file) if isinstance(file, int) else os.open(file, os.O_WRONLY | os.O_APPEND)
        with os.fdopen(opened, "w") as output:
            output.write(f"elyra-shm: {line}\n")
