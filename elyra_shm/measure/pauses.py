"""Pausing the process that consumes, so that its workers fill their queue.

A loader's queue is nearly empty when the training step is fast, and full when it is slow.
On the cluster the step is slow at times, so the full queue is what the size must hold.
"""

import signal
from dataclasses import dataclass

from elyra_shm.measure.processes import Descendants, send, stop
from elyra_shm.units import MIB

#: Less than this is locks and semaphores, and no data.
LEAST_USE = MIB // 4
_LONGEST_SECONDS = 30
_IDLE_SECONDS = 0.6  # workers that used no CPU for this long are idle
_MOST_IDLE_WAIT_SECONDS, _EXTRA_BUSY_WAIT_SECONDS = 10, 5
_BETWEEN_SECONDS = 5  # a stop waits this long for the next pause of three
_NEW_LEVEL = 1.1
# Pauses that find no new level may take this long in all, plus this share of the run.
_SPARE_SECONDS, _SPARE_SHARE = 30, 0.05


@dataclass
class _Pause:
    processes: list[int]
    start: float
    #: It ends early with only this much memory free.
    least_free: float
    level_before: int
    highest: int
    last_rise: float
    last_work: float
    #: The longest that a batch has been seen to take.
    batch_seconds: float
    cpu_seconds: float = 0

    def has_levelled_off(self, now: float) -> bool:
        """Return whether use has not risen for as long as two batches take.

        Idle workers alone would not show it: those that wait for a disk look idle, and a logger
        looks busy for ever.
        """
        patience = max(2 * self.batch_seconds, _IDLE_SECONDS)
        if now - self.last_work < _IDLE_SECONDS:
            return now - self.last_rise > patience + _EXTRA_BUSY_WAIT_SECONDS
        return now - self.last_rise > min(patience, _MOST_IDLE_WAIT_SECONDS)


class Pauses:
    """Decides when a pause is due and when it is over. Times are seconds into the run."""

    def __init__(self, job: Descendants, most_used: float) -> None:
        self.seconds = 0.0
        self.no_plateau = False
        self._job, self._most_used = job, most_used
        self._pause: _Pause | None = None
        self._workers: set[int] = set()
        #: The highest use in a pause, and the latest use.
        self._level = self._used = 0
        #: How many of the next rises call for a pause, and the lowest use before the next.
        self._due = self._lowest = 0
        #: Whether the workers are yet to deliver; have, with no pause so far; or ended with none.
        self._fresh = self._waiting = self._missed = False
        self._last_end = self._next_expected = self._wasted = 0.0
        self._last_rise = self._last_wait = self._first_wait = 0.0

    @property
    def processes(self) -> list[int]:
        return self._pause.processes if self._pause else []

    @property
    def unfilled(self) -> bool:
        """Whether some workers used /dev/shm and were never given a pause."""
        return self._missed or self._waiting

    def is_unfinished(self, now: float) -> bool:
        """Return whether a pause has just ended that another is to follow."""
        return now < self._next_expected and not self.no_plateau

    def see_processes(self, now: float) -> None:
        """Take note of the job's processes, which have just been read."""
        workers = self._job.workers()
        if pause := self._pause:
            running = [p for pid, p in self._job.living.items() if pid not in pause.processes]
            cpu = sum(each.cpu_seconds for each in running)
            if cpu != pause.cpu_seconds or any(each.is_working for each in running):
                pause.cpu_seconds, pause.last_work = cpu, now
        elif workers - self._workers:  # a new epoch, or another loader
            self._missed |= self._waiting
            self._due, self._fresh, self._last_rise, self._lowest = 1, True, now, 2**63
        elif now > 2 * self._last_end + _LONGEST_SECONDS:  # batches may have changed since
            self._due = max(self._due, 1)
        self._workers = workers

    def is_due(self, now: float, used: int) -> bool:
        """Return whether to pause now: at a new level of use, or as fresh workers deliver."""
        if used > self._used:
            self._last_wait, self._last_rise = now - self._last_rise, now
        self._used, self._lowest = used, min(self._lowest, used)
        if self._pause or self.no_plateau or not self._workers:
            return False
        new_level = used > _NEW_LEVEL * self._level + LEAST_USE
        if not new_level and not (self._due and used > self._lowest + LEAST_USE):
            return False
        if self._fresh:
            self._fresh, self._waiting, self._first_wait = False, True, self._last_wait
        self._waiting |= new_level
        # Many short epochs must leave time for a larger loader that follows them.
        return self._wasted < (_SPARE_SECONDS + _SPARE_SHARE * now) * (2 if new_level else 1)

    def start(self, processes: list[int], now: float, used: int, free: int) -> None:
        before, batch_seconds = max(self._level, used), max(self._first_wait, self._last_wait)
        self._pause = _Pause(processes, now, free / 2, before, used, now, now, batch_seconds)
        stop(processes)  # parents first, and they go on last

    def follow(self, now: float, used: int, free: int) -> bool:
        """End the pause under way if use has levelled off or a bound is reached; say if so."""
        if not (pause := self._pause):
            return False
        if used > pause.highest:
            pause.batch_seconds = max(pause.batch_seconds, now - pause.last_rise)
            pause.highest, pause.last_rise = used, now
        too_long = now - pause.start > _LONGEST_SECONDS
        if too_long or used > self._most_used or free < pause.least_free:
            self.no_plateau = True
        elif self._workers - set(pause.processes) and not pause.has_levelled_off(now):
            return False
        # The first pause comes before the consumer holds a batch of its own, and any pause may
        # come just before it asks for one. So a new level takes three.
        if self._due > 1:
            self._due -= 1
        else:
            self._due = 2 if pause.highest > _NEW_LEVEL * self._level else 0
        self._next_expected = now + _BETWEEN_SECONDS * bool(self._due)
        if pause.highest <= _NEW_LEVEL * pause.level_before:
            self._wasted += now - pause.start
        self._level, self._lowest = max(self._level, pause.highest), used
        self._last_end, self._last_rise, self._waiting = now, now, False
        self.resume(now)
        return True

    def resume(self, now: float) -> None:
        if self._pause:
            send(reversed(self._pause.processes), signal.SIGCONT)
            self.seconds += now - self._pause.start
            self._pause = None
