"""How a step differs from what it was in a run."""

import math

from elyra_shm.runs.attempt import Attempt
from elyra_shm.runs.new_values import room_of
from elyra_shm.runs.state import State
from elyra_shm.runs.verdict import Verdict
from elyra_shm.settings import SharedMemory
from elyra_shm.step import Step, mounts_are_off
from elyra_shm.units import MIB

# A size is rounded up to a MiB on its way to the pod, and a limit down to a page.
_ROUNDING = MIB


def is_raised_since(attempt: Attempt, verdict: Verdict, step: Step, settings: SharedMemory) -> bool:
    """Whether the step now has more of what it ran out of."""
    if verdict.lacked_shm:
        return attempt.room is not None and _is_more(room_of(step, settings), attempt.room)
    given = attempt.given
    if verdict.killed_at:
        is_removed = bool(given and given.ram_limit and not step.ram_limit)
        return is_removed or _is_more(step.ram_limit or 0, verdict.killed_at)
    if verdict.state == State.OUT_OF_RAM and given:
        return _is_more(step.ram_request or 0, given.ram_request or 0)
    return False


def has_another_size(attempt: Attempt, step: Step, settings: SharedMemory) -> bool:
    """Whether the step's size is known to differ from the one that it ran with."""
    if attempt.room is None or step.volume_at_shm is not None or mounts_are_off(step, settings):
        return False
    has = room_of(step, settings)
    if has == math.inf and not attempt.given:
        return False  # a report of 0.2 does not tell auto from a cap
    return _is_more(has, attempt.room) or _is_more(attempt.room, has)


def has_less_than(used: int, step: Step, settings: SharedMemory) -> bool:
    """Whether the step's size is below what it has used."""
    return _is_more(used, room_of(step, settings))


def _is_more(amount: float, other: float) -> bool:
    return amount > other + _ROUNDING
