"""From evidence to a size."""

import math

from elyra_shm.need.evidence import Evidence
from elyra_shm.size import CONTAINER_DEFAULT, LARGEST, Size

# Sampling misses short peaks, and a loader's queue is not equally full on every run.
_HEADROOM = 1.5


def advise(passed: Evidence, too_small: int = 0) -> Size:
    """Return a size for a job, from a run that passed and the largest size that failed it."""
    wanted = math.ceil(max(passed.curve.peak, too_small) * _HEADROOM)
    return round_up(max(wanted, CONTAINER_DEFAULT))


def round_up(wanted: int) -> Size:
    """Round up to 1, 1.25, 1.5 or 1.75 times a power of two."""
    step = 2 ** (wanted.bit_length() - 3)
    return Size(f"{min(math.ceil(wanted / step) * step, LARGEST)}B")
