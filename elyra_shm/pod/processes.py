"""The step's processes, from /proc: an image need not have psutil."""

from __future__ import annotations

import contextlib
import os
import re
import signal
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

#: Tells the step's shell that its job is being ended. No job sends this real-time signal.
HUNG_SIGNAL = 40

_GRACE_SECONDS = 10  # the step's shell waits 20 s for us after we end its job
_EVENTFD_BYTES = 8
_ZOMBIE = "Z"
_RUNS_OR_AWAITS_DISK = ("R", "D")


class _Status(NamedTuple):
    state: str
    parent: int
    #: Its own and its ended children's.
    cpu_ticks: int


class Activity(NamedTuple):
    """What the processes in a step's container have done so far."""

    cpu_seconds: float
    #: For each of the job's processes, counts that change when it reads or writes.
    io: dict[int, tuple[int, ...]]
    #: Those that run now, or wait for a disk.
    working: set[int]


def read(path: Path) -> str:
    """Return a kernel file's text, or nothing if it is gone or forbidden."""
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""


def read_numbers(path: Path) -> dict[str, int]:
    """Return the "name number" lines of a kernel file."""
    lines = re.findall(r"(?m)^(\w+):?\s+(\d+)", read(path))
    return {name: int(number) for name, number in lines}


def is_alive(process: int) -> bool:
    """Return whether a process exists and is no zombie."""
    status = _status(process)
    return status is not None and status.state != _ZOMBIE


def descendants(ancestors: Iterable[int]) -> list[int]:
    """Return the descendants of these processes, but for this one, with parents first."""
    children: dict[int, list[int]] = {}
    for process in _others():
        if status := _status(process):
            children.setdefault(status.parent, []).append(process)
    found = [child for each in ancestors for child in children.pop(each, [])]
    for process in found:
        found += children.pop(process, [])
    return found


def neighbours(shell: int) -> set[int]:
    """Return a shell's descendants and all else in its container, such as a daemon it started."""
    found = set(descendants([shell]))
    for process in _others():
        with contextlib.suppress(OSError):
            if Path(f"/proc/{process}/ns/mnt").samefile("/proc/self/ns/mnt"):
                found.add(process)
    return found


def activity(shell: int) -> Activity:
    """Return what the processes in a shell's container have done so far."""
    # The shell's ancestors are KFP's launcher and Argo's, which copy our own lines to the log.
    launchers = _lineage(shell)
    cpu_ticks = 0
    io = {}
    working = set()
    for process in neighbours(shell):
        status = _status(process)
        if status is None:
            continue
        cpu_ticks += status.cpu_ticks
        if status.state in _RUNS_OR_AWAITS_DISK:
            working.add(process)
        if process not in launchers:
            io[process] = _io_counts(process)
    return Activity(cpu_ticks / os.sysconf("SC_CLK_TCK"), io, working)


def mapped_files(processes: Iterable[int]) -> set[str]:
    """Return the names of the files in /dev/shm that these processes have mapped."""
    names = set()
    for process in processes:
        names.update(re.findall(r" /dev/shm/(.*)", read(Path(f"/proc/{process}/maps"))))
    return names


def end_job(shell: int) -> None:
    """Send SIGTERM to a shell's descendants, and SIGKILL to those that outlast the grace."""
    job = descendants([shell])
    _send([shell], HUNG_SIGNAL)
    _send(job, signal.SIGTERM)
    deadline = time.monotonic() + _GRACE_SECONDS
    while job and time.monotonic() < deadline:
        time.sleep(0.1)
        job = [process for process in job if is_alive(process)]
    _send(job + descendants(job), signal.SIGKILL)


def _send(processes: list[int], number: int) -> None:
    for process in processes:
        with contextlib.suppress(OSError):
            os.kill(process, number)


def _others() -> set[int]:
    """Return every process that can be seen from here, but for this one."""
    names = os.listdir("/proc")  # noqa: PTH208
    return {int(name) for name in names if name.isdigit()} - {os.getpid()}


def _io_counts(process: int) -> tuple[int, ...]:
    """Return counts that any use of a file, a pipe or the output changes, and no heartbeat does.

    A notebook's kernel has a heartbeat even when it has hung. Its threads then wake each other,
    each time by one write and one read of an eventfd.
    """
    counts = read_numbers(Path(f"/proc/{process}/io"))
    if not counts:
        return ()
    return (
        counts["rchar"] - _EVENTFD_BYTES * counts["syscr"],
        counts["wchar"] - _EVENTFD_BYTES * counts["syscw"],
        counts["syscr"] - counts["syscw"],
    )


def _lineage(process: int) -> set[int]:
    """Return a process and its ancestors."""
    status = _status(process)
    if status is None:
        return set()
    return {process} | _lineage(status.parent)


def _status(process: int) -> _Status | None:
    # The fields after the program's name, as `man 5 proc` lists them.
    fields = read(Path(f"/proc/{process}/stat")).rpartition(")")[2].split()
    if not fields:
        return None
    return _Status(state=fields[0], parent=int(fields[1]), cpu_ticks=sum(map(int, fields[11:15])))
