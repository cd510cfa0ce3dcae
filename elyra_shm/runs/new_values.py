"""From what a job needs to what its step should be given.

The size of /dev/shm is a cap, and unused room costs nothing. Requested RAM is kept from other pods,
used or not. So a size is never lowered, and RAM is advised exactly.
"""

import math

from elyra_shm.pod.outcome import is_full
from elyra_shm.runs.advice import Advice, whole_gb
from elyra_shm.settings import SharedMemory
from elyra_shm.size import CONTAINER_DEFAULT, Size, spelling
from elyra_shm.step import NewValues, Step, mounts_are_off, resolve
from elyra_shm.units import GB

PASSES_TO_TRIM_RAM = 3


def new_values(
    advice: Advice, step: Step, settings: SharedMemory, *, ram: bool = True, fit: bool = False
) -> NewValues:
    """Return what to store in a step. Only `ram` with `fit` lowers anything: an idle request."""
    size = _new_size(advice, step, settings)
    size_bytes = _bytes_in(Size(size)) if size else 0
    limit = step.ram_limit or advice.imposed_ram_limit or math.inf
    # /dev/shm counts against the limit, so a size that reaches it could never be had.
    size_alone = size if size_bytes < limit else None
    has_ram_fields = bool(step.filename)  # a custom component has none
    if not (ram and has_ram_fields):
        return NewValues(size_alone)
    fitted_request = _fitted_request(advice, step, settings) if fit else None
    if fitted_request:
        return NewValues(size_alone, fitted_request)

    is_limit_low = size_bytes >= limit or (advice.ram or 0) > limit
    request = _raised_request(advice, step, is_limit_low)
    if is_limit_low or (request or 0) * GB > limit:
        above_size = size_bytes // GB + 1
        return NewValues(size, request, max(advice.ram_gb, above_size))
    return NewValues(size, request)


def idle_ram(advice: Advice, step: Step) -> int:
    """Return the bytes of a step's RAM request that it can do without, if that is much."""
    request = step.ram_request or 0
    need = advice.most_ram
    if advice.at_least or not need:
        return 0
    is_much = request > 2 * need and request >= need + GB
    return request - whole_gb(need) * GB if is_much else 0


def can_have_more_room(step: Step, settings: SharedMemory) -> bool:
    """Whether `auto` would give a step more of /dev/shm than it has."""
    if step.volume_at_shm is not None or mounts_are_off(step, settings):
        return False
    return room_of(step, settings) < most_room(settings)


def has_untried_room(advice: Advice, step: Step, settings: SharedMemory) -> bool:
    """Whether it ran out only on this machine, in much less room than the step is set to have."""
    if not advice.ran_out or advice.short_room_here is None:
        return False
    has = room_of(step, settings)
    return _bytes_in(advice.size) <= has and not is_full(advice.short_room_here, has)


def room_of(step: Step, settings: SharedMemory) -> float:
    """Return the bytes of /dev/shm that a step is set to have; infinity for no cap."""
    mount = resolve(step, settings).mount
    if not mount:
        return CONTAINER_DEFAULT
    return mount.size.bytes or math.inf


def most_room(settings: SharedMemory) -> float:
    """Return the bytes that `auto` gives."""
    return _bytes_in(settings.max_size) or math.inf


def _bytes_in(size: Size | None) -> int:
    return size.bytes if size and size.bytes else 0


def _new_size(advice: Advice, step: Step, settings: SharedMemory) -> str | None:
    if not can_have_more_room(step, settings) or has_untried_room(advice, step, settings):
        return None
    if advice.ran_out:
        return "auto"
    # A pass on the cluster changes no size: a cache fills any room, and more could kill it.
    if not (advice.is_measured_here and advice.size):
        return None
    needs = _bytes_in(advice.size)
    if needs > most_room(settings):
        return "auto"
    return spelling(advice.size) if needs > room_of(step, settings) else None


def _fitted_request(advice: Advice, step: Step, settings: SharedMemory) -> int | None:
    if not idle_ram(advice, step) or advice.cluster_passes < PASSES_TO_TRIM_RAM:
        return None
    need = advice.most_ram
    room = room_of(step, settings)
    if settings.strict and room < math.inf:  # there, a size above the request is an error
        need = max(need, int(room))
    return whole_gb(need) if whole_gb(need) * GB < (step.ram_request or 0) else None


def _raised_request(advice: Advice, step: Step, is_limit_low: bool) -> int | None:
    # Kubernetes takes the limit for a missing request, so a new request would lower that.
    if (step.ram_limit or advice.imposed_ram_limit) and not step.ram_request:
        return None
    wanted = advice.ram if is_limit_low else advice.least_request
    # A step that needs under 1 GB, and requests nothing, is given no request.
    is_low = (wanted or 0) > (step.ram_request or GB)
    return advice.ram_gb if is_low else None
