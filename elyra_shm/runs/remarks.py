"""What there is to say of an attempt besides its verdict and the advice: figures, and fixes."""

from collections.abc import Iterator

from elyra_shm.logs.facts import Line
from elyra_shm.logs.quoting import quoted
from elyra_shm.pod.outcome import is_full
from elyra_shm.runs import words
from elyra_shm.runs.attempt import Attempt, Use
from elyra_shm.runs.state import FAILURES, State
from elyra_shm.runs.verdict import Verdict
from elyra_shm.units import format_bytes, format_ram

_ASK_THE_POD = (
    "A log does not show whether the step was OOMKilled. `elyra-shm explain` on its .pipeline "
    "does, and so does `kubectl describe pod NAME | elyra-shm explain`."
)


def evidence_of(attempt: Attempt, verdict: Verdict) -> tuple[Line, ...]:
    """Return the lines to quote: those that show the cause, or else the last ones."""
    if verdict.state == State.OK:
        return ()
    if verdict.cause and verdict.cause.evidence:
        return verdict.cause.evidence
    needs_a_reason = verdict.state in (State.FAILED, State.PENDING, State.UNKNOWN)
    is_a_guess = verdict.state in FAILURES and not verdict.certain
    if not (needs_a_reason or is_a_guess):
        return ()
    last_lines = attempt.log.last_lines if attempt.log else ()
    if attempt.task and attempt.task.message:
        return (*last_lines, quoted(Line(0, attempt.task.message)))
    return last_lines


def remarks_on(attempt: Attempt, verdict: Verdict) -> Iterator[str]:
    """Yield sentences on what an attempt's figures show, and on what to do that is no advice."""
    if attempt.use:
        yield from _on_figures(attempt.use, verdict)
    cause = verdict.cause
    if verdict.state == State.OK or not (cause or verdict.state in FAILURES):
        return
    # The advice has the cure of a shortage that is certain, and knows the step's present values.
    is_advised = verdict.certain and (verdict.lacked_shm or verdict.killed_at is not None)
    if cause and cause.fix and not is_advised:
        yield cause.fix
    if cause and cause.is_warning and not verdict.lacked_shm:
        yield "That alone does not fail a step."
    if cause and cause.kind == "out-of-ram" and verdict.may_lack_shm:
        yield "A lack of RAM and a full /dev/shm both end like this."
    is_unsure = not (cause and (cause.certain or cause.kind == "other"))
    if is_unsure and attempt.log and not attempt.task and not attempt.use:
        yield _ASK_THE_POD
    if attempt.log:
        yield from (f"The log also shows that {other.what}." for other in attempt.log.also)
    if attempt.log_problem:
        yield attempt.log_problem
    elif verdict.state == State.FAILED and not cause and not attempt.log:
        yield "Why is not known, as no backend gave its log."


def _on_figures(use: Use, verdict: Verdict) -> Iterator[str]:
    state = verdict.state
    if state == State.HUNG and use.end == State.RUNNING:
        yield "It stands still, and keeps what it requested: stop the run."
    if use.refused and (verdict.lacked_shm or state == State.RUNNING):
        yield f"/dev/shm refused an allocation of {format_bytes(use.refused)}."
    elif verdict.lacked_shm and not verdict.certain and is_full(use.peak, use.room):
        yield "/dev/shm was nearly full, and nothing else shows why."
    if state == State.OUT_OF_RAM and not verdict.certain and use.end == State.LOST:
        yield f"Its RAM stood at {words.ram_use(use)} when it last reported."
    if state == State.OUT_OF_RAM and use.peak > use.ram_peak / 2:
        yield (
            f"Most of its RAM was in /dev/shm: {format_bytes(use.peak)}. "
            "Fewer workers, smaller batches or a smaller cache would use less."
        )
    if state == State.LOST:
        yield _on_silence(use)
    if state == State.OK and is_full(use.peak, use.room):
        yield (
            "Its /dev/shm was nearly full. If it needs more, raise its size; "
            "a cache fills any room, and then needs more RAM too."
        )
    if state == State.OK:
        yield from use.doubts


def _on_silence(use: Use) -> str:
    if not use.ram_limit:
        return "It may have been stopped or evicted: see its pod's status."
    return (
        f"It may have been stopped, evicted, or killed at its RAM limit of "
        f"{format_ram(use.ram_limit)} before it could report that: see its pod's status."
    )
