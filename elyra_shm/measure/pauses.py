"""Pausing the process that consumes, so that its workers fill their queue.

A loader's queue is nearly empty when the training step is fast, and full when it is slow.
On the cluster the step is slow at times, so the full queue is what the size must hold.
"""

import math
import signal
from dataclasses import dataclass

from elyra_shm.measure.processes import Descendants, send, stop
from elyra_shm.units import MIB

#: Less than this is locks and semaphores, and no data.
LEAST_USE = MIB // 4

_LONGEST_SECONDS = 30
_IDLE_SECONDS = 0.6  # workers that used no CPU for this long are idle
_MOST_IDLE_WAIT_SECONDS = 10
_EXTRA_BUSY_WAIT_SECONDS = 5

_NEW_LEVEL = 1.1  # times the old one
# The first pause comes before the consumer holds a batch of its own, and any pause may come just
# before it asks for one. So two more follow the one that finds a new level.
_PAUSES_TO_CONFIRM = 2
_BETWEEN_SECONDS = 5  # a stop waits this long for the next of them

# Pauses that find no new level may take this long in all, plus this share of the run.
_SPARE_SECONDS = 30
_SPARE_SHARE = 0.05


@dataclass
class _Pause:
    """The pause that is under way."""

    processes: list[int]
    start: float
    #: It ends early if use passes the first of these, or free memory falls below the second.
    most_used: float
    least_free: float
    #: The highest use that was known before it, and the highest in it.
    level_before: int
    highest: int
    #: When use last rose, and when the workers last worked.
    last_rise: float
    last_work: float
    #: The longest that a batch has been seen to take.
    batch_seconds: float
    #: The CPU time of the processes that go on.
    cpu_seconds: float = 0

    def see_use(self, now: float, used: int) -> None:
        if used > self.highest:
            self.batch_seconds = max(self.batch_seconds, now - self.last_rise)
            self.highest = used
            self.last_rise = now

    def see_work(self, now: float, job: Descendants) -> None:
        running = [each for pid, each in job.living.items() if pid not in self.processes]
        cpu_seconds = sum(each.cpu_seconds for each in running)
        if cpu_seconds != self.cpu_seconds or any(each.is_working for each in running):
            self.cpu_seconds = cpu_seconds
            self.last_work = now

    def has_reached_a_bound(self, now: float, used: int, free: int) -> bool:
        is_too_long = now - self.start > _LONGEST_SECONDS
        return is_too_long or used > self.most_used or free < self.least_free

    def has_levelled_off(self, now: float) -> bool:
        """Return whether use has not risen for as long as two batches take.

        Idle workers alone would not show it: those that wait for a disk look idle, and a logger
        looks busy for ever.
        """
        patience = max(2 * self.batch_seconds, _IDLE_SECONDS)
        level_seconds = now - self.last_rise
        workers_are_busy = now - self.last_work < _IDLE_SECONDS
        if workers_are_busy:
            return level_seconds > patience + _EXTRA_BUSY_WAIT_SECONDS
        return level_seconds > min(patience, _MOST_IDLE_WAIT_SECONDS)


class Pauses:
    """Decides when a pause is due and when it is over. Times are seconds into the run."""

    def __init__(self, job: Descendants, most_used: float) -> None:
        #: How long the job has been paused in all.
        self.seconds = 0.0
        #: Whether a pause reached a bound while use still rose. No pause follows that one.
        self.no_plateau = False

        self._job = job
        self._most_used = most_used
        self._pause: _Pause | None = None
        self._workers: set[int] = set()

        #: The highest use in any pause.
        self._level = 0
        self._latest_use = 0
        #: The lowest use since the last pause, or since new workers came.
        self._lowest_use: float = 0
        #: How many of the next rises in use call for a pause.
        self._pauses_due = 0

        #: Whether the workers are new, and have yet to deliver a batch.
        self._workers_are_new = False
        #: Whether they have delivered, and have had no pause since.
        self._workers_await_pause = False
        #: Whether earlier workers ended with no pause.
        self._missed_workers = False

        self._last_rise = 0.0
        #: How long the workers took over their first batch, and over their latest.
        self._first_batch_seconds = 0.0
        self._latest_batch_seconds = 0.0
        self._last_pause_end = 0.0
        self._next_pause_expected_by = 0.0
        #: How long the pauses that found no new level took.
        self._wasted_seconds = 0.0

    @property
    def processes(self) -> list[int]:
        """The processes that are paused now."""
        return self._pause.processes if self._pause else []

    @property
    def unfilled(self) -> bool:
        """Whether some workers used /dev/shm and were never given a pause."""
        return self._missed_workers or self._workers_await_pause

    def is_unfinished(self, now: float) -> bool:
        """Return whether a pause has just ended that another is to follow."""
        return now < self._next_pause_expected_by and not self.no_plateau

    def see_processes(self, now: float) -> None:
        """Take note of the job's processes, which have just been read."""
        workers = self._job.workers()
        # Batches may have changed once the run is twice as old as at the last pause.
        last_pause_is_old = now > 2 * self._last_pause_end + _LONGEST_SECONDS
        if self._pause:
            self._pause.see_work(now, self._job)
        elif workers - self._workers:
            self._see_new_workers(now)
        elif last_pause_is_old:
            self._pauses_due = max(self._pauses_due, 1)
        self._workers = workers

    def is_due(self, now: float, used: int) -> bool:
        """Return whether to pause now: at a new level of use, or as new workers deliver."""
        self._see_use(now, used)
        if self._pause or self.no_plateau or not self._workers:
            return False
        is_new_level = used > _NEW_LEVEL * self._level + LEAST_USE
        is_awaited_rise = self._pauses_due > 0 and used > self._lowest_use + LEAST_USE
        if not is_new_level and not is_awaited_rise:
            return False
        if self._workers_are_new:
            self._workers_are_new = False
            self._workers_await_pause = True
            self._first_batch_seconds = self._latest_batch_seconds
        spare_seconds = _SPARE_SECONDS + _SPARE_SHARE * now
        if is_new_level:
            self._workers_await_pause = True
            spare_seconds *= 2  # many short epochs must leave time for a larger loader after them
        return self._wasted_seconds < spare_seconds

    def start(self, processes: list[int], now: float, used: int, free: int) -> None:
        """Pause these processes, which are given with parents first."""
        self._pause = _Pause(
            processes,
            start=now,
            most_used=self._most_used,
            least_free=free / 2,
            level_before=max(self._level, used),
            highest=used,
            last_rise=now,
            last_work=now,
            batch_seconds=max(self._first_batch_seconds, self._latest_batch_seconds),
        )
        stop(processes)

    def follow(self, now: float, used: int, free: int) -> bool:
        """End the pause under way if use has levelled off or a bound is reached; say if so."""
        pause = self._pause
        if pause is None:
            return False
        pause.see_use(now, used)
        running_workers = self._workers - set(pause.processes)
        if pause.has_reached_a_bound(now, used, free):
            self.no_plateau = True
        elif running_workers and not pause.has_levelled_off(now):
            return False
        self._learn_from(pause, now, used)
        self.resume(now)
        return True

    def resume(self, now: float) -> None:
        """Let the paused processes go on, with parents last."""
        if self._pause:
            send(reversed(self._pause.processes), signal.SIGCONT)
            self.seconds += now - self._pause.start
            self._pause = None

    def _see_new_workers(self, now: float) -> None:
        """Expect the first batch of a new epoch, or of another loader."""
        if self._workers_await_pause:
            self._missed_workers = True
        self._workers_are_new = True
        self._pauses_due = 1
        self._last_rise = now
        self._lowest_use = math.inf

    def _see_use(self, now: float, used: int) -> None:
        if used > self._latest_use:
            self._latest_batch_seconds = now - self._last_rise
            self._last_rise = now
        self._latest_use = used
        self._lowest_use = min(self._lowest_use, used)

    def _learn_from(self, pause: _Pause, now: float, used: int) -> None:
        """Take in what a pause has found, and plan the next."""
        if self._pauses_due > 1:
            self._pauses_due -= 1
        elif pause.highest > _NEW_LEVEL * self._level:
            self._pauses_due = _PAUSES_TO_CONFIRM
        else:
            self._pauses_due = 0
        self._next_pause_expected_by = now + _BETWEEN_SECONDS if self._pauses_due else now
        if pause.highest <= _NEW_LEVEL * pause.level_before:
            self._wasted_seconds += now - pause.start
        self._level = max(self._level, pause.highest)
        self._lowest_use = used
        self._last_pause_end = now
        self._last_rise = now
        self._workers_await_pause = False
