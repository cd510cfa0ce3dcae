"""Telling for how long a step has done nothing."""

from __future__ import annotations

from elyra_shm.pod.processes import Activity, activity

_CHECK_SECONDS = 5
_IDLE_SHARE_OF_A_CORE = 0.02  # a loader that has hung still polls its queue


class Idleness:
    """Counts the seconds for which the step under the process `shell` has been idle."""

    def __init__(self, shell: int, stop_after: float) -> None:
        self._shell = shell
        self._check_seconds = min(_CHECK_SECONDS, stop_after)
        self._last: Activity | None = None
        self._checked_at = 0.0
        self.seconds = 0.0

    def reset(self) -> None:
        self._last = None
        self.seconds = 0

    def look(self, now: float) -> None:
        """Go on counting, or start again if the step has been active. `now` is in seconds."""
        passed = now - self._checked_at
        if self._last and passed < self._check_seconds:
            return
        current = activity(self._shell)
        if self._last and _was_idle(self._last, current, passed):
            self.seconds += passed
        else:
            self.seconds = 0
        self._last = current
        self._checked_at = now


def _was_idle(before: Activity, after: Activity, seconds: float) -> bool:
    has_computed = abs(after.cpu_seconds - before.cpu_seconds) >= _IDLE_SHARE_OF_A_CORE * seconds
    has_read_or_written = after.io != before.io
    # One that is starved of CPU, or held up by a disk, uses little and has not hung.
    is_held_up = bool(before.working & after.working)
    return not (has_computed or has_read_or_written or is_held_up)
