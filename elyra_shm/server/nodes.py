"""All that is known of a node: its findings, its runs, and whether it needs a cure."""

from dataclasses import dataclass

from elyra_shm.findings import Finding, Severity, check, is_offered_auto, uses_of
from elyra_shm.runs.rows import Row
from elyra_shm.server.cures import Need, need_of_hint, need_of_run
from elyra_shm.settings import SharedMemory
from elyra_shm.step import Step, resolve
from elyra_shm.units import format_bytes

#: The gravest first.
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "hint")

_HINT = "likely-needs-shm"


@dataclass(frozen=True)
class Judged:
    step: Step
    #: In the editor's words, the gravest first.
    findings: list[Finding]
    #: None if the cluster has not been read.
    run: Row | None
    need: Need | None


def judge(step: Step, settings: SharedMemory, run: Row | None = None) -> Judged:
    findings = check(step, settings)
    need = need_of_run(run) if run else None
    if any(each.code == _HINT for each in findings):
        findings = [each for each in findings if each.code != _HINT]
        if not (run and run.passed_without_size):
            findings.append(_hint(step))
            if not need and is_offered_auto(step, settings):
                need = need_of_hint(step)
    if run and (warning := _below_last_run(run, settings)):
        findings.insert(0, warning)
    findings.sort(key=lambda each: SEVERITIES.index(each.severity))
    return Judged(step, findings, run, need)


def _hint(step: Step) -> Finding:
    """Return the hint without the commands that it names, as the editor has buttons for those."""
    message = f"This step uses {uses_of(step)}, so it probably needs more than 64 MiB."
    return Finding(_HINT, "hint", message)


def _below_last_run(run: Row, settings: SharedMemory) -> Finding | None:
    mount = resolve(run.step, settings).mount
    room = mount.size_limit.bytes if mount else None
    if room is None or not run.use or run.use.peak <= room:
        return None
    message = f"The last run used {format_bytes(run.use.peak)}, which is more than this size."
    return Finding("below-last-run", "warning", message)
