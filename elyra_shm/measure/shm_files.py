"""The job's named files in /dev/shm, which tell what the count of free blocks cannot."""

import contextlib
import os
from collections.abc import Collection
from pathlib import Path

from elyra_shm.pod.processes import mapped_files
from elyra_shm.pod.shm import list_files

_BLOCK_BYTES = 512  # the unit of st_blocks


class ShmFiles:
    """The files that the job's user has made or changed since this object was made."""

    def __init__(self) -> None:
        #: When each file that was there before the job was last changed, by name.
        self._older = {name: file.st_ctime_ns for name, file in list_files().items()}
        self._seen: set[str] = set()
        #: The bytes in them at the last look. That includes a file of an earlier run, reused.
        self.held = 0
        #: The bytes that they reserve and have not touched, as a ring buffer does at first.
        self.untouched = 0

    def look(self, *, ended: bool = False) -> dict[str, os.stat_result]:
        """Return the job's files by name, and update `held` and `untouched`."""
        files = {
            name: file
            for name, file in list_files().items()
            if file.st_ctime_ns != self._older.get(name)
        }
        # At first sight, a file may be in the middle of being filled.
        lasting = [file for name, file in files.items() if ended or name in self._seen]
        self.held = sum(map(_held_bytes, files.values()))
        self.untouched = sum(map(_untouched_bytes, lasting))
        self._seen = set(files)
        return files

    def made_by(self, processes: Collection[int]) -> list[Path]:
        """Return the new files that these processes have open or mapped."""
        in_use = {f"/dev/shm/{name}" for name in mapped_files(processes)}
        for pid in processes:
            with contextlib.suppress(OSError):
                descriptors = Path(f"/proc/{pid}/fd").iterdir()
                in_use.update(map(os.path.realpath, descriptors))
        new = (Path("/dev/shm", name) for name in list_files() if name not in self._older)
        return [path for path in new if str(path) in in_use]


def _held_bytes(file: os.stat_result) -> int:
    return file.st_blocks * _BLOCK_BYTES


def _untouched_bytes(file: os.stat_result) -> int:
    machine_memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if file.st_size >= machine_memory:
        return 0  # such a file, as LMDB makes, was never meant to be filled
    return max(0, file.st_size - _held_bytes(file))
