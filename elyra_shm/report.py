"""A step as `elyra-shm show --json` and the editor get it; see schemas/show.json."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from elyra_shm.findings import Finding
from elyra_shm.settings import SharedMemory
from elyra_shm.size import InvalidSize
from elyra_shm.step import Resolution, Step, resolve


def step_report(step: Step, settings: SharedMemory, findings: list[Finding]) -> dict[str, Any]:
    resolution = resolve(step, settings)
    size = resolution.mount.size if resolution.mount else None
    return {
        "name": step.name,
        "bytes": size and size.bytes,
        "quantity": size and (size.quantity or "auto"),
        "source": resolution.stated and resolution.stated.source,
        "findings": [asdict(finding) for finding in findings],
    }


def outcome(resolution: Resolution) -> str:
    """What a step has at /dev/shm, in a few words."""
    if resolution.mount:
        return str(resolution.mount.size)
    if not resolution.stated:
        return "not set"
    value = resolution.stated.value
    if isinstance(value, InvalidSize):
        return "invalid"
    return "off" if value.is_off else "not mounted"
