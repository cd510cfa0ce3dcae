"""The memory that is free for a job, and the RAM that it uses."""

import contextlib
import time
from collections.abc import Collection

import psutil

from elyra_shm.pod.ram import Cgroup, ram_of
from elyra_shm.units import GIB, MIB

# A tenth of the memory that is free at the start, within these bounds, is kept from the job.
_LEAST_RESERVE = 64 * MIB
_MOST_RESERVE = 512 * MIB
_FASTEST_GROWTH = 20 * GIB  # a second; no job takes memory faster
_MOST_SECONDS_BETWEEN_LOOKS = 0.25

_NEW_PEAK = 1.03  # times the old one; a smaller rise is not worth an exact reading
_READING_SHARE = 0.005  # of the time goes to exact readings that nothing else calls for


class FreeMemory:
    """What a job may still take without endangering the others in its cgroup, such as Jupyter."""

    def __init__(self) -> None:
        self._cgroup = Cgroup.find()
        free = self._read()
        self._reserve = min(max(free // 10, _LEAST_RESERVE), _MOST_RESERVE)
        self._next_look = 0.0
        self._kills_before = self._kills()
        #: Negative once the job has taken from the reserve.
        self.bytes = free - self._reserve

    def update(self, now: float) -> None:
        """Read it again, if it could have run out since the last time."""
        if now < self._next_look:
            return
        self.bytes = self._read() - self._reserve
        safe_seconds = self.bytes / _FASTEST_GROWTH
        self._next_look = now + min(safe_seconds, _MOST_SECONDS_BETWEEN_LOOKS)

    def kernel_has_killed(self) -> bool:
        """Return whether any process in the cgroup was killed for lack of memory meanwhile."""
        return self._kills() > self._kills_before

    def _kills(self) -> int:
        return self._cgroup.oom_kills() if self._cgroup else 0

    def _read(self) -> int:
        on_machine = psutil.virtual_memory().available
        in_cgroup = self._cgroup.free() if self._cgroup else None
        if in_cgroup is None:
            return on_machine
        return min(on_machine, in_cgroup)


class RamPeak:
    """The most RAM that a container would have been charged for a job.

    An exact reading is slow. A quick one counts a page again for each process that has it. So the
    exact one is taken when the quick one says that there may be a new peak, and now and then.
    """

    def __init__(self) -> None:
        self.bytes = 0
        #: At the last exact reading: the processes' own memory, and the quick reading of each.
        self._own = 0
        self._quick: dict[int, int] = {}
        self._next_reading = 0.0

    def update(self, processes: Collection[int], shm: int, most_shm: int, *, exact: bool) -> None:
        """Take a reading, given the use of /dev/shm now and the most since the last reading."""
        quick = {pid: _quick_reading(pid) for pid in processes}
        grown = sum(max(0, count - self._quick.get(pid, 0)) for pid, count in quick.items())
        may_be_peak = self._own + grown + most_shm > _NEW_PEAK * self.bytes
        is_due = time.monotonic() > self._next_reading
        if not (exact or may_be_peak or is_due):
            return
        start = time.thread_time()
        self._own = ram_of(processes, shm) - shm
        cost = time.thread_time() - start
        self._quick = quick
        self._next_reading = time.monotonic() + cost / _READING_SHARE
        self.bytes = max(self.bytes, self._own + most_shm)


def _quick_reading(pid: int) -> int:
    """Return the resident memory of a process, without files and shared memory."""
    with contextlib.suppress(psutil.Error):
        memory = psutil.Process(pid).memory_info()
        return memory.rss - memory.shared
    return 0
