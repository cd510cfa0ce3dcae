"""A measurement in words, for the terminal and the editor."""

from collections.abc import Iterator
from dataclasses import dataclass

from elyra_shm.errors import printable
from elyra_shm.measure.measurer import Measurement
from elyra_shm.measure.room import ON_THE_CLUSTER, private_shm_problem
from elyra_shm.measure.run import LocalRun
from elyra_shm.pod.outcome import is_full
from elyra_shm.runs import words
from elyra_shm.runs.advice import Advice, is_lower_bound, went_well
from elyra_shm.runs.advice_words import advice_lines, size_line
from elyra_shm.runs.new_values import new_values
from elyra_shm.runs.remarks import remarks_on
from elyra_shm.runs.state import State
from elyra_shm.settings import SharedMemory
from elyra_shm.size import Size
from elyra_shm.step import NewValues, Step
from elyra_shm.units import GB, MIB, format_bytes, format_ram


@dataclass(frozen=True)
class Summary:
    """What a measurement means for a step as that is now."""

    #: Sentences on what was seen, then on what to store and whether it was verified.
    lines: tuple[str, ...]
    advice_lines: tuple[str, ...]
    #: What makes the step safer, RAM included.
    apply: NewValues


def summary_of(result: Measurement, step: Step | None, settings: SharedMemory) -> Summary:
    """Tell a measurement. `step` is None for a job that is no node, whose RAM is not known."""
    lines = [*_observed(result), *result.basis.use.doubts]
    if not result.advice.size:
        missing = "exact size" if result.advice.ran_out else "size"
        lines.append(f"No {missing} can be advised: {_why_not(result)}")
    if step:
        apply = new_values(result.advice, step, settings)
        advised = advice_lines(result.advice, step, settings)
    else:
        new_step = Step(result.name)
        apply = new_values(result.advice, new_step, settings)
        on_size = size_line(result.advice, new_step, settings, apply)
        advised = [on_size] if on_size else []
    advised += _on_verification(result)
    return Summary(tuple(map(printable, lines)), tuple(map(printable, advised)), apply)


def last_output(run: LocalRun) -> list[str]:
    """Return a run's last lines, if they may tell what went wrong."""
    if went_well(run.attempt) and not run.output.failed_commands:
        return []
    return run.output.last_lines


def cap_of(trial: LocalRun) -> Size:
    return Size(f"{trial.cap}B")


def ending(run: LocalRun) -> str:
    """Return how a run that did not go well ended, as sentences that begin in lower case."""
    verdict = run.verdict
    if run.status.ended_for_memory:
        said = f"memory ran short at {format_ram(run.use.ram_peak)} of RAM, so we ended it"
    elif verdict.state == State.HUNG and not verdict.lacked_shm:
        said = f"it had not ended after {run.seconds:.0f} s"
    elif verdict.state == State.FAILED and not verdict.cause:
        said = f"it failed with {_exit_of(run)}"
    else:
        said = f"it {words.clause(verdict, run.attempt)}"
    return printable(" ".join([said.removesuffix(".") + ".", *_on_cause(run)]))


def _exit_of(run: LocalRun) -> str:
    code = run.status.exit_code or 0
    return f"signal {-code}" if code < 0 else f"exit status {code}"


def _on_cause(run: LocalRun) -> Iterator[str]:
    """Yield what a failure has to do with memory, as far as its verdict tells."""
    verdict = run.verdict
    cause = verdict.cause
    if verdict.state == State.OUT_OF_RAM:
        yield from remarks_on(run.attempt, verdict)
    if verdict.state != State.FAILED:
        return
    if cause and cause.kind != "other" and cause.fix:
        if cause.kind == "out-of-ram":
            yield "That may be for lack of memory."
        yield cause.fix  # what else has the same effect
    looks_like_shm = cause is not None and cause.kind == "out-of-shm"
    if verdict.may_lack_shm:
        yield f"We cannot tell whether {format_bytes(run.use.room)} of /dev/shm was too little."
    elif looks_like_shm or _has_known_cause(run):
        yield "More shared memory would not cure that."


def _has_known_cause(run: LocalRun) -> bool:
    cause = run.verdict.cause
    return cause is not None and cause.certain


def _observed(result: Measurement) -> Iterator[str]:
    run = result.basis
    use = run.use
    if use.peak:
        bound = "at least " if is_lower_bound(run.attempt) else ""
        yield f"Peak: {bound}{format_bytes(use.peak)} in {use.seconds:.1f} s."
    else:
        yield f"No use of /dev/shm was seen in {use.seconds:.1f} s."
    if result.advice.ram:
        peak = f"RAM peaked at {format_ram(use.ram_peak)}, shared memory included."
        yield f"{peak} {_on_ram_need(result.advice)}"
    asked = max(use.asked, use.refused)
    if asked > use.peak + MIB:
        yield f"It asked for {format_bytes(asked)}, which is more than it touched."
    if seconds := run.status.paused_seconds:
        yield f"The job was paused for {seconds:.1f} s, so that its queues filled."
        if run.verdict.state == State.FAILED and not _has_known_cause(run):
            yield "If it has time-outs, try `elyra-shm measure --no-pause`."
    if not run.is_private:
        yield (
            f"This machine forbids a private /dev/shm ({private_shm_problem()}), so the shared one "
            f"was watched, with {format_bytes(use.room)} free. Other programs' use counts too."
        )
    if run.status.left > MIB:
        yield (
            f"/dev/shm holds {format_bytes(run.status.left)} more than before. "
            "Files that the job left there take memory until you delete them."
        )


def _on_ram_need(advice: Advice) -> str:
    size = (advice.size.bytes or 0) if advice.size else 0
    least_limit = size // GB + 1  # /dev/shm counts against the limit
    if least_limit > advice.ram_gb:
        return f"Any request should be at least {advice.ram_gb} GB, and any limit {least_limit} GB."
    return f"Any request or limit should be at least {advice.ram_gb} GB."


def _on_verification(result: Measurement) -> list[str]:
    if not result.confirmation:
        return []
    cap = cap_of(result.confirmation).quantity
    if result.verified:
        return [f"Verified: the job passed with {cap} as a hard cap."]
    return [f"With {cap} as a hard cap, the job ran well until it was stopped."]


def _why_not(result: Measurement) -> str:
    """Say why a measurement gives no size."""
    basis = result.basis
    verdict = basis.verdict
    failed = [trial for trial in result.trials if not went_well(trial.attempt)]
    filled_room = is_full(basis.use.peak, basis.use.room)
    if verdict.state == State.STOPPED and not failed and not filled_room:
        return "the job had not yet used /dev/shm. Let it run for longer."
    if went_well(basis.attempt):
        if not result.trials:
            return f"/dev/shm filled up, so the real need is unknown. {ON_THE_CLUSTER}"
        if not failed:
            return "the job printed errors under the advice, so the advice is withdrawn."
        if failed[-1].verdict.lacked_shm:
            return "the job ran out of shared memory under every cap. Its need is not steady."
        return f"under {cap_of(failed[-1]).quantity} {ending(failed[-1])}"
    if basis.cap:
        return "the job passed under none of the sizes."
    if verdict.state == State.OUT_OF_RAM:
        return f"{ending(basis)} {ON_THE_CLUSTER}"
    if verdict.lacked_shm:
        return f"{ending(basis)} Its real need is unknown."
    return ending(basis)
