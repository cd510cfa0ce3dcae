"""What a finished run means: its outcome, and what it may have missed."""

import signal
from collections.abc import Iterator

from elyra_shm.advice.evidence import Evidence
from elyra_shm.measure.run import LocalRun
from elyra_shm.pod.outcome import Outcome, Signs, is_full
from elyra_shm.units import MIB, format_bytes

_HARMLESS = 16 * MIB  # of others' files in a shared /dev/shm; the headroom covers it


def evidence_of(run: LocalRun, *, cap_was_cause: bool = False) -> Evidence:
    """Return the record of a run. `cap_was_cause` is for one that went better with more room."""
    status = run.status
    asked = max(status.asked, run.output.asked)
    killed = status.oom_killed and status.exit_code != 0 and not run.stopped  # or a neighbour was
    signs = Signs(
        _end(run),
        lacked_ram=status.ended_for_memory or killed,
        shortage=cap_was_cause or status.refused or run.output.shortage or run.output.fell_back,
        gave_up=status.gave_up,
        tight=is_full(status.peak, status.room) or asked > status.room,
        symptom=has_symptom(run),
    )
    return Evidence(
        signs.outcome,
        room=status.room,
        peak=status.peak,
        asked=asked,
        ram_peak=status.ram_peak,
        seconds=run.seconds,
        curve=tuple(run.curve.points),
        hung_for_shm=signs.lacked_shm and signs.outcome == "hung",
        doubts=tuple(_doubts(run, signs)),
    )


def has_symptom(run: LocalRun) -> bool:
    """Return whether it shows what a full /dev/shm causes, and other things cause too."""
    return run.output.possible_shortage or died_of(run, signal.SIGBUS)


def died_of(run: LocalRun, number: signal.Signals) -> bool:
    return run.status.exit_code in (-number, 128 + number)  # the second is a shell's way


def _end(run: LocalRun) -> Outcome:
    if run.status.exit_code is None:
        return "stopped" if run.stopped else "hung"
    return "failed" if run.status.exit_code else "ok"


def _doubts(run: LocalRun, signs: Signs) -> Iterator[str]:
    status = run.status
    if run.stopped:
        yield f"It was stopped after {run.seconds:.0f} s, so its later phases were not seen."
    if run.job.missing:
        yield f"It ran without {', '.join(run.job.missing)}."
    for command in run.output.failed_commands:
        yield f"In the notebook, {command}."
    if status.maybe_refused and not signs.lacked_shm:
        yield (
            f"/dev/shm may have refused an allocation of {format_bytes(status.maybe_refused)}. "
            "A sparse file looks the same."
        )
    if status.exit_code == 0 and run.output.possible_shortage and not signs.shortage:
        yield "It printed an error that a full /dev/shm can cause, and other things too."
    if status.exit_code == 0 and status.oom_killed:
        yield "The kernel killed a process for lack of memory while it ran."
    if status.no_plateau:
        yield "A pause ran out of room or time with no plateau in use, so a queue may hold more."
    elif status.unfilled:
        yield "Some workers ran with no pause to fill their queue, so a slower step may need more."
    if status.outlived:
        yield f"Processes outlived the job, and were ended: {', '.join(status.outlived)}."
    if status.occupied > _HARMLESS:
        yield (
            f"/dev/shm already held {format_bytes(status.occupied)}. "
            "What the job reused of that, or others freed, is not counted."
        )
