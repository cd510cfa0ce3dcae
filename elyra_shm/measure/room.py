"""What kind of /dev/shm a job can be measured in on this machine."""

import functools
import math
import shutil
import sys

from elyra_shm.errors import UserError
from elyra_shm.measure.launch import try_private_shm
from elyra_shm.measure.memory import FreeMemory
from elyra_shm.runs.new_values import room_of
from elyra_shm.settings import SharedMemory
from elyra_shm.step import SHM_PATH, Step
from elyra_shm.units import MIB, format_bytes

ON_THE_CLUSTER = "To measure on the cluster, set the node's size to auto and run the pipeline once."
_SMALL = 256 * MIB  # a loader of ordinary images needs more


@functools.cache
def private_shm_problem() -> str | None:
    """Return why a job cannot have a /dev/shm of its own here, or None if it can."""
    if sys.platform != "linux":
        raise UserError("Measuring needs Linux, as only there is shared memory at /dev/shm.")
    return try_private_shm() or None


def require_caps(option: str) -> None:
    """Raise UserError if this machine cannot cap a job's /dev/shm, which the option needs."""
    if problem := private_shm_problem():
        raise UserError(
            f"{option} cannot run here: a cap needs a private /dev/shm, and this machine forbids "
            f"the namespaces for one ({problem}). Measure without it, or on another machine."
        )


def free_room() -> int:
    """Return how many bytes of /dev/shm a job could fill here."""
    is_shared = private_shm_problem() is not None
    free_memory = max(FreeMemory().bytes, 0)
    if is_shared:
        return min(free_memory, shutil.disk_usage(SHM_PATH).free)
    return free_memory


def room_warning(step: Step | None = None, settings: SharedMemory | None = None) -> str | None:
    """Return a warning if the room here is small, or less than the step is set to have."""
    room = free_room()
    size = room_of(step, settings) if step and settings else 0
    if room < _SMALL:
        what = "most data loaders"
    elif room < size < math.inf:
        what = f"the node's {format_bytes(size)}"
    else:
        return None
    return (
        f"A job can use only {format_bytes(room)} of /dev/shm here, which is too small to "
        f"measure {what} in. {ON_THE_CLUSTER}"
    )
