"""The process between us and a job: it mounts /dev/shm, watches the job, and ends what is left.

It reads an Order from standard input, and sends a Status to a socket ten times a second.
When its input closes, even because we were killed, it ends the job.
"""

import contextlib
import json
import math
import os
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

from elyra_shm.measure import linux
from elyra_shm.measure.memory import FreeMemory, RamPeak
from elyra_shm.measure.pauses import LEAST_USE, Pauses
from elyra_shm.measure.processes import Descendants, reap, send
from elyra_shm.measure.shm_files import ShmFiles
from elyra_shm.measure.status import Order, Status
from elyra_shm.pod.shm import Refusals, Shm
from elyra_shm.units import MIB

_SAMPLE_SECONDS = 0.008  # each wake-up takes time from a job that uses every core
_REPORT_SECONDS = 0.1
_OUTLIVE_SECONDS = 5


class Supervisor:
    def __init__(self, order: Order, report: int, free: FreeMemory) -> None:
        self._order, self._report, self._free = order, report, free
        self._shm, self._files, self._ram, self._job = Shm(), ShmFiles(), RamPeak(), Descendants()
        self._refusals = Refusals(self._shm, lambda: self._job.living)
        # Under a cap, a pause may fill the room: that is what the cap is there to show.
        self._pauses = Pauses(self._job, math.inf if order.cap else 0.8 * self._shm.room)
        self._start = time.monotonic()
        self._exit_time = math.inf
        self.status = Status(room=self._shm.room, occupied=self._shm.size - self._shm.room)

    def run(self) -> None:
        job = subprocess.Popen(
            self._order.command,
            cwd=self._order.folder,
            env=self._order.environment,
            stdin=subprocess.DEVNULL,
            preexec_fn=_prepare_job,
        )
        self.status.process = job.pid
        try:
            self._watch()
        finally:
            self._end()

    def _watch(self) -> None:
        status, next_report, known_use = self.status, 0.0, 0
        while not select.select([sys.stdin], [], [], _SAMPLE_SECONDS)[0]:
            now, used = time.monotonic() - self._start, self._shm.used()
            status.used = max(status.used, used)
            self._free.update(now)
            if self._free.bytes < 0:
                status.ended_for_memory = True
                return
            if self._pauses.follow(now, used, self._free.bytes):
                self._ram.update(self._job.living, used, used, exact=True)
            # A short loader could be done before the next report.
            if now >= next_report or used > 2 * known_use + LEAST_USE:
                next_report, known_use = now + _REPORT_SECONDS, max(known_use, used)
                if self._is_over(now):
                    return
                self._take_stock(used)
                self._tell(self._pauses.processes)
                status.used = used
            if self._pauses.is_due(now, used) and self._order.pause:
                self._job.refresh()
                self._tell(consumers := self._job.consumers())  # first, in case we are killed
                self._pauses.start(consumers, now, used, self._free.bytes)

    def _is_over(self, now: float) -> bool:
        """Return whether the job has ended, and what it started has too or has had its time."""
        self._job.refresh()
        self._pauses.see_processes(now)
        if (code := reap().get(self.status.process)) is not None:
            self.status.exit_code, self._exit_time = code, now
            self._job.refresh()
        if now > self._exit_time + _OUTLIVE_SECONDS:
            return True
        return self.status.exit_code is not None and not self._job.living

    def _take_stock(self, used: int, *, ended: bool = False) -> None:
        status, files, refusals = self.status, self._files, self._refusals
        refusals.look(files.look(ended=ended), ended=ended)
        status.refused, status.gave_up = bool(refusals.sure), bool(refusals.deleted)
        status.maybe_refused = refusals.possible
        used = max(used, files.held)
        status.used = max(status.used, used)
        status.peak = max(status.peak, status.used)
        # Not their sum, as a loader that hangs leaves a file for every batch that it tried.
        if refusals.sure:
            status.asked = max(status.asked, refusals.sure)
        elif files.untouched:
            status.asked = max(status.asked, used + files.untouched)
        self._ram.update(self._job.living, used, status.used, exact=False)
        status.ram_peak = self._ram.bytes
        status.paused_seconds = self._pauses.seconds
        status.no_plateau, status.unfilled = self._pauses.no_plateau, self._pauses.unfilled

    def _tell(self, paused: list[int]) -> None:
        self.status.paused = paused
        self.status.between_pauses = self._pauses.is_unfinished(time.monotonic() - self._start)
        # If nobody reads, as after Ctrl-Z, we must still resume the job and guard the memory.
        if select.select([], [self._report], [], 0)[1]:
            _send(self._report, self.status)

    def _end(self) -> None:
        status, doomed = self.status, []
        self._job.refresh()
        try:
            if status.ended_for_memory:
                send(self._job.living, signal.SIGSTOP)
                doomed = self._files.made_by(self._job.living)  # they would keep the memory
            else:
                self._pauses.resume(time.monotonic() - self._start)
            if status.exit_code is not None:
                status.outlived = sorted({each.name for each in self._job.living.values()})[:5]
            self._take_stock(self._shm.used(), ended=not self._job.living)
            status.paused, status.oom_killed = [], self._free.kernel_has_killed()
        finally:
            self._job.end(gently=not status.ended_for_memory)
        for path in doomed:
            path.unlink(missing_ok=True)
        status.left = 0 if self._order.private else self._shm.used()


def _prepare_job() -> None:
    # In a group of its own in our session: if we die in a pause, the kernel hangs it up.
    os.setpgid(0, 0)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # even under nohup; no terminal can send it
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")  # the OOM killer's first choice


def _send(report: int, status: Status) -> None:
    with contextlib.suppress(ConnectionError):
        os.write(report, json.dumps(vars(status)).encode())


def main(report: int) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    order, status = Order(**json.loads(sys.stdin.readline())), Status()
    try:
        free = FreeMemory()
        if order.private:
            linux.mount_private_shm(order.cap or max(free.bytes, MIB))
        linux.adopt_orphans()
        if order.command:
            supervisor = Supervisor(order, report, free)
            status = supervisor.status
            supervisor.run()
    except OSError as error:
        status.error = error.strerror or str(error)
    status.final = True
    _send(report, status)
