"""The processes of a job: finding, signalling and ending them."""

import contextlib
import os
import signal
import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import psutil

_GRACE_SECONDS = 2
_STOP_SECONDS = 0.25


class Process(NamedTuple):
    name: str
    is_working: bool
    parent: int
    cpu_seconds: float
    #: Its session and executable. A worker has its parent's, and a notebook's kernel does not.
    program: tuple[int, str]


class Descendants:
    """The living descendants of this process, as of the last `refresh`."""

    def __init__(self) -> None:
        #: By id, with parents before their children.
        self.living: dict[int, Process] = {}

    def refresh(self) -> None:
        self.living = {}
        for child in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error, ProcessLookupError), child.oneshot():
                if (status := child.status()) != psutil.STATUS_ZOMBIE:
                    self.living[child.pid] = Process(
                        child.name(),
                        status in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP),
                        child.ppid(),
                        sum(child.cpu_times()[:2]),
                        (os.getsid(child.pid), child.as_dict(["exe"])["exe"] or str(child.pid)),
                    )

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
        with contextlib.suppress(psutil.Error):
            psutil.Process(pid).send_signal(number)


def stop(processes: Sequence[int]) -> None:
    """Stop them in this order. A shell that still ran as its child stopped would give it up."""
    deadline = time.monotonic() + _STOP_SECONDS
    for pid in processes:
        with contextlib.suppress(psutil.Error):
            (process := psutil.Process(pid)).suspend()
            while pid != processes[-1] and time.monotonic() < deadline:
                if process.status() in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE):
                    break
                time.sleep(0.001)


def reap() -> dict[int, int]:
    """Return the exit codes of children that have ended, adopted ones too, by process id."""
    ended = {}
    with contextlib.suppress(ChildProcessError):
        while (child := os.waitpid(-1, os.WNOHANG))[0]:
            ended[child[0]] = os.waitstatus_to_exitcode(child[1])
    return ended


def _is_resource_tracker(pid: int) -> bool:
    """Return whether it is the idle helper that Python's multiprocessing starts."""
    with contextlib.suppress(psutil.Error):
        return "resource_tracker import main" in " ".join(psutil.Process(pid).cmdline())
    return False
