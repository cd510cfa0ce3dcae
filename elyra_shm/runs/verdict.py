"""How an attempt ended, and why: the one place where its facts are weighed."""

from dataclasses import dataclass, replace

from elyra_shm.logs import causes
from elyra_shm.logs.facts import Cause, Kind
from elyra_shm.pod.outcome import is_full
from elyra_shm.runs.attempt import Attempt, Use
from elyra_shm.runs.state import State
from elyra_shm.units import GIB, MIB

# The job of such a step has not run, or was not left to end, so its figures tell nothing.
_UNWEIGHED = (State.CACHED, State.PENDING, State.NOT_STARTED, State.STOPPED)
# Sampling can miss a job that fills a small /dev/shm and dies at once, but not this much.
_ALWAYS_SEEN_FILLING = GIB
_SELDOM_MISSED_FILLING = 256 * MIB
_NEARLY_EMPTY = 0.1
_MOST_RAM_TAKEN_UNSEEN = 4 * GIB  # between two looks of the watcher
# An eviction goes by the request. A limit kills, and never makes an allocation fail.
_NOT_BY_THE_LIMIT = (causes.EVICTED_FOR_RAM.code, causes.NO_RAM.code)
_WATCHERS_GUESSES = (causes.IDLE.code, causes.FAILED_WHILE_FULL.code)


@dataclass(frozen=True)
class Verdict:
    state: State
    #: False if a shortage is only the likeliest cause.
    certain: bool = True
    #: What its log or its pod's status shows, unless other facts outweigh that.
    cause: Cause | None = None
    #: A job on this machine can hang for other reasons, so HUNG alone does not say this.
    lacked_shm: bool = False
    #: Whether it failed for no known cause, and more room is worth a try.
    may_lack_shm: bool = False
    #: The RAM limit at which it was killed, if it was.
    killed_at: int | None = None
    #: Whether it passed on the cluster in spite of a shortage, as a notebook can.
    passed_anyway: bool = False


def verdict_of(attempt: Attempt) -> Verdict:
    """Weigh an attempt's report, task and log. Nothing overrules the result."""
    end = _end_of(attempt)
    cause = _cause_of(attempt, end)
    if _has_hung(attempt, end):
        return _hung(attempt, cause)
    if end == State.KEPT:
        return Verdict(end)
    if attempt.task and end in _UNWEIGHED:
        return Verdict(end, cause=cause if end == State.PENDING else None)
    if attempt.on_cluster and end == State.RUNNING:
        return Verdict(end)
    if _surely_lacked_ram(attempt, cause):
        return _out_of_ram(attempt, cause, certain=True)
    if _surely_lacked_shm(attempt, cause):
        passed_anyway = attempt.on_cluster and end == State.OK
        return replace(_out_of_shm(cause, certain=True), passed_anyway=passed_anyway)
    if end in (State.FAILED, State.LOST):
        return _likeliest_failure(attempt, end, cause)
    return Verdict(end, cause=cause)


def _end_of(attempt: Attempt) -> State:
    """Return how it ended, by the best source that tells, before any cause is weighed."""
    if attempt.kept_from:
        return State.KEPT
    if attempt.task and attempt.task.state != State.UNKNOWN:
        return attempt.task.state
    if attempt.use:
        return attempt.use.end
    cause = attempt.log.cause if attempt.log else None
    if not cause or cause.is_warning:
        return State.UNKNOWN
    return State.NOT_STARTED if cause.stage == "pod" else State.FAILED


def _cause_of(attempt: Attempt, end: State) -> Cause | None:
    """Return the log's cause. An error that a job got over hides no shortage that it printed."""
    if not attempt.log:
        return None
    cause = attempt.log.cause
    if end in (State.OK, State.STOPPED, State.HUNG) and _is_own_fault(cause):
        shortages = (other for other in attempt.log.also if other.kind == "out-of-shm")
        return next(shortages, cause)
    return cause


def _has_hung(attempt: Attempt, end: State) -> bool:
    use = attempt.use
    if not use or use.was_oom_killed:
        return False
    if use.ended_as_hung or end == State.HUNG:
        return True
    if end == State.RUNNING:
        return use.stood_still and use.end == State.RUNNING
    # Someone who ends a step that has hung must still be told what cures it.
    return end in (State.STOPPED, State.LOST) and use.stood_still and bool(use.refused)


def _hung(attempt: Attempt, cause: Cause | None) -> Verdict:
    is_certain = _surely_lacked_shm(attempt, cause)
    # The watcher calls a job idle only while its room is short.
    lacked_shm = is_certain or attempt.on_cluster
    return Verdict(State.HUNG, is_certain, _if_about("out-of-shm", cause), lacked_shm)


def _surely_lacked_ram(attempt: Attempt, cause: Cause | None) -> bool:
    if attempt.use and attempt.use.was_oom_killed:
        return True
    was_seen_to_pass = bool(attempt.use and attempt.use.end == State.OK and not attempt.task)
    if was_seen_to_pass or not attempt.on_cluster:
        return False  # a kill would have been seen, so the job only printed the word
    return bool(cause and cause.kind == "out-of-ram" and cause.certain)


def _surely_lacked_shm(attempt: Attempt, cause: Cause | None) -> bool:
    """Whether it showed a shortage. A notebook passes even if one failed its !command."""
    use = attempt.use
    if cause and cause.kind == "out-of-shm" and cause.certain:
        return True
    if not use:
        return False
    if use.cured_by_more_room:
        return True
    # In a pod's log the watcher's line on a refusal has already been weighed against the error.
    is_outweighed = attempt.on_cluster and _is_own_fault(cause)
    if use.refused and not is_outweighed:
        return True
    return bool(cause and _is_symptom_of("out-of-shm", cause) and _was_tight(use))


def _likeliest_failure(attempt: Attempt, end: State, cause: Cause | None) -> Verdict:
    """Weigh a failure that shows no shortage for certain."""
    use = attempt.use
    if _is_own_fault(cause):
        return Verdict(State.FAILED, cause=cause)
    if use and use.end == State.LOST and is_full(use.ram_last, use.ram_limit or 0):
        # Under cgroup v2 the kernel kills the watcher along with the job.
        return _out_of_ram(attempt, cause, certain=False)
    if use and attempt.on_cluster and end == State.FAILED and _was_tight(use):
        return _out_of_shm(cause, certain=False)
    if not cause:
        return Verdict(end)
    may_lack_shm = not _had_plenty(attempt)
    # On this machine there is no need to guess: a second run, with more room, tells.
    is_likely = may_lack_shm and attempt.on_cluster and not _was_seen_nearly_empty(use)
    if _is_symptom_of("out-of-shm", cause) and is_likely:
        return _out_of_shm(cause, certain=False)
    if cause.code in _WATCHERS_GUESSES and not use:
        return _out_of_shm(cause, certain=False)
    saw_no_kill = bool(use and use.end == State.FAILED)
    if _is_symptom_of("out-of-ram", cause) and not cause.may_be_shm and not saw_no_kill:
        return _out_of_ram(attempt, cause, certain=False)
    could_be_shm = _if_about("out-of-shm", cause) is not None
    return Verdict(end, cause=cause, may_lack_shm=may_lack_shm and could_be_shm)


def _out_of_shm(cause: Cause | None, *, certain: bool) -> Verdict:
    return Verdict(State.OUT_OF_SHM, certain, _if_about("out-of-shm", cause), lacked_shm=True)


def _out_of_ram(attempt: Attempt, cause: Cause | None, *, certain: bool) -> Verdict:
    has_other_bound = bool(cause and cause.code in _NOT_BY_THE_LIMIT)
    killed_at = None if has_other_bound or _stayed_far_below_limit(attempt) else attempt.ram_limit
    return Verdict(State.OUT_OF_RAM, certain, _if_about("out-of-ram", cause), killed_at=killed_at)


def _stayed_far_below_limit(attempt: Attempt) -> bool:
    """Whether the watcher outlived a kill, and never saw it near its limit: its node ran short."""
    use = attempt.use
    if not use or use.end not in (State.OK, State.FAILED) or not attempt.ram_limit:
        return False
    spare = attempt.ram_limit - use.ram_peak
    return spare > max(use.ram_peak, _MOST_RAM_TAKEN_UNSEEN)


def _if_about(kind: Kind, cause: Cause | None) -> Cause | None:
    if cause and (cause.kind == kind or cause.may_be_shm):
        return cause
    return None


def _is_own_fault(cause: Cause | None) -> bool:
    """Whether the log names a cause that no lack of memory brings about, such as a KeyError."""
    if not cause or cause.code == causes.EXIT.code:  # an exit status names none
        return False
    return cause.kind == "other" and not cause.may_be_shm


def _is_symptom_of(kind: Kind, cause: Cause) -> bool:
    """Whether the job itself showed it. The watcher's lines only repeat its report."""
    return cause.kind == kind and not cause.is_warning and cause.code not in _WATCHERS_GUESSES


def _was_tight(use: Use) -> bool:
    """Whether it filled /dev/shm, or asked for more than there was."""
    return is_full(use.peak, use.room) or use.asked > use.room > 0


def _was_seen_nearly_empty(use: Use | None) -> bool:
    if not use or use.end != State.FAILED:
        return False
    return use.room >= _SELDOM_MISSED_FILLING and use.peak < _NEARLY_EMPTY * use.room


def _had_plenty(attempt: Attempt) -> bool:
    """Whether /dev/shm is known to have had room to spare."""
    use = attempt.use
    if not use:
        return bool(attempt.given and attempt.given.room is None)
    if use.no_cap or use.same_with_more_room:
        return not _was_tight(use)
    return use.room > max(_ALWAYS_SEEN_FILLING, 2 * (use.peak + use.asked))
