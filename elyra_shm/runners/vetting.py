"""Findings for a caller that is a program: errors raise, and the rest are warnings."""

from __future__ import annotations

import warnings

from elyra_shm.errors import FindingWarning, UserError, quote
from elyra_shm.findings import check, errors_of
from elyra_shm.settings import SharedMemory, load_settings
from elyra_shm.step import Mount, Step, resolve


def vetted(step: Step, settings: SharedMemory, stacklevel: int = 2) -> Mount | None:
    findings = check(step, settings)
    if errors := errors_of(step, findings):
        raise UserError("\n".join(errors))
    for finding in findings:
        warnings.warn(f"{quote(step.name)}: {finding}", FindingWarning, stacklevel=stacklevel)
    return resolve(step, settings).mount


def docker_settings() -> SharedMemory:
    """No cluster injects a mount into a Docker container, so `enabled` does not apply."""
    settings = load_settings()
    settings.enabled = True
    return settings
