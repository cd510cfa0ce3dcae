"""The report's `outcome`, which also begins the watcher's last line in the log.

It is a summary for those who read either by eye. The watcher never sees the job's output, so the
verdict on a run is made elsewhere, from the report's figures.
"""

from __future__ import annotations

from typing import Any, Literal

Outcome = Literal["ok", "out-of-shm", "out-of-ram", "failed", "running", "lost"]

#: The name and version of the report that the watcher stores.
REPORT_FORMAT = "elyra-shm-usage"
REPORT_VERSION = 1

_FULL_SHARE = 0.9


def is_full(used: float, room: float) -> bool:
    """Return whether /dev/shm or RAM is as good as full. A room of 0 is no limit."""
    return room > 0 and used >= _FULL_SHARE * room


def is_ram_short(figures: dict[str, Any]) -> bool:
    """Return whether a report's last reading of RAM is close to the limit."""
    return is_full(figures["ram_bytes"], figures["ram_limit_bytes"] or 0)


def outcome_of(figures: dict[str, Any], *, ended: bool) -> Outcome:
    """Return the word that sums up a report's figures."""
    if figures["ended_as_hung"]:
        return "out-of-shm"
    if figures["oom_kills"]:
        return "out-of-ram"
    # A refusal counts whatever the exit status: a notebook passes when its !command fails.
    if figures["refused_bytes"]:
        return "out-of-shm"
    if not ended:
        return "running"
    if figures["exit_status"] is None:
        return "lost"
    if figures["exit_status"] == 0:
        return "ok"
    if is_full(figures["peak_bytes"], figures["size_bytes"]):
        return "out-of-shm"
    return "failed"
