"""The step's processes, from /proc: an image need not have psutil."""

from __future__ import annotations

import contextlib
import os
import re
import signal
import time
from collections.abc import Iterable
from pathlib import Path

GRACE_SECONDS = 10  # the step's shell waits 20 s for us after we end its job


def read(path: Path) -> str:
    """Return a kernel file's text, or nothing if it is gone or forbidden."""
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""


def is_alive(process: int) -> bool:
    """Return whether a process exists and is no zombie."""
    return _stat(process)[:1] not in ([], ["Z"])


def descendants(ancestors: Iterable[int]) -> list[int]:
    """Return the descendants of these processes, but for this one, with parents first."""
    children: dict[int, list[int]] = {}
    for process in _others():
        if fields := _stat(process):
            children.setdefault(int(fields[1]), []).append(process)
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


def activity(processes: Iterable[int]) -> tuple[float, set[int]]:
    """Return their CPU seconds, with their ended children's, and those that run or await a disk."""
    stats = {process: _stat(process) for process in processes}
    ticks = sum(int(field) for fields in stats.values() for field in fields[11:15])
    working = {process for process, fields in stats.items() if fields[:1] in (["R"], ["D"])}
    return ticks / os.sysconf("SC_CLK_TCK"), working


def mapped_files(processes: Iterable[int]) -> set[str]:
    """Return the names of the files in /dev/shm that these processes have mapped."""
    maps = (read(Path(f"/proc/{process}/maps")) for process in processes)
    return {name for text in maps for name in re.findall(r" /dev/shm/(.*)", text)}


def end_job(shell: int) -> None:
    """Send SIGTERM to a shell's descendants, and SIGKILL to those that outlast the grace."""
    job, deadline = descendants([shell]), time.monotonic() + GRACE_SECONDS
    _send(job, signal.SIGTERM)
    while (job := list(filter(is_alive, job))) and time.monotonic() < deadline:
        time.sleep(0.1)
    _send(job + descendants(job), signal.SIGKILL)


def _send(processes: list[int], number: int) -> None:
    for process in processes:
        with contextlib.suppress(OSError):
            os.kill(process, number)


def _others() -> set[int]:
    return set(map(int, filter(str.isdigit, os.listdir("/proc")))) - {os.getpid()}  # noqa: PTH208


def _stat(process: int) -> list[str]:
    return read(Path(f"/proc/{process}/stat")).rpartition(")")[2].split()
