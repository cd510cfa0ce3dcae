"""The processes of a job: finding, signalling and ending them."""

import contextlib
import os
import signal
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

_GRACE_SECONDS = 2
_STOP_SECONDS = 0.25


class Process(NamedTuple):
    name: str
    state: str
    parent: int
    cpu_ticks: int
    #: Its session and executable. A worker has its parent's, and a notebook's kernel does not.
    program: tuple[str, str]


class Descendants:
    """The living descendants of this process, as of the last `refresh`."""

    def __init__(self) -> None:
        #: By id, with parents before their children.
        self.living: dict[int, Process] = {}
        self._unrelated = {0}

    def refresh(self) -> None:
        # Not every kernel lists a process's children, so each new process is looked at once.
        present = {int(name) for name in os.listdir("/proc") if name.isdigit()}  # noqa: PTH208
        self._unrelated &= present | {0}
        found = {pid: each for pid in present - self._unrelated if (each := _read(pid))}
        found.pop(os.getpid(), None)
        self._unrelated.update(_below(self._unrelated, found))
        ours = _below({os.getpid()}, found)
        self.living = {pid: found[pid] for pid in ours if found[pid].state != "Z"}

    def workers(self) -> set[int]:
        """Return those that run the same program as their parent, as a loader's workers do."""
        return {
            pid
            for pid, each in self.living.items()
            if each.parent in self.living
            and self.living[each.parent].program == each.program
            and not _is_resource_tracker(pid)
        }

    def consumers(self) -> list[int]:
        """Return those that have workers, and all above them, with parents first."""
        found = set()
        for pid in self.workers():
            while (pid := self.living[pid].parent) in self.living:
                found.add(pid)
        return [pid for pid in self.living if pid in found]

    def end(self, *, gently: bool) -> None:
        """End them all. Gently, each is first asked to, so that it can free what it holds."""
        deadline = time.monotonic() + _GRACE_SECONDS * gently
        asked: set[int] = set()
        self.refresh()
        while self.living:
            if time.monotonic() >= deadline:
                send(self.living, signal.SIGKILL)
            else:
                children = {pid for pid, each in self.living.items() if each.parent == os.getpid()}
                send(children - asked, signal.SIGTERM)
                asked |= children
            time.sleep(0.02)
            reap()
            self.refresh()
        reap()


def send(processes: Iterable[int], number: signal.Signals) -> None:
    """Send a signal to each process that is still there."""
    for pid in processes:
        with contextlib.suppress(OSError):
            os.kill(pid, number)


def stop(processes: Sequence[int]) -> None:
    """Stop them in this order. A shell that still ran as its child stopped would give it up."""
    deadline = time.monotonic() + _STOP_SECONDS
    for pid in processes:
        send([pid], signal.SIGSTOP)
        while pid != processes[-1] and time.monotonic() < deadline:
            if not (process := _read(pid)) or process.state in "TZ":
                break
            time.sleep(0.001)


def reap() -> dict[int, int]:
    """Return the exit codes of children that have ended, adopted ones too, by process id."""
    ended = {}
    with contextlib.suppress(ChildProcessError):
        while (child := os.waitpid(-1, os.WNOHANG))[0]:
            ended[child[0]] = os.waitstatus_to_exitcode(child[1])
    return ended


def _below(roots: set[int], processes: dict[int, Process]) -> list[int]:
    found: list[int] = []
    left = dict(processes)
    while level := [pid for pid, each in left.items() if each.parent in roots]:
        found += level
        roots = set(level)
        left = {pid: each for pid, each in left.items() if pid not in roots}
    return found


def _read(pid: int) -> Process | None:
    try:
        head, _, tail = Path(f"/proc/{pid}/stat").read_text(errors="replace").rpartition(")")
    except OSError:
        return None
    if not (fields := tail.split()):
        return None
    executable = str(pid)  # like no other, if it cannot be read
    with contextlib.suppress(OSError):
        executable = os.readlink(f"/proc/{pid}/exe")  # noqa: PTH115
    ticks = int(fields[11]) + int(fields[12])
    return Process(
        head.partition("(")[2], fields[0], int(fields[1]), ticks, (fields[3], executable)
    )


def _is_resource_tracker(pid: int) -> bool:
    """Return whether it is the idle helper that Python's multiprocessing starts."""
    with contextlib.suppress(OSError):
        return b"resource_tracker import main" in Path(f"/proc/{pid}/cmdline").read_bytes()
    return False
