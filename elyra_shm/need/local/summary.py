"""A measurement in words, for the terminal and the editor."""

from elyra_shm.need.local.measurer import Measurement, Trial
from elyra_shm.size import format_bytes


def summary(result: Measurement) -> list[str]:
    run = result.basis.run
    bound = "at least " if result.at_least else ""
    lines = [f"Peak: {bound}{format_bytes(run.curve.peak)} in {run.seconds:.1f} s."]
    if result.shared_because:
        lines.append(
            f"This machine forbids a private /dev/shm ({result.shared_because}), so the shared "
            f"one was watched, with {format_bytes(run.room)} free. Other programs' use counts too."
        )
    if not result.advice:
        return [*lines, f"No advice: {_why_not(result)}"]
    if not result.size_to_store:
        lines.append("Advice: 64Mi, which a container has anyway. No size is needed.")
    else:
        lines += [
            f"Advice: {result.advice.quantity}, with headroom, as sampling reads low.",
            f"Shared memory counts as RAM: the RAM request and limit should be {result.advice} "
            "above what the job's processes need.",
        ]
    if result.verified:
        lines.append(f"Verified: the job passed with {result.advice.quantity} as a hard cap.")
    return lines


def ending(trial: Trial) -> str:
    code = trial.run.exit_code
    if code is None:
        cause = ", after running out of shared memory" if trial.lacked_shm else ""
        return f"it had not ended after {trial.run.seconds:.0f} s{cause}"
    if trial.lacked_shm:
        return "it ran out of shared memory"
    how = f"signal {-code}" if code < 0 else f"exit status {code}"
    return f"it failed with {how}, and not for lack of shared memory"


def _why_not(result: Measurement) -> str:
    basis = result.basis
    if not result.at_least:
        return "the job ran out of shared memory under every cap. Its need is not steady."
    if basis.run.cap:
        return "the job passed under none of the sizes."
    if basis.lacked_shm or basis.outcome == "ok":
        return "/dev/shm filled up, so the real need is unknown. Measure where it is larger."
    return f"{ending(basis)}."
