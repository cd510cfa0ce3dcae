"""A job's use of /dev/shm: how much, over time, and what was refused. Amounts are in bytes."""

from __future__ import annotations

import contextlib
import itertools
import os
from collections.abc import Callable, Iterable
from typing import NamedTuple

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
        """Take in a sample that was taken this long after the start."""
        while seconds >= self.slot_seconds * self._most_points:
            self._merge_pairs()
        slot = int(seconds / self.slot_seconds)
        while len(self.points) < slot:  # a slot with no sample has the one before it
            self.points.append(self.latest)
        if len(self.points) == slot:
            self.points.append(used)
        else:
            self.points[slot] = max(self.points[slot], used)
        self.latest = used

    def _merge_pairs(self) -> None:
        starts = range(0, len(self.points), 2)
        self.points = [max(self.points[start : start + 2]) for start in starts]
        self.slot_seconds *= 2

    @property
    def peak(self) -> int:
        return max(self.points, default=0)


class Shm:
    """A job's use of /dev/shm.

    What is in it at the start belongs to others, unless the job has `already_started`.
    """

    def __init__(self, *, already_started: bool = False) -> None:
        self._folder = os.open("/dev/shm", os.O_RDONLY)
        start = os.fstatvfs(self._folder)
        self._block_size = start.f_frsize
        self.size = start.f_blocks * self._block_size
        #: What the job can have.
        self.room = self.size if already_started else start.f_bfree * self._block_size
        #: The most that `used` has returned.
        self.peak = 0

    def used(self) -> int:
        """Return the bytes in use now. It takes one system call."""
        # Not from a listing, because PyTorch unlinks its files.
        free = os.fstatvfs(self._folder).f_bfree * self._block_size
        used = max(0, self.room - free)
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


class _Unfit(NamedTuple):
    """An empty file that /dev/shm has no room for."""

    size: int
    #: Whether its name shows that it was refused, and is not merely sparse.
    is_sure: bool


class Refusals:
    """The largest allocations that /dev/shm has refused, or may have.

    A refusal leaves a file with a size and no blocks, and no other trace. A sparse file looks the
    same, until it is mapped or gains a block. So only a name that tells whose it is makes it sure.
    """

    def __init__(self, shm: Shm, processes: Callable[[], Iterable[int]]) -> None:
        self._shm = shm
        self._processes = processes
        # As of the last look, by inode: the empty files, whether each that had lasted was mapped,
        # and those that did not fit.
        self._empty: set[int] = set()
        self._is_mapped: dict[int, bool] = {}
        self._unfit: dict[int, _Unfit] = {}
        self._deleted_sure = 0
        #: The largest that is sure.
        self.sure = 0
        #: The largest that was deleted while it was empty.
        self.deleted = 0
        #: The largest of any kind.
        self.possible = 0

    def look(self, files: dict[str, os.stat_result], *, ended: bool) -> None:
        """Take in a listing of the job's files."""
        present = {file.st_ino for file in files.values()}
        for inode in self._unfit.keys() - present:
            gone = self._unfit[inode]
            self.deleted = max(self.deleted, gone.size)
            if gone.is_sure:
                self._deleted_sure = max(self._deleted_sure, gone.size)

        suspects = self._suspects(files, ended)
        named = [file for name, file in suspects.items() if name.startswith(_ALLOCATED_AT_ONCE)]
        self._unfit = self._unfit_among(list(suspects.values()), is_sure=False)
        self._unfit.update(self._unfit_among(named, is_sure=True))

        self.sure = self._deleted_sure
        self.possible = self.deleted
        for unfit in self._unfit.values():
            self.possible = max(self.possible, unfit.size)
            if unfit.is_sure:
                self.sure = max(self.sure, unfit.size)

    def _unfit_among(self, files: list[os.stat_result], *, is_sure: bool) -> dict[int, _Unfit]:
        """Return these empty files by inode, or none if they all fit and were only interrupted."""
        needed = self._shm.peak + sum(file.st_size for file in files)
        has_no_limit = self._shm.room == 0
        if has_no_limit or needed <= self._shm.room:
            return {}
        return {file.st_ino: _Unfit(file.st_size, is_sure) for file in files}

    def _suspects(self, files: dict[str, os.stat_result], ended: bool) -> dict[str, os.stat_result]:
        """Return the empty files that are not known to be sparse."""
        empty = {name: file for name, file in files.items() if file.st_size and not file.st_blocks}
        # At first sight, an allocation may be under way.
        lasting = {
            name: file for name, file in empty.items() if ended or file.st_ino in self._empty
        }
        self._empty = {file.st_ino for file in empty.values()}
        self._note_mappings(lasting)
        return {
            name: file
            for name, file in lasting.items()
            if not self._is_mapped[file.st_ino] and not name.startswith(_NEVER_ALLOCATED)
        }

    def _note_mappings(self, files: dict[str, os.stat_result]) -> None:
        """Note whether each file is mapped. Reading maps is slow, so it is done once for a file."""
        known = self._is_mapped
        has_new_file = any(file.st_ino not in known for file in files.values())
        mapped = mapped_files(self._processes()) if has_new_file else set()
        self._is_mapped = {
            file.st_ino: known.get(file.st_ino, name in mapped) for name, file in files.items()
        }
