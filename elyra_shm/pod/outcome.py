"""The report's `outcome`, which also begins the watcher's last line in the log.

It is a summary for those who read either by eye. The watcher never sees the job's output, so the
verdict on a run is made elsewhere, from the report's figures.
"""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

Outcome = Literal["ok", "stopped", "out-of-shm", "out-of-ram", "hung", "failed", "running", "lost"]

#: The name and version of the report that the watcher stores.
REPORT_FORMAT = "elyra-shm-usage"
REPORT_VERSION = 1

_FULL_SHARE = 0.9


def is_full(used: float, room: float) -> bool:
    """Return whether /dev/shm or RAM is as good as full. A room of 0 is no limit."""
    return room > 0 and used >= _FULL_SHARE * room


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


class Signs(NamedTuple):
    """What was seen of a run."""

    #: Its outcome if it lacked nothing.
    end: Outcome
    lacked_ram: bool
    #: It showed what only a lack of shared memory causes.
    shortage: bool
    #: It deleted a file that could not fit and never held data, as one does after a refusal.
    gave_up: bool
    #: It filled /dev/shm, or said that it wanted more than there was.
    tight: bool
    #: It showed what a full /dev/shm causes, and other things cause too.
    symptom: bool

    @property
    def lacked_shm(self) -> bool:
        # A shortage counts whatever the exit status: a notebook passes when its !command fails.
        likely = (self.gave_up and self.end == "failed") or (self.tight and self.symptom)
        return self.shortage or likely

    @property
    def outcome(self) -> Outcome:
        if self.lacked_ram:
            return "out-of-ram"
        return "out-of-shm" if self.lacked_shm and self.end != "hung" else self.end
