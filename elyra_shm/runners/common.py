"""What the runners share: a step's checked mount, and replacing a library's attribute."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from elyra_shm.errors import FindingWarning, UserError, quote
from elyra_shm.findings import check_new_size, errors_of
from elyra_shm.settings import load_settings
from elyra_shm.step import Mount, Step, resolve


def checked_mount(step: Step, stacklevel: int = 2) -> Mount | None:
    """Return a step's mount. Its errors are raised, and its other findings are warnings."""
    settings = load_settings()
    findings = check_new_size(step, settings)
    if errors := errors_of(step, findings):
        raise UserError("\n".join(errors))
    for finding in findings:
        warnings.warn(f"{quote(step.name)}: {finding}", FindingWarning, stacklevel=stacklevel)
    return resolve(step, settings).mount


@contextmanager
def replaced(owner: object, name: str, value: object) -> Iterator[None]:
    """Give an attribute another value for a while."""
    original = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, original)
