"""The processes of a job: finding, signalling and ending them."""

import contextlib
import os
import signal
import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import psutil

_GRACE_SECONDS = 2  # between SIGTERM and SIGKILL
_END_POLL_SECONDS = 0.02
_STOP_SECONDS = 0.25  # for all the processes of a pause to stop
_STOP_POLL_SECONDS = 0.001


class Process(NamedTuple):
    """A process at one moment."""

    name: str
    #: Whether it runs, or waits for a disk.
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
                if child.status() != psutil.STATUS_ZOMBIE:
                    self.living[child.pid] = _describe(child)

    def workers(self) -> set[int]:
        """Return those that run the same program as their parent, as a loader's workers do."""
        return set(filter(self._is_worker, self.living))

    def consumers(self) -> list[int]:
        """Return those that have workers, and all above them, with parents first."""
        found = set()
        for worker in self.workers():
            ancestor = self.living[worker].parent
            while ancestor in self.living:
                found.add(ancestor)
                ancestor = self.living[ancestor].parent
        return [pid for pid in self.living if pid in found]

    def end(self, *, gently: bool) -> None:
        """End them all. Gently, each is first asked to, so that it can free what it holds."""
        grace = _GRACE_SECONDS if gently else 0
        deadline = time.monotonic() + grace
        asked: set[int] = set()
        self.refresh()
        while self.living:
            if time.monotonic() >= deadline:
                send(self.living, signal.SIGKILL)
            else:
                children = {pid for pid, each in self.living.items() if each.parent == os.getpid()}
                send(children - asked, signal.SIGTERM)
                asked |= children
            time.sleep(_END_POLL_SECONDS)
            reap()
            self.refresh()
        reap()

    def _is_worker(self, pid: int) -> bool:
        process = self.living[pid]
        parent = self.living.get(process.parent)
        if parent is None or parent.program != process.program:
            return False
        return not _is_resource_tracker(pid)


def send(processes: Iterable[int], number: signal.Signals) -> None:
    """Send a signal to each process that is still there."""
    for pid in processes:
        with contextlib.suppress(psutil.Error):
            psutil.Process(pid).send_signal(number)


def stop(processes: Sequence[int]) -> None:
    """Stop these processes, each only once the one before it has stopped.

    A shell that still ran as its child stopped would give that child up.
    """
    deadline = time.monotonic() + _STOP_SECONDS
    for pid in processes:
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(pid)
            process.suspend()
            if pid != processes[-1]:
                _wait_until_stopped(process, deadline)


def reap() -> dict[int, int]:
    """Return the exit codes of children that have ended, adopted ones too, by process id."""
    ended = {}
    with contextlib.suppress(ChildProcessError):
        while True:
            pid, wait_status = os.waitpid(-1, os.WNOHANG)
            if pid == 0:
                break
            ended[pid] = os.waitstatus_to_exitcode(wait_status)
    return ended


def _describe(process: psutil.Process) -> Process:
    times = process.cpu_times()
    # One whose executable we may not see is like no other.
    executable = process.as_dict(["exe"])["exe"] or str(process.pid)
    return Process(
        name=process.name(),
        is_working=process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP),
        parent=process.ppid(),
        cpu_seconds=times.user + times.system,
        program=(os.getsid(process.pid), executable),
    )


def _wait_until_stopped(process: psutil.Process, deadline: float) -> None:
    while time.monotonic() < deadline:
        if process.status() in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE):
            return
        time.sleep(_STOP_POLL_SECONDS)


def _is_resource_tracker(pid: int) -> bool:
    """Return whether it is the idle helper that Python's multiprocessing starts."""
    with contextlib.suppress(psutil.Error):
        return "resource_tracker import main" in " ".join(psutil.Process(pid).cmdline())
    return False
