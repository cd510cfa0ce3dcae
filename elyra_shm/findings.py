"""Everything we have to tell a user about a step's shared memory."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal

from elyra_shm.errors import quote
from elyra_shm.settings import SharedMemory
from elyra_shm.size import CONTAINER_DEFAULT, InvalidSize, Size, format_exact_unit, round_up_to_mib
from elyra_shm.step import GivenSize, NewValues, Step, mounts_are_off, resolve
from elyra_shm.units import GB

Severity = Literal["error", "warning", "hint"]

SOURCE_NAMES = {"node": "the node", "pipeline": "the pipeline default", "site": "the site default"}
AUTO_WITHOUT_A_LIMIT = "With auto and no RAM limit, a step can fill the memory of its machine."

_PROBABLY_MEANT_AS_MB = 128 * GB
_MOST_USES = 3  # named in one message
#: A size above this share of the RAM limit leaves little for the step's processes.
_SAFE_SHARE_OF_LIMIT = Fraction(4, 5)


@dataclass(frozen=True)
class Finding:
    """One thing to tell. An error stops an export; the code is stable, and the message is not."""

    code: str
    severity: Severity
    message: str

    def __str__(self) -> str:
        return f"{self.message} [{self.code}]"


def check(step: Step, settings: SharedMemory) -> list[Finding]:
    """Return a step's findings. Under the `strict` setting, its warnings are errors."""
    findings = []
    for finding in _findings(step, settings):
        if settings.strict and finding.severity == "warning":
            finding = replace(finding, severity="error")
        findings.append(finding)
    return findings


def check_new_size(step: Step, settings: SharedMemory) -> list[Finding]:
    """Like `check`, for a size that is being set now: it is an error if it would go unused."""
    findings = []
    for finding in check(step, settings):
        if finding.code == "mount-conflict" and finding.severity == "warning":
            finding = replace(finding, severity="error")
        findings.append(finding)
    return findings


def check_change(changed: Step, change: NewValues, settings: SharedMemory) -> list[Finding]:
    """Return the findings of a step that has just been given these values."""
    if change.size is None:
        return check(changed, settings)
    return check_new_size(changed, settings)


def errors_of(step: Step, findings: list[Finding]) -> list[str]:
    """Return a line for each finding that must stop the work."""
    return [f"Node {quote(step.name)}: {each}" for each in findings if each.severity == "error"]


def is_offered_auto(step: Step, settings: SharedMemory) -> bool:
    """Whether the step has the hint `likely-needs-shm`, and a size would not get it refused."""
    if step.destination.problem:
        return False
    return any(finding.code == "likely-needs-shm" for finding in check(step, settings))


def lacks_ram_limit(step: Step, settings: SharedMemory) -> bool:
    """Whether the step has auto, and nothing stops it from filling its machine's memory.

    This is no finding, as a step with no RAM limit can do the same without a mount.
    """
    mount = resolve(step, settings).mount
    has_limit = step.ram_limit or "limit" in step.run_time_ram
    return mount is not None and mount.size.is_auto and not has_limit


def uses_of(step: Step) -> str:
    """Name what the step uses that needs shared memory, or return nothing."""
    uses = list(step.scan().uses)
    if step.gpus > 1:
        uses.insert(0, f"{step.gpus} GPUs")
    return " and ".join(uses[:_MOST_USES])


def _findings(step: Step, settings: SharedMemory) -> Iterator[Finding]:
    if step.unsizable:
        yield Finding("not-applied", "hint", f"Its shared memory is unknown: {step.unsizable}")
        return
    if step.ignored_size:
        yield Finding("not-applied", "hint", step.ignored_size)
    resolution = resolve(step, settings)
    given = resolution.given
    if given is None:
        if not mounts_are_off(step, settings):
            yield from _without_size(step)
        return
    size = given.value
    origin = "" if given.source == "node" else f" from {SOURCE_NAMES[given.source]}"
    if isinstance(size, InvalidSize):
        yield Finding("invalid-size", "error", f"Shared memory{origin}: {size}")
        return
    if size.is_off:
        return
    subject = f"Shared memory {size}{origin}"
    if mounts_are_off(step, settings):
        yield Finding(
            "not-applied",
            "hint",
            f"{subject} is not applied: this site turned mounts off (SharedMemory.enabled). "
            "Ask your admin what size the cluster provides.",
        )
    elif step.volume_at_shm is not None:
        yield _conflict(subject, step, given)
    elif resolution.mount:
        yield from _site_maximum(subject, resolution.mount.size, step, settings)
        if size.bytes is not None:
            yield from _amount(subject, size.bytes, given, step)
        yield from _destination(subject, step)


def _destination(subject: str, step: Step) -> Iterator[Finding]:
    if problem := step.destination.problem:
        yield Finding("not-applied", "error", f"{subject} cannot be applied. {problem}")
    elif doubt := step.destination.doubt:
        yield Finding("not-applied", "hint", f"{subject} may not take effect: {doubt}")


def _conflict(subject: str, step: Step, given: GivenSize) -> Finding:
    volume = f"the data volume {quote(step.volume_at_shm)}"
    if step.destination.kind == "compiled":
        return Finding(
            "mount-conflict",
            "error",
            f"{subject} and {volume} are both mounted at /dev/shm, so the pod would not start. "
            "Remove one of them.",
        )
    return Finding(
        "mount-conflict",
        "warning" if given.source == "node" else "hint",
        f"{subject} is not used, because {volume} is mounted at /dev/shm. That volume is "
        "probably an old workaround: remove it to use the size.",
    )


def _is_above(count: int, bound: int | Fraction, step: Step) -> bool:
    """Whether a size is above a bound, and not merely because an export rounded it up."""
    is_compiled = step.destination.kind == "compiled"
    if is_compiled and count == round_up_to_mib(bound):
        return False
    return count > bound


def _site_maximum(
    subject: str, mounted: Size, step: Step, settings: SharedMemory
) -> Iterator[Finding]:
    maximum = settings.max_size
    if maximum is None or maximum.bytes is None:
        return
    if mounted.bytes is None or _is_above(mounted.bytes, maximum.bytes, step):
        yield Finding(
            "above-site-max",
            "error",
            f"{subject} is above this site's maximum of {maximum}. "
            "Lower it, or ask your admin to raise SharedMemory.max_size.",
        )


def _amount(subject: str, count: int, given: GivenSize, step: Step) -> Iterator[Finding]:
    if given.lacks_unit and count >= _PROBABLY_MEANT_AS_MB:
        number = f"{count / GB:g}"
        yield Finding(
            "unit-missing",
            "warning",
            f"{subject} has no unit, so it means GB. Write {number}MB, or {number}GB to keep it.",
        )
    if step.ram_limit and count >= step.ram_limit:
        yield Finding(
            "above-memory-limit",
            "warning",
            f"{subject} counts against the RAM limit of {format_exact_unit(step.ram_limit)}, so "
            "the step is killed before /dev/shm fills. Raise the limit.",
        )
    elif step.ram_limit and _is_above(count, step.ram_limit * _SAFE_SHARE_OF_LIMIT, step):
        yield Finding(
            "near-memory-limit",
            "hint",
            f"{subject} counts against the RAM limit of {format_exact_unit(step.ram_limit)}. When "
            f"it is full, the step's processes have {format_exact_unit(step.ram_limit - count)} "
            "left. Raise the limit.",
        )
    if step.ram_request and _is_above(count, step.ram_request, step):
        yield Finding(
            "above-memory-request",
            "warning",
            f"{subject} is above the RAM request of {format_exact_unit(step.ram_request)}, so "
            "the scheduler does not reserve it. Raise the request.",
        )
    if count < CONTAINER_DEFAULT:
        yield Finding(
            "below-runtime-default",
            "warning",
            f"{subject} is less than the 64 MiB that a container gets anyway. Raise or clear it.",
        )


def _without_size(step: Step) -> Iterator[Finding]:
    if step.volume_at_shm is not None:
        yield Finding(
            "mount-conflict",
            "hint",
            f"The data volume {quote(step.volume_at_shm)} is mounted at /dev/shm. If that is a "
            "workaround for too little shared memory, remove it and set a size.",
        )
        return
    if uses := uses_of(step):
        why = "" if step.destination.kind == "compiled" else " to see what it uses"
        yield Finding(
            "likely-needs-shm",
            "hint",
            f"This step uses {uses}, and has only the container's 64 MiB of /dev/shm. Set its size "
            f"to auto and run it once{why}; `elyra-shm measure` finds a size on this machine.",
        )
    elif gap := step.scan().gap:
        yield Finding(
            "code-not-read",
            "hint",
            f"Cannot tell whether this step needs shared memory: {gap}. If it starts data "
            "loader workers, set its size to auto. If it needs none, off ends this hint.",
        )
