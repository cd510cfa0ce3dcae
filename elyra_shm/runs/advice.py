"""From a job's attempts to what it needs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from elyra_shm.pod.outcome import is_full
from elyra_shm.runs.attempt import Attempt
from elyra_shm.runs.state import SHORTAGES, State
from elyra_shm.runs.verdict import Verdict, verdict_of
from elyra_shm.size import CONTAINER_DEFAULT, LARGEST, Size
from elyra_shm.units import GB, MIB

_SHM_HEADROOM = 1.5
_RAM_HEADROOM = 1.35  # as its heap fragments, one loader's peak differs by 29% between runs
_LEAST_SPARE_RAM = 32 * MIB  # for page tables and the program's code, which are charged too
# A job that reached a bound needs more by an unknown amount.
_AFTER_REACHING_A_BOUND = 2
_SIZES_PER_DOUBLING = 4


@dataclass(frozen=True)
class Advice:
    """What a job needs, with headroom. An amount is None where no run shows it."""

    size: Size | None = None
    ram: int | None = None
    #: Whether the job may need more than that.
    at_least: bool = True
    #: The least RAM request that its runs would have stayed within. It has no headroom.
    least_request: int = 0
    #: Whether it ran out of shared memory, and has not passed since.
    ran_out: bool = False
    #: The most room in which it ran out on this machine, where it may have had less than its size.
    short_room_here: int | None = None
    #: Whether `size` was measured on this machine, with the job's queues full.
    is_measured_here: bool = False
    #: A RAM limit that the namespace gave it, as it had none of its own.
    imposed_ram_limit: int | None = None
    #: Like `ram`, but from every run, so that no request is lowered below what one has used.
    most_ram: int = 0
    #: How many whole runs passed on the cluster, of the node as it is and with its defaults.
    cluster_passes: int = 0

    @property
    def ram_gb(self) -> int:
        """The RAM in whole GB, as Elyra's fields take it."""
        return whole_gb(self.ram or 0)


def advise(attempts: Sequence[Attempt]) -> Advice:
    """Return the advice that covers a job's attempts, which are given oldest first.

    >>> from elyra_shm.runs.attempt import Use
    >>> advise([Attempt(Use(State.OK, room=2**30, peak=100 * MIB))]).size
    Size('160Mi')
    """
    judged = [(attempt, verdict_of(attempt)) for attempt in _without_outdated(attempts)]
    standing = _without_cured(judged)
    telling = [pair for pair in standing if _shows_need(*pair)]
    ram = max((_ram_need(*pair) for pair in telling), default=0)
    ran_out = any(_needs_more_room(verdict, attempts) for _, verdict in standing)
    # A pass on this machine is of the same code, so a cap that was too small stays too small.
    short_here = [pair for pair in judged if _ran_out_here(*pair)]
    return Advice(
        size=_size_for(standing + short_here),
        ram=ram or None,
        least_request=max((_least_request(*pair) for pair in telling), default=0),
        at_least=ran_out or not attempts or not _shows_whole_need(attempts[-1]),
        ran_out=ran_out,
        short_room_here=max((each.use.room for each, _ in short_here if each.use), default=None),
        is_measured_here=any(not attempt.on_cluster for attempt in attempts),
        imposed_ram_limit=_imposed_limit(attempts[-1]) if attempts else None,
        most_ram=max((_ram_need(*pair) for pair in judged), default=0),
        cluster_passes=sum(map(_is_whole_pass_as_it_is, attempts)),
    )


def went_well(attempt: Attempt) -> bool:
    """Whether it passed, or was doing so on this machine when it was stopped to be advised."""
    state = verdict_of(attempt).state
    return state == State.OK or (state == State.STOPPED and not attempt.on_cluster)


def is_lower_bound(attempt: Attempt) -> bool:
    """Whether the job may need more than this attempt shows."""
    use = attempt.use
    if not use or verdict_of(attempt).state != State.OK:
        return True
    was_seen_whole = use.end == State.OK and not use.doubts
    return not was_seen_whole or is_full(use.peak, use.room)


def whole_gb(count: float) -> int:
    return math.ceil(count / GB)


def _shows_whole_need(attempt: Attempt) -> bool:
    """Other parameters than the defaults may be a small sample."""
    return attempt.has_default_parameters and not is_lower_bound(attempt)


def _without_outdated(attempts: Sequence[Attempt]) -> Sequence[Attempt]:
    """Leave out the runs of older code, once the node has passed on the cluster as it is."""
    if not any(map(_is_whole_pass_as_it_is, attempts)):
        return attempts
    return [attempt for attempt in attempts if attempt.is_current is not False]


def _without_cured(judged: list[tuple[Attempt, Verdict]]) -> list[tuple[Attempt, Verdict]]:
    """Leave out each shortage that a pass has followed, whether its room or its code changed."""
    standing = []
    for index, (attempt, verdict) in enumerate(judged):
        is_cured = any(_cures(later, attempt) for later, _ in judged[index + 1 :])
        if not (verdict.state in SHORTAGES and is_cured):
            standing.append((attempt, verdict))
    return standing


def _cures(later: Attempt, short: Attempt) -> bool:
    """Whether a later run passed, and was no further from the node as it is than the short one."""
    has_other_parameters = short.has_default_parameters and not later.has_default_parameters
    has_other_code = short.is_current is True and later.is_current is False
    return went_well(later) and not has_other_parameters and not has_other_code


def _needs_more_room(verdict: Verdict, attempts: Sequence[Attempt]) -> bool:
    """Whether a shortage calls for `auto`. A cache fills any room, and more could kill it."""
    if not verdict.lacked_shm or verdict.passed_anyway:
        return False
    uses = (each.use for each in attempts if each.is_current is not False and went_well(each))
    has_passed_while_full = any(use and is_full(use.peak, use.room) for use in uses)
    return verdict.certain or not has_passed_while_full


def _ran_out_here(attempt: Attempt, verdict: Verdict) -> bool:
    return verdict.lacked_shm and not attempt.on_cluster


def _shows_need(attempt: Attempt, verdict: Verdict) -> bool:
    """Whether memory may be advised from it. Another cause of failure changes no memory."""
    return went_well(attempt) or verdict.lacked_shm or verdict.state == State.OUT_OF_RAM


def _size_for(standing: list[tuple[Attempt, Verdict]]) -> Size | None:
    has_passed = any(attempt.use and went_well(attempt) for attempt, _ in standing)
    needs = [_shm_need(attempt, verdict) for attempt, verdict in standing]
    has_run_out = any(verdict.lacked_shm for _, verdict in standing)
    if not (has_passed or (has_run_out and any(needs))):
        return None
    return Size(f"{_round_size(max(CONTAINER_DEFAULT, *needs))}B")


def _shm_need(attempt: Attempt, verdict: Verdict) -> float:
    use = attempt.use
    wanted = max(use.peak + use.refused, use.asked) if use else 0
    if verdict.cause and verdict.cause.asked_bytes:
        wanted = max(wanted, verdict.cause.asked_bytes)
    need = _SHM_HEADROOM * wanted
    if verdict.lacked_shm:
        return max(need, _AFTER_REACHING_A_BOUND * _filled_room(attempt, verdict))
    return need


def _filled_room(attempt: Attempt, verdict: Verdict) -> int:
    """Return the room of a step that ran out, if it filled it. Any other is no measure of need."""
    if use := attempt.use:
        is_trial_cap = not attempt.on_cluster and not use.no_cap  # chosen to find the need
        return use.room if is_trial_cap or is_full(use.peak, use.room) else 0
    if attempt.given and verdict.certain:
        return attempt.given.room or 0
    return 0


def _ram_need(attempt: Attempt, verdict: Verdict) -> int:
    least = _least_request(attempt, verdict)
    return least if _reached_a_ram_bound(attempt, verdict) else _with_headroom(least)


def _least_request(attempt: Attempt, verdict: Verdict) -> int:
    peak = attempt.use.ram_peak if attempt.use else 0
    if _reached_a_ram_bound(attempt, verdict):
        bound = verdict.killed_at or peak
        return _AFTER_REACHING_A_BOUND * bound
    return peak


def _reached_a_ram_bound(attempt: Attempt, verdict: Verdict) -> bool:
    """Whether it was killed at its limit, or with none by its machine. An eviction is neither."""
    return verdict.state == State.OUT_OF_RAM and bool(verdict.killed_at or not attempt.ram_limit)


def _with_headroom(ram_peak: int) -> int:
    if not ram_peak:
        return 0
    return math.ceil(max(_RAM_HEADROOM * ram_peak, ram_peak + _LEAST_SPARE_RAM))


def _imposed_limit(attempt: Attempt) -> int | None:
    had_none_of_its_own = attempt.given is not None and attempt.given.ram_limit is None
    return attempt.ram_limit if had_none_of_its_own else None


def _is_whole_pass_as_it_is(attempt: Attempt) -> bool:
    return attempt.on_cluster and bool(attempt.is_current) and _shows_whole_need(attempt)


def _round_size(wanted: float) -> int:
    """Return the next of a few even steps from one power of two to the next, in whole MiB."""
    power_of_two = 2 ** int(math.log2(wanted))
    step = max(power_of_two // _SIZES_PER_DOUBLING, MIB)
    return int(min(math.ceil(wanted / step) * step, LARGEST))
