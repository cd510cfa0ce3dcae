"""What the supervisor is told to do, and what it tells in return. Each is sent as JSON."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Order:
    #: With no command, the supervisor only tries the mount.
    command: list[str]
    folder: str
    environment: dict[str, str]
    #: Whether the job gets a /dev/shm of its own, and its size. None is all the free memory.
    private: bool
    cap: int | None
    pause: bool


@dataclass
class Status:
    """All that is known of a run so far, so that a lost message loses nothing. In bytes."""

    #: The id of the job's first process, and of its process group.
    process: int = 0
    #: What was free in /dev/shm at the start, and what others had there.
    room: int = 0
    occupied: int = 0
    #: The most in use since the last message, and in the whole run.
    used: int = 0
    peak: int = 0
    #: The most that it used and had reserved without touching it.
    reserved: int = 0
    #: The largest allocation that /dev/shm refused, and that it may have.
    refused: int = 0
    maybe_refused: int = 0
    ram_peak: int = 0

    #: The processes that are paused now.
    paused: list[int] = field(default_factory=list)
    #: A pause has just ended that another is to follow.
    between_pauses: bool = False
    paused_seconds: float = 0
    #: A pause reached a bound while use still rose.
    no_plateau: bool = False
    #: Some workers used /dev/shm and were never given a pause in which to fill their queue.
    unfilled: bool = False

    #: None if we ended the job.
    exit_code: int | None = None
    #: We ended it as memory ran short; the kernel killed some process of the cgroup for that.
    ended_for_memory: bool = False
    oom_killed: bool = False
    #: The names of processes that we ended, because they went on long after the job.
    outlived: list[str] = field(default_factory=list)
    #: How much more a shared /dev/shm holds after the run than before.
    left: int = 0
    #: Why the job could not be started.
    error: str = ""
    final: bool = False
