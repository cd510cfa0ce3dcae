"""A job's use of /dev/shm: how much, over time, and what was refused. Amounts are in bytes."""

from __future__ import annotations

import contextlib
import itertools
import os
from collections.abc import Callable, Iterable

from elyra_shm.pod.processes import mapped_files

_MOST_FILES = 2000  # looked at in one listing
_ALLOCATED_AT_ONCE = ("torch_", "nccl-")
_NEVER_ALLOCATED = "psm_"  # Python's SharedMemory


class Curve:
    """The most in use in each of a bounded number of equal slots of time, which widen."""

    def __init__(self, most_points: int = 512) -> None:
        self._most_points = most_points
        self.points: list[int] = []
        self.latest = 0
        self.slot_seconds = 0.125

    def add(self, seconds: float, used: int) -> None:
        while seconds >= self.slot_seconds * self._most_points:
            self.points = [max(self.points[i : i + 2]) for i in range(0, len(self.points), 2)]
            self.slot_seconds *= 2
        slot = int(seconds / self.slot_seconds)
        self.points += [self.latest] * (slot - len(self.points))
        self.points[slot:] = [max([used, *self.points[slot:]])]
        self.latest = used

    @property
    def peak(self) -> int:
        return max(self.points, default=0)


class Shm:
    """What is in /dev/shm at the start belongs to others, unless the job has `already_started`."""

    def __init__(self, *, already_started: bool = False) -> None:
        self._folder = os.open("/dev/shm", os.O_RDONLY)
        self._start = os.fstatvfs(self._folder)
        self.size = self._start.f_blocks * self._start.f_frsize
        #: What the job can have.
        self.room = self.size if already_started else self._start.f_bfree * self._start.f_frsize
        #: The most that `used` has returned.
        self.peak = 0

    def used(self) -> int:
        """Return the bytes in use now. It takes one system call."""
        # Not from a listing, because PyTorch unlinks its files.
        used = max(0, self.room - os.fstatvfs(self._folder).f_bfree * self._start.f_frsize)
        self.peak = max(self.peak, used)
        return used


def list_files() -> dict[str, os.stat_result]:
    """Return this user's files at the top of /dev/shm, by name."""
    found = {}
    with os.scandir("/dev/shm") as entries:
        for entry in itertools.islice(entries, _MOST_FILES):
            with contextlib.suppress(OSError):
                file = entry.stat(follow_symlinks=False)
                if entry.is_file(follow_symlinks=False) and file.st_uid == os.geteuid():
                    found[entry.name] = file
    return found


class Refusals:
    """The largest allocations that /dev/shm has refused, or may have.

    A refusal leaves a file with a size and no blocks, and no other trace. A sparse file looks the
    same, until it is mapped or gains a block. So only a name that tells whose it is makes it sure.
    """

    def __init__(self, shm: Shm, processes: Callable[[], Iterable[int]]) -> None:
        self._shm, self._processes = shm, processes
        self._empty: set[int] = set()
        #: For each empty file that has lasted, by inode: whether it was mapped.
        self._is_mapped: dict[int, bool] = {}
        #: The empty files that do not fit: their sizes, and whether their names make it sure.
        self._unfit: dict[int, tuple[int, bool]] = {}
        self._deleted_sure = 0
        #: The largest that is sure, that was deleted while empty, and of any kind.
        self.sure = self.deleted = self.possible = 0

    def look(self, files: dict[str, os.stat_result], *, ended: bool) -> None:
        """Take in a listing of the job's files."""
        for inode in self._unfit.keys() - {file.st_ino for file in files.values()}:
            size, is_sure = self._unfit[inode]
            self.deleted = max(self.deleted, size)
            self._deleted_sure = max(self._deleted_sure, size * is_sure)
        suspects, self._unfit = self._suspects(files, ended), {}
        sure = {name: f for name, f in suspects.items() if name.startswith(_ALLOCATED_AT_ONCE)}
        for group, is_sure in ((suspects, False), (sure, True)):
            # If they would all have fitted, they were only interrupted.
            if self._shm.peak + sum(file.st_size for file in group.values()) > self._shm.room > 0:
                self._unfit.update({f.st_ino: (f.st_size, is_sure) for f in group.values()})
        unfit = self._unfit.values()
        self.sure = max([self._deleted_sure, *(size for size, is_sure in unfit if is_sure)])
        self.possible = max([self.deleted, *(size for size, _ in unfit)])

    def _suspects(self, files: dict[str, os.stat_result], ended: bool) -> dict[str, os.stat_result]:
        """Return the empty files that are not known to be sparse."""
        empty = {name: f for name, f in files.items() if f.st_size and not f.st_blocks}
        # At first sight, an allocation may be under way.
        lasting = {name: f for name, f in empty.items() if ended or f.st_ino in self._empty}
        self._empty, known = {file.st_ino for file in empty.values()}, self._is_mapped
        # Reading maps is slow, so it is done once for each file.
        is_news = any(file.st_ino not in known for file in lasting.values())
        mapped = mapped_files(self._processes()) if is_news else set()
        self._is_mapped = {f.st_ino: known.get(f.st_ino, n in mapped) for n, f in lasting.items()}
        return {
            name: file
            for name, file in lasting.items()
            if not self._is_mapped[file.st_ino] and not name.startswith(_NEVER_ALLOCATED)
        }
