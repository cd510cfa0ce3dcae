"""A step as `elyra-shm show --json` and the editor get it; see schemas/show.json."""

from dataclasses import asdict
from typing import Any

from elyra_shm.errors import quote
from elyra_shm.findings import Finding
from elyra_shm.settings import SharedMemory
from elyra_shm.size import InvalidSize
from elyra_shm.step import Step, resolve


def step_report(step: Step, settings: SharedMemory, findings: list[Finding]) -> dict[str, Any]:
    """Return the step's mount and its findings, ready for JSON."""
    resolution = resolve(step, settings)
    count = None
    quantity = None
    if resolution.mount:
        count = resolution.mount.size.bytes
        quantity = resolution.mount.size.quantity or "auto"
    return {
        "name": step.name,
        "id": step.id,
        "bytes": count,
        "quantity": quantity,
        "source": resolution.given.source if resolution.given else None,
        "findings": [asdict(finding) for finding in findings],
    }


def outcome(step: Step, settings: SharedMemory) -> str:
    """Say in a few words what a step has at /dev/shm."""
    if step.unsizable:
        return "cannot tell"
    resolution = resolve(step, settings)
    value = resolution.given.value if resolution.given else None
    if resolution.mount:
        return str(resolution.mount.size)
    if isinstance(value, InvalidSize):
        return "invalid"
    if step.volume_at_shm is not None:
        return f"volume {quote(step.volume_at_shm)}"
    if not value:
        return "not set"
    return "off" if value.is_off else "not mounted"
