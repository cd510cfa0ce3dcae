"""How a run ended: the one classifier, for the watcher and for `measure`."""

from typing import Literal

Outcome = Literal["ok", "stopped", "out-of-shm", "out-of-ram", "hung", "failed", "running", "lost"]

#: The name and version of the report that the watcher stores.
REPORT_FORMAT, REPORT_VERSION = "elyra-shm-usage", 1

_FULL = 0.9


def is_full(used: float, room: float) -> bool:
    """Return whether /dev/shm or RAM is as good as full. A room of 0 is no limit."""
    return used >= _FULL * room > 0
