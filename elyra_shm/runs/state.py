"""How a step stands, from the backend's reply to the screen."""

from enum import Enum


class State(str, Enum):
    """How a step stands in a run. The values are those in the commands' JSON."""

    OK = "ok"
    CACHED = "cached"
    KEPT = "kept"
    PENDING = "pending"
    RUNNING = "running"
    NOT_STARTED = "not-started"
    STOPPED = "stopped"
    OUT_OF_SHM = "out-of-shm"
    OUT_OF_RAM = "out-of-ram"
    HUNG = "hung"
    FAILED = "failed"
    LOST = "lost"
    UNKNOWN = "unknown"


#: The steps after it have its outputs.
DONE = (State.OK, State.CACHED, State.KEPT)
SHORTAGES = (State.OUT_OF_SHM, State.OUT_OF_RAM, State.HUNG)
FAILURES = (*SHORTAGES, State.FAILED, State.LOST)
