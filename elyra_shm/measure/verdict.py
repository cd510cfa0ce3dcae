"""What a finished run means: its outcome, and what it may have missed."""

import signal
from collections.abc import Iterator
from dataclasses import replace

from elyra_shm.advice.evidence import Evidence
from elyra_shm.measure.run import LocalRun
from elyra_shm.pod.outcome import Outcome
from elyra_shm.units import MIB, format_bytes

_HARMLESS = 16 * MIB  # of others' files in a shared /dev/shm; the headroom covers it


def evidence_of(run: LocalRun, *, cap_was_cause: bool = False) -> Evidence:
    """Return the record of a run. `cap_was_cause` is for one that went better with more room."""
    status = run.status
    evidence = Evidence(
        "running",
        room=status.room,
        peak=status.peak,
        asked=max(status.asked, run.output.asked),
        ram_peak=status.ram_peak,
        seconds=run.seconds,
        curve=tuple(run.curve.points),
        doubts=tuple(_doubts(run)),
    )
    was_tight = evidence.filled_room or evidence.asked > evidence.room
    lacked = cap_was_cause or shows_shortage(run) or (has_symptom(run) and was_tight)
    outcome = _outcome(run, lacked)
    return replace(evidence, outcome=outcome, hung_for_shm=lacked and outcome == "hung")


def shows_shortage(run: LocalRun) -> bool:
    """Return whether it shows what only a lack of shared memory causes."""
    return run.output.shortage or run.output.fell_back or run.status.refused


def has_symptom(run: LocalRun) -> bool:
    """Return whether it shows what a full /dev/shm causes, and other things cause too."""
    return run.output.possible_shortage or died_of(run, signal.SIGBUS)


def died_of(run: LocalRun, number: signal.Signals) -> bool:
    return run.status.exit_code in (-number, 128 + number)  # the second is a shell's way


def _outcome(run: LocalRun, lacked: bool) -> Outcome:
    status = run.status
    if status.ended_for_memory or (status.oom_killed and status.exit_code != 0 and not run.stopped):
        return "out-of-ram"
    if status.exit_code is None and not run.stopped:
        return "hung"
    if lacked:
        return "out-of-shm"
    if status.exit_code is None:
        return "stopped"
    return "failed" if status.exit_code else "ok"


def _doubts(run: LocalRun) -> Iterator[str]:
    status = run.status
    if run.stopped:
        yield f"It was stopped after {run.seconds:.0f} s, so its later phases were not seen."
    if run.job.missing:
        yield f"It ran without {', '.join(run.job.missing)}."
    for command in run.output.failed_commands:
        yield f"The notebook went on after {command}."
    if status.exit_code == 0 and run.output.possible_shortage and not shows_shortage(run):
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
