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
_OUTLIVE_SECONDS = 5  # that the job's other processes get, once it has ended
_MOST_NAMED_PROCESSES = 5
_PAUSE_SHARE_OF_ROOM = 0.8
_FIRST_CHOICE_OF_OOM_KILLER = "1000"


class Supervisor:
    """Runs the job of an Order, and keeps its Status. Times are seconds into the run."""

    def __init__(self, order: Order, report_socket: int, free: FreeMemory) -> None:
        self._order = order
        self._report_socket = report_socket
        self._free = free
        self._shm = Shm()
        self._files = ShmFiles()
        self._ram = RamPeak()
        self._job = Descendants()
        self._refusals = Refusals(self._shm, lambda: self._job.living)
        # Under a cap, a pause may fill the room: that is what the cap is there to show.
        most_used_in_pause = math.inf if order.cap else _PAUSE_SHARE_OF_ROOM * self._shm.room
        self._pauses = Pauses(self._job, most_used_in_pause)
        self._start = time.monotonic()
        self._exit_time = math.inf
        self.status = Status(room=self._shm.room, occupied=self._shm.size - self._shm.room)

    def run(self) -> None:
        """Run the job, and return when none of its processes is left."""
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

    def _now(self) -> float:
        return time.monotonic() - self._start

    def _watch(self) -> None:
        """Sample until the job is over, memory runs short, or our input closes."""
        next_report = 0.0
        most_reported = 0
        while not _input_closes_within(_SAMPLE_SECONDS):
            now = self._now()
            used = self._shm.used()
            self.status.used = max(self.status.used, used)
            self._free.update(now)
            if self._free.bytes < 0:
                self.status.ended_for_memory = True
                return
            queues_are_full = self._pauses.follow(now, used, self._free.bytes)
            if queues_are_full:
                self._ram.update(self._job.living, used, used, exact=True)
            # A short loader could be done before the next report.
            has_doubled = used > 2 * most_reported + LEAST_USE
            if now >= next_report or has_doubled:
                next_report = now + _REPORT_SECONDS
                most_reported = max(most_reported, used)
                self._see_processes(now)
                if self._is_over(now):
                    return
                self._update_status(used)
                self._report(self._pauses.processes)
                self.status.used = used
            if self._pauses.is_due(now, used) and self._order.pause:
                self._pause(now, used)

    def _see_processes(self, now: float) -> None:
        self._job.refresh()
        self._pauses.see_processes(now)
        exit_code = reap().get(self.status.process)
        if exit_code is not None:
            self.status.exit_code = exit_code
            self._exit_time = now
            self._job.refresh()

    def _is_over(self, now: float) -> bool:
        """Return whether the job has ended, and what it started has too or has had its time."""
        if self.status.exit_code is None:
            return False
        return not self._job.living or now > self._exit_time + _OUTLIVE_SECONDS

    def _pause(self, now: float, used: int) -> None:
        self._job.refresh()
        consumers = self._job.consumers()
        self._report(consumers)  # first, so that they can be ended if we are killed
        self._pauses.start(consumers, now, used, self._free.bytes)

    def _update_status(self, used: int, *, ended: bool = False) -> None:
        """Take the readings that are too slow for every sample."""
        status = self.status
        self._refusals.look(self._files.look(ended=ended), ended=ended)
        status.refused = self._refusals.sure
        if status.exit_code and not status.refused:
            # It deleted a file that could not fit and never held data, as one does after a refusal.
            status.refused = self._refusals.deleted
        status.maybe_refused = self._refusals.possible

        used = max(used, self._files.held)
        status.used = max(status.used, used)
        status.peak = max(status.peak, status.used)
        # A loader that hangs after a refusal leaves an empty file for every batch that it tried.
        if self._files.untouched and not self._refusals.sure:
            status.reserved = max(status.reserved, used + self._files.untouched)

        self._ram.update(self._job.living, used, status.used, exact=False)
        status.ram_peak = self._ram.bytes

        status.paused_seconds = self._pauses.seconds
        status.no_plateau = self._pauses.no_plateau
        status.unfilled = self._pauses.unfilled

    def _report(self, paused: list[int]) -> None:
        self.status.paused = paused
        self.status.between_pauses = self._pauses.is_unfinished(self._now())
        # If nobody reads, as after Ctrl-Z, we must still resume the job and guard the memory.
        _, writable, _ = select.select([], [self._report_socket], [], 0)
        if writable:
            _send(self._report_socket, self.status)

    def _end(self) -> None:
        """Take the last readings, and end every process that is left."""
        status = self.status
        files_to_free = []
        self._job.refresh()
        try:
            if status.ended_for_memory:
                send(self._job.living, signal.SIGSTOP)
                files_to_free = self._files.made_by(self._job.living)
            else:
                self._pauses.resume(self._now())
            if status.exit_code is not None:
                names = {each.name for each in self._job.living.values()}
                status.outlived = sorted(names)[:_MOST_NAMED_PROCESSES]
            self._update_status(self._shm.used(), ended=not self._job.living)
            status.paused = []
            status.oom_killed = self._free.kernel_has_killed()
        finally:
            self._job.end(gently=not status.ended_for_memory)
        for path in files_to_free:
            path.unlink(missing_ok=True)
        if not self._order.private:
            status.left = self._shm.used()


def _input_closes_within(seconds: float) -> bool:
    readable, _, _ = select.select([sys.stdin], [], [], seconds)
    return bool(readable)


def _prepare_job() -> None:
    """Set up the job's process, between fork and exec."""
    # In a group of its own in our session: if we die in a pause, the kernel hangs it up.
    os.setpgid(0, 0)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # even under nohup; no terminal can send it
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text(_FIRST_CHOICE_OF_OOM_KILLER)


def _send(report_socket: int, status: Status) -> None:
    with contextlib.suppress(ConnectionError):
        os.write(report_socket, json.dumps(vars(status)).encode())


def main(report_socket: int) -> None:
    """Carry out the Order on standard input, and send the final Status."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    order = Order(**json.loads(sys.stdin.readline()))
    status = Status()
    try:
        free = FreeMemory()
        if order.private:
            linux.mount_private_shm(order.cap or max(free.bytes, MIB))
        linux.adopt_orphans()
        if order.command:
            supervisor = Supervisor(order, report_socket, free)
            status = supervisor.status
            supervisor.run()
    except OSError as error:
        status.error = error.strerror or str(error)
    status.final = True
    _send(report_socket, status)
