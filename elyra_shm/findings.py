"""Everything we have to tell a user about a step's shared memory."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from elyra_shm.errors import quote
from elyra_shm.settings import SharedMemory
from elyra_shm.size import CONTAINER_DEFAULT, GB, InvalidSize, Size, format_exact_unit
from elyra_shm.step import Stated, Step, resolve

Severity = Literal["error", "warning", "hint"]

SOURCE_NAMES = {"node": "the node", "pipeline": "the pipeline default", "site": "the site default"}

_PROBABLY_MEANT_AS_MB = 128 * GB


@dataclass(frozen=True)
class Finding:
    code: str
    severity: Severity
    message: str

    def __str__(self) -> str:
        return f"{self.message} [{self.code}]"


def check(step: Step, settings: SharedMemory, *, obstacle: str | None = None) -> list[Finding]:
    """A step's findings. `obstacle` says why no mount can be emitted here at all."""
    return [
        replace(finding, severity="error")
        if settings.strict and finding.severity == "warning"
        else finding
        for finding in _findings(step, settings, obstacle)
    ]


def errors_of(step: Step, findings: list[Finding]) -> list[str]:
    """A line for each finding that must stop the work."""
    return [f"Node {quote(step.name)}: {each}" for each in findings if each.severity == "error"]


def _findings(step: Step, settings: SharedMemory, obstacle: str | None) -> Iterator[Finding]:
    resolution = resolve(step, settings)
    stated = resolution.stated
    if stated is None:
        if settings.enabled and step.volume_at_shm is None:
            yield from _likely_need(step)
        return
    size = stated.value
    origin = "" if stated.source == "node" else f" from {SOURCE_NAMES[stated.source]}"
    if isinstance(size, InvalidSize):
        yield Finding("invalid-size", "error", f"Shared memory{origin}: {size}")
        return
    if size.is_off:
        return
    subject = f"Shared memory {size}{origin}"
    if not settings.enabled and not step.compiled:
        yield Finding(
            "not-applied",
            "hint",
            f"{subject} is not applied: this site turned mounts off (SharedMemory.enabled). "
            "Ask your admin what size the cluster provides.",
        )
    elif step.volume_at_shm is not None:
        yield _conflict(subject, step.volume_at_shm, stated)
    elif resolution.mount:
        yield from _site_maximum(subject, resolution.mount.size, settings)
        if size.bytes is not None:
            yield from _amount(subject, size.bytes, stated, step)
        if obstacle:
            yield Finding("not-applied", "error", f"{subject} cannot be applied. {obstacle}")
        elif step.caveat:
            yield Finding("not-applied", "hint", f"{subject} may not take effect: {step.caveat}")


def _conflict(subject: str, volume: str, stated: Stated) -> Finding:
    if stated.source == "node":
        return Finding(
            "mount-conflict",
            "error",
            f"{subject} and the data volume {quote(volume)} are both mounted at /dev/shm. "
            "Move the volume, or set shared memory to off.",
        )
    return Finding(
        "mount-conflict",
        "hint",
        f"{subject} is not used, as the data volume {quote(volume)} is mounted at /dev/shm. "
        "Move the volume to use the size.",
    )


def _site_maximum(subject: str, mounted: Size, settings: SharedMemory) -> Iterator[Finding]:
    maximum = settings.max_size
    if maximum and (mounted.bytes is None or mounted.bytes > maximum.bytes):
        yield Finding(
            "above-site-max",
            "error",
            f"{subject} is above this site's maximum of {maximum}. "
            "Lower it, or ask your admin to raise SharedMemory.max_size.",
        )


def _amount(subject: str, count: int, stated: Stated, step: Step) -> Iterator[Finding]:
    if stated.lacks_unit and count >= _PROBABLY_MEANT_AS_MB:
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
            "the step is killed before /dev/shm fills. Raise the limit or lower the size.",
        )
    if step.ram_request and count > step.ram_request:
        yield Finding(
            "above-memory-request",
            "warning",
            f"{subject} is above the RAM request of {format_exact_unit(step.ram_request)}, so "
            "the scheduler does not reserve it. Raise the request or lower the size.",
        )
    if count < CONTAINER_DEFAULT:
        yield Finding(
            "below-runtime-default",
            "warning",
            f"{subject} is less than the 64 MiB that a container gets anyway. Raise or clear it.",
        )


def _likely_need(step: Step) -> Iterator[Finding]:
    uses = [f"{step.gpus} GPUs"] if step.gpus > 1 else []
    uses += step.shm_uses()
    if uses:
        yield Finding(
            "likely-needs-shm",
            "hint",
            f"This step uses {' and '.join(uses)}, and has only the container's 64 MiB of "
            "/dev/shm. Set a size such as 2Gi; `elyra-shm measure` finds the right one.",
        )
