"""What one run of a job showed, whether it ran on this machine or on a cluster."""

from dataclasses import dataclass

from elyra_shm.pod.outcome import Outcome, is_full


@dataclass(frozen=True)
class Evidence:
    """The facts of one run. Amounts are in bytes."""

    outcome: Outcome
    #: What /dev/shm had free for the job.
    room: int
    #: The most of /dev/shm that was seen in use.
    peak: int
    #: What the job asked for and may not have touched: refused, reserved, or named in a message.
    asked: int = 0
    #: The processes' own memory plus shared memory, without page cache.
    ram_peak: int = 0
    ram_limit: int | None = None
    seconds: float = 0
    #: The most of /dev/shm in use in each of equal slots of time.
    curve: tuple[int, ...] = ()
    #: Whether it ran out of shared memory and then hung. Any other end of that is `out-of-shm`.
    hung_for_shm: bool = False
    #: A sentence for each reason why the run may have missed part of the job's need.
    doubts: tuple[str, ...] = ()
    #: Whether its size was `auto`, so that `room` is only the memory of its machine.
    no_cap: bool = False
    on_cluster: bool = False
    #: False if only its end is known, and no figure of its use.
    is_measured: bool = True
    #: Whether it ran the node as that is now; None if its report does not tell.
    is_current: bool | None = True

    @property
    def lacked_shm(self) -> bool:
        return self.outcome == "out-of-shm" or self.hung_for_shm

    @property
    def went_well(self) -> bool:
        """Whether it passed, or was doing so when it was stopped on purpose."""
        return self.outcome in ("ok", "stopped")

    @property
    def filled_room(self) -> bool:
        return is_full(self.peak, self.room)

    @property
    def is_lower_bound(self) -> bool:
        """Whether the job may need more than this run shows."""
        is_whole = self.outcome == "ok" and self.is_measured and not self.doubts
        return not is_whole or self.filled_room
