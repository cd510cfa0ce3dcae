"""From the evidence of runs to a size and an amount of RAM, and to what a node should change."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from elyra_shm.advice.evidence import Evidence
from elyra_shm.settings import SharedMemory
from elyra_shm.size import CONTAINER_DEFAULT, LARGEST, Size
from elyra_shm.step import Step, resolve
from elyra_shm.units import GB, MIB

# Unused room in /dev/shm costs nothing. Unused RAM is kept from other pods, so it gets less.
_SHM_HEADROOM = 1.5
_RAM_HEADROOM = 1.35  # as its heap fragments, one loader's peak differs by 29% between runs
_LEAST_SPARE_RAM = 32 * MIB  # for page tables and the program's code, which are charged too


@dataclass(frozen=True)
class Advice:
    """A size for /dev/shm and bytes of RAM. Each is None where the evidence gives none."""

    size: Size | None = None
    ram: int | None = None
    #: The job may need more, so this may raise a stored size and never lowers one.
    at_least: bool = True


def advise(runs: Sequence[Evidence]) -> Advice:
    """Return advice that covers all of a job's runs, which are given oldest first.

    A run that failed for another cause is never answered with a size, but its peak counts.

    >>> advise([Evidence("ok", room=2**30, peak=100 * MIB)]).size
    Size('160Mi')
    >>> advise([Evidence("out-of-shm", room=128 * MIB, peak=70 * MIB)]).size
    Size('256Mi')
    """
    # A shortage counts for less once a later run has passed with more.
    pairs = [(run, [r for r in runs[i + 1 :] if r.went_well]) for i, run in enumerate(runs)]
    size = ram = None
    if any(run.went_well or run.lacked_shm for run in runs):
        size = _round_up(max(CONTAINER_DEFAULT, *(_shm_for(*pair) for pair in pairs)), 4)
    if size or any(run.outcome == "out-of-ram" for run in runs):
        ram = _round_up(max(_ram_for(*pair) for pair in pairs), 32)
    return Advice(
        Size(f"{size}B") if size else None,
        ram if any(run.ram_peak or run.outcome == "out-of-ram" for run in runs) else None,
        at_least=not runs or runs[-1].is_lower_bound,
    )


def size_to_store(advice: Advice, step: Step, settings: SharedMemory) -> Size | None:
    """Return the size that a step should be given, or None if it should stay as it is."""
    wanted, has = advice.size and advice.size.bytes, room_of(step, settings)
    if not wanted or wanted == has:
        return None
    # Where 64 MiB will do, a larger size may be there for what only a GPU node uses.
    may_lower = not advice.at_least and wanted > CONTAINER_DEFAULT
    return advice.size if wanted > has or may_lower else None


def ram_to_store(advice: Advice, step: Step) -> dict[str, int]:
    """Return the node's RAM fields that are too low, each with the whole GB that it needs.

    Setting a limit where there is none would lower it. So would setting a request beside a
    limit, as Kubernetes takes the limit for a missing request.
    """
    request = step.ram_request or (None if step.ram_limit else 0)
    has = {"memory": request, "memory_limit": step.ram_limit}
    wanted = advice.ram or 0
    return {
        field: math.ceil(wanted / GB)
        for field, amount in has.items()
        if amount is not None and amount < wanted
    }


def room_of(step: Step, settings: SharedMemory) -> float:
    """Return the bytes of /dev/shm that a step is set to have; infinity for `auto`."""
    given = resolve(step, settings).given
    if not given or not isinstance(given.value, Size) or given.value.is_off:
        return CONTAINER_DEFAULT
    return given.value.bytes or math.inf


def _shm_for(run: Evidence, passed_later: Sequence[Evidence]) -> float:
    if not run.lacked_shm:
        return _SHM_HEADROOM * max(run.peak, run.asked)
    if any(other.room > run.room for other in passed_later):
        return _SHM_HEADROOM * max(run.room, run.asked)
    return max(2 * run.room, _SHM_HEADROOM * (run.peak + run.asked))  # each try costs a run


def _ram_for(run: Evidence, passed_later: Sequence[Evidence]) -> float:
    peak: float = run.ram_peak
    if run.outcome == "out-of-ram":
        peak = max(peak, run.ram_limit or 0)
        if not any((other.ram_limit or math.inf) > peak for other in passed_later):
            return 2 * peak
    elif run.lacked_shm and not any(other.room > run.room for other in passed_later):
        peak += _shm_for(run, passed_later) - run.peak  # the room that it will get is RAM too
    return max(_RAM_HEADROOM * peak, peak + _LEAST_SPARE_RAM)


def _round_up(wanted: float, steps: int) -> int:
    """Return the next of `steps` even steps from one power of two to the next, in whole MiB."""
    step = max(2 ** int(math.log2(max(wanted, 1))) // steps, MIB)
    return int(min(math.ceil(wanted / step) * step, LARGEST))
