"""How a run ended: the one classifier, for the watcher and for `measure`."""

from __future__ import annotations

from typing import Literal, NamedTuple

Outcome = Literal["ok", "stopped", "out-of-shm", "out-of-ram", "hung", "failed", "running", "lost"]

#: The name and version of the report that the watcher stores.
REPORT_FORMAT, REPORT_VERSION = "elyra-shm-usage", 1

_FULL = 0.9


def is_full(used: float, room: float) -> bool:
    """Return whether /dev/shm or RAM is as good as full. A room of 0 is no limit."""
    return used >= _FULL * room > 0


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
