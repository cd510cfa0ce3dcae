"""What was seen of one run of a job, wherever it ran."""

import signal
from dataclasses import dataclass, field

from elyra_shm.need.curve import Curve
from elyra_shm.need.symptoms import Symptom


@dataclass
class Evidence:
    curve: Curve = field(default_factory=Curve)
    seconds: float = 0
    #: What was free in /dev/shm at the start.
    room: int = 0
    #: None while it runs, and if it was ended from outside.
    exit_code: int | None = None
    symptoms: set[Symptom] = field(default_factory=set)

    @property
    def has_symptom(self) -> bool:
        """Whether it shows something that a full /dev/shm causes, as other things may too."""
        return bool(self.symptoms) or self.exit_code in (-signal.SIGBUS, 128 + signal.SIGBUS)

    @property
    def nearly_filled(self) -> bool:
        return self.curve.peak >= 0.9 * self.room

    @property
    def lacked_shm(self) -> bool:
        """Whether this run alone shows that /dev/shm was too small."""
        return "certain" in self.symptoms or (self.has_symptom and self.nearly_filled)
