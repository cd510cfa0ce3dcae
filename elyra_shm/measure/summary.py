"""A measurement in words, for the terminal and the editor."""

import signal
from collections.abc import Iterator

from elyra_shm.advice.words import advice_lines
from elyra_shm.errors import printable
from elyra_shm.measure.measurer import Measurement, Trial
from elyra_shm.measure.room import ON_THE_CLUSTER, private_shm_problem
from elyra_shm.measure.verdict import died_of
from elyra_shm.settings import SharedMemory
from elyra_shm.step import Step
from elyra_shm.units import GIB, MIB, format_bytes, format_ram


def summary(result: Measurement, step: Step | None, settings: SharedMemory) -> list[str]:
    """Return the lines that tell a measurement, and what it means for the step, or a new one."""
    lines = [*_observed(result), *result.evidence.doubts]
    if not result.advice.size:
        lines.append(f"No size can be advised: {_why_not(result)}")
    lines += advice_lines(result.advice, step or Step(result.name, filename=result.name), settings)
    size = result.advice.size and result.advice.size.quantity
    if result.verified:
        lines.append(f"Verified: the job passed with {size} as a hard cap.")
    elif result.confirmation:
        lines.append(f"With {size} as a hard cap, the job ran well until it was stopped.")
    return [printable(line) for line in lines]


def ending(trial: Trial) -> str:
    """Return how a run that did not go well ended, as a clause."""
    run, evidence, code = trial.run, trial.evidence, trial.run.status.exit_code
    if evidence.outcome == "out-of-ram":
        who = "we ended it" if run.status.ended_for_memory else "the kernel killed a process"
        return f"memory ran short at {format_ram(evidence.ram_peak)} of RAM, so {who}"
    if evidence.outcome == "hung":
        cause = ", after running out of shared memory" if evidence.lacked_shm else ""
        return f"it had not ended after {run.seconds:.0f} s{cause}"
    if run.output.fell_back:
        return "it found /dev/shm too small, and fell back to disk"
    if evidence.lacked_shm:
        return "it ran out of shared memory"
    how = f"signal {-code}" if code and code < 0 else f"exit status {code}"
    symptom = run.output.last_symptom
    if died_of(run, signal.SIGKILL):
        return "it was killed by signal 9, which may be for lack of memory"
    if symptom and symptom.cause == "out-of-ram":
        return f"it failed with {how} after {symptom.what}, which may be for lack of memory"
    if symptom and symptom.cause == "other":
        return f"it failed with {how}, and not for lack of shared memory: {symptom.what}"
    had_plenty = evidence.room > max(GIB, 2 * (evidence.peak + evidence.asked))
    if had_plenty or trial.same_with_more_room:
        return f"it failed with {how}, and not for lack of shared memory"
    room = format_bytes(evidence.room)
    return f"it failed with {how}, and we cannot tell whether {room} of /dev/shm was too little"


def _observed(result: Measurement) -> Iterator[str]:
    evidence, status = result.evidence, result.basis.run.status
    if evidence.peak:
        bound = "at least " * evidence.is_lower_bound
        yield f"Peak: {bound}{format_bytes(evidence.peak)} in {evidence.seconds:.1f} s."
    else:
        yield f"No use of /dev/shm was seen in {evidence.seconds:.1f} s."
    if result.advice.ram:
        yield (
            f"RAM peaked at {format_ram(evidence.ram_peak)}, shared memory included. Any request "
            f"or limit should be at least {result.advice.ram_gb} GB."
        )
    if evidence.asked > evidence.peak + MIB:
        yield f"It asked for {format_bytes(evidence.asked)}, which is more than it touched."
    if status.paused_seconds:
        said = f"The job was paused for {status.paused_seconds:.1f} s, so that its queues filled."
        failed = evidence.outcome == "failed"
        yield said + " If it has time-outs, try `elyra-shm measure --no-pause`." * failed
    if problem := private_shm_problem():
        yield (
            f"This machine forbids a private /dev/shm ({problem}), so the shared one was "
            f"watched, with {format_bytes(evidence.room)} free. Other programs' use counts too."
        )
    if status.left > MIB:
        yield (
            f"/dev/shm holds {format_bytes(status.left)} more than before. "
            "Files that the job left there take memory until you delete them."
        )


def _why_not(result: Measurement) -> str:
    basis, evidence = result.basis, result.evidence
    failed = [each for each in result.trials if not each.evidence.went_well]
    if evidence.outcome == "stopped" and not failed and not evidence.filled_room:
        return "the job had not yet used /dev/shm. Let it run for longer."
    if evidence.went_well and result.trials:
        if not failed:
            return "the job printed errors under the advice, so the advice is withdrawn."
        if failed[-1].evidence.lacked_shm:
            return "the job ran out of shared memory under every cap. Its need is not steady."
        return f"under {failed[-1].size.quantity} {ending(failed[-1])}."
    if basis.run.cap:
        return "the job passed under none of the sizes."
    if evidence.outcome == "out-of-ram":
        return f"{ending(basis)}. {ON_THE_CLUSTER}"
    if evidence.lacked_shm or evidence.went_well:
        what = ending(basis) if evidence.lacked_shm else "/dev/shm filled up"
        return f"{what}, so the real need is unknown." + f" {ON_THE_CLUSTER}" * evidence.went_well
    return f"{ending(basis)}."
