"""The one rule of advice: from the evidence of runs to what a job needs, and what to store.

The size of /dev/shm is a cap, and unused room costs nothing. Requested RAM is kept from other pods,
used or not. So the rule is generous with the size, and exact about RAM.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from elyra_shm.advice.evidence import Evidence
from elyra_shm.settings import SharedMemory
from elyra_shm.size import CONTAINER_DEFAULT, LARGEST, Size, spelling
from elyra_shm.step import NewValues, Step, mounts_are_off, resolve
from elyra_shm.units import GB, MIB

PASSES_TO_TRIM_RAM = 3
_SHM_HEADROOM = 1.5
_RAM_HEADROOM = 1.35  # as its heap fragments, one loader's peak differs by 29% between runs
_LEAST_SPARE_RAM = 32 * MIB  # for page tables and the program's code, which are charged too


@dataclass(frozen=True)
class Advice:
    """What a job needs, with headroom. Each amount is None where the evidence gives none."""

    size: Size | None = None
    ram: int | None = None
    #: Whether it ran out of shared memory, and has not passed with more since.
    ran_out: bool = False
    #: The newest run.
    last: Evidence | None = None
    #: How many whole runs of the code as it is now passed on the cluster.
    cluster_passes: int = 0

    @property
    def at_least(self) -> bool:
        """Whether the job may need more than this."""
        return self.ran_out or not self.last or self.last.is_lower_bound

    @property
    def may_trim(self) -> bool:
        return not self.at_least and bool(self.last and self.last.is_current)

    @property
    def ram_gb(self) -> int:
        """The RAM in whole GB, as Elyra's fields take it."""
        return math.ceil((self.ram or 0) / GB)


def advise(runs: Sequence[Evidence]) -> Advice:
    """Return advice that covers all of a job's runs, which are given oldest first.

    A run that failed for another cause is never answered with a size, but its peak counts.

    >>> advise([Evidence("ok", room=2**30, peak=100 * MIB)]).size
    Size('160Mi')
    """
    pairs = [(run, [r for r in runs[i + 1 :] if r.went_well]) for i, run in enumerate(runs)]
    size = ram = None
    if any((run.went_well and run.is_measured) or run.lacked_shm for run in runs):
        size = _round_up(max(CONTAINER_DEFAULT, *(_shm_for(*pair) for pair in pairs)), 4)
    killed = any(run.outcome == "out-of-ram" and (run.ram_limit or run.ram_peak) for run in runs)
    if killed or (size and any(run.ram_peak for run in runs)):
        wanted = max(_ram_for(*pair) for pair in pairs)
        ram = min(_round_up(wanted, 32), math.ceil(wanted / GB) * GB)  # or twice 2 GB would be 5
    return Advice(
        Size(f"{size}B") if size else None,
        ram,
        ran_out=any(_is_uncured(*pair) for pair in pairs),
        last=runs[-1] if runs else None,
        cluster_passes=sum(
            1 for r in runs if r.on_cluster and r.is_current and not r.is_lower_bound
        ),
    )


def new_values(
    advice: Advice, step: Step, settings: SharedMemory, *, ram: bool = True, fit: bool = False
) -> NewValues:
    """Return what a step should be given. Without `fit`, that only makes it safer."""
    size, gigabytes = _new_size(advice, step, settings, fit), advice.ram_gb
    if not ram or not advice.ram or not step.filename:  # a custom component has no RAM fields
        return NewValues(size)
    # Kubernetes takes the limit for a missing request, so a request beside one would lower it.
    request = step.ram_request or step.ram_limit or GB
    is_low = request < advice.ram and bool(step.ram_request or not step.ram_limit)
    may_trim = fit and advice.may_trim and advice.cluster_passes >= PASSES_TO_TRIM_RAM
    return NewValues(
        size,
        gigabytes if is_low or (may_trim and idle_ram(advice, step)) else None,
        gigabytes if step.ram_limit and step.ram_limit < gigabytes * GB else None,
    )


def idle_ram(advice: Advice, step: Step) -> int:
    """Return the bytes of a step's RAM request that it can do without, if that is much."""
    request = step.ram_request or 0
    if not advice.ram or advice.at_least or request <= 2 * advice.ram or request < advice.ram + GB:
        return 0
    return request - advice.ram_gb * GB


def room_of(step: Step, settings: SharedMemory) -> float:
    """Return the bytes of /dev/shm that a step is set to have; infinity for no cap."""
    mount = resolve(step, settings).mount
    return (mount.size.bytes or math.inf) if mount else CONTAINER_DEFAULT


def most_room(settings: SharedMemory) -> float:
    """Return the bytes that `auto` gives."""
    return float((settings.max_size and settings.max_size.bytes) or math.inf)


def _new_size(advice: Advice, step: Step, settings: SharedMemory, fit: bool) -> str | None:
    if step.volume_at_shm is not None or mounts_are_off(step, settings):
        return None  # a size would have no effect
    has, most = room_of(step, settings), most_room(settings)
    needs = (advice.size and advice.size.bytes) or 0
    if advice.ran_out or needs > most:
        return "auto" if has < most else None
    is_worth_trimming = needs > CONTAINER_DEFAULT or step.own
    if needs > has or (fit and advice.may_trim and needs < has and is_worth_trimming):
        return spelling(advice.size) if advice.size else None
    return None


def _is_uncured(run: Evidence, passed_later: Sequence[Evidence]) -> bool:
    return run.lacked_shm and not any(r.no_cap or r.room > run.room for r in passed_later)


def _shm_for(run: Evidence, passed_later: Sequence[Evidence]) -> float:
    if _is_uncured(run, passed_later):
        return max(2 * run.room, _SHM_HEADROOM * (run.peak + run.asked))
    return _SHM_HEADROOM * max(run.room if run.lacked_shm else run.peak, run.asked)


def _ram_for(run: Evidence, passed_later: Sequence[Evidence]) -> float:
    peak: float = run.ram_peak
    if run.outcome == "out-of-ram":
        peak = max(peak, run.ram_limit or 0)
        if not any((other.ram_limit or math.inf) > peak for other in passed_later):
            return 2 * peak
    elif _is_uncured(run, passed_later):
        peak += _shm_for(run, passed_later) - run.peak  # the room that it will get is RAM too
    return max(_RAM_HEADROOM * peak, peak + _LEAST_SPARE_RAM)


def _round_up(wanted: float, steps: int) -> int:
    """Return the next of `steps` even steps from one power of two to the next, in whole MiB."""
    step = max(2 ** int(math.log2(max(wanted, 1))) // steps, MIB)
    return int(min(math.ceil(wanted / step) * step, LARGEST))
