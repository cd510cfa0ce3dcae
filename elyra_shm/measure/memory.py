"""The memory that is free for a job, and the RAM that it uses."""

import contextlib
import time
from collections.abc import Collection

import psutil

from elyra_shm.pod.ram import Cgroup, ram_of
from elyra_shm.units import GIB, MIB

_FASTEST_GROWTH = 20 * GIB  # a second; no job takes memory faster


class FreeMemory:
    """What a job may still take without endangering the others in its cgroup, such as Jupyter."""

    def __init__(self) -> None:
        self._cgroup = Cgroup.find()
        free = self._read()
        self._reserve = min(max(free // 10, 64 * MIB), 512 * MIB)
        self._next_look = 0.0
        self._kills_before = self._kills()
        self.bytes = free - self._reserve

    def update(self, now: float) -> None:
        """Read it again, if it could have run out since the last time."""
        if now >= self._next_look:
            self.bytes = self._read() - self._reserve
            self._next_look = now + min(self.bytes / _FASTEST_GROWTH, 0.25)

    def kernel_has_killed(self) -> bool:
        return self._kills() > self._kills_before

    def _kills(self) -> int:
        return self._cgroup.oom_kills() if self._cgroup else 0

    def _read(self) -> int:
        machine = psutil.virtual_memory().available
        own = self._cgroup.free() if self._cgroup else None
        return machine if own is None else min(machine, own)


class RamPeak:
    """The most RAM that a container would have been charged for a job.

    An exact reading is slow. It is taken when a quick one, which counts a page again for each
    process that has it, says that there may be a new peak; and else for half a percent of the time.
    """

    def __init__(self) -> None:
        self.bytes = 0
        #: At the last exact reading: the processes' own memory, and the quick reading of each.
        self._own = 0
        self._quick: dict[int, int] = {}
        self._next_reading = 0.0

    def update(self, processes: Collection[int], shm: int, most_shm: int, *, exact: bool) -> None:
        """Take a reading, given the use of /dev/shm now and the most since the last reading."""
        quick, start = {pid: _anonymous(pid) for pid in processes}, time.thread_time()
        grown = sum(max(0, count - self._quick.get(pid, 0)) for pid, count in quick.items())
        may_be_peak = self._own + grown + most_shm > 1.03 * self.bytes
        if exact or may_be_peak or time.monotonic() > self._next_reading:
            self._own, self._quick = ram_of(processes, shm) - shm, quick
            self.bytes = max(self.bytes, self._own + most_shm)
            self._next_reading = time.monotonic() + 200 * (time.thread_time() - start)


def _anonymous(process: int) -> int:
    with contextlib.suppress(psutil.Error):
        memory = psutil.Process(process).memory_info()
        return memory.rss - memory.shared
    return 0
