"""The job's named files in /dev/shm, which tell what the count of free blocks cannot."""

import contextlib
import os
from collections.abc import Collection
from pathlib import Path

from elyra_shm.pod.processes import mapped_files
from elyra_shm.pod.shm import list_files


class ShmFiles:
    """Files count as the job's if its user made or changed them after this object was made."""

    def __init__(self) -> None:
        self._older = {name: file.st_ctime_ns for name, file in list_files().items()}
        self._seen: set[str] = set()
        #: The bytes in them at the last look. That includes a file of an earlier run, reused.
        self.held = 0
        #: The bytes that they reserve and have not touched, as a ring buffer does at first.
        self.untouched = 0

    def look(self, *, ended: bool = False) -> dict[str, os.stat_result]:
        """Return the job's files by name, and take stock of them."""
        files = {n: f for n, f in list_files().items() if f.st_ctime_ns != self._older.get(n)}
        self.held = sum(file.st_blocks * 512 for file in files.values())
        # At first sight, a file may be in the middle of being filled.
        lasting = [file for name, file in files.items() if ended or name in self._seen]
        # One larger than the machine's memory, as LMDB makes, was never meant to be filled.
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        gaps = (file.st_size - file.st_blocks * 512 for file in lasting if file.st_size < memory)
        self.untouched = sum(max(0, gap) for gap in gaps)
        self._seen = set(files)
        return files

    def made_by(self, processes: Collection[int]) -> list[Path]:
        """Return the new files that these processes have open or mapped."""
        paths = {f"/dev/shm/{name}" for name in mapped_files(processes)}
        for pid in processes:
            with contextlib.suppress(OSError):
                paths.update(map(os.path.realpath, Path(f"/proc/{pid}/fd").iterdir()))
        new = (Path("/dev/shm", name) for name in list_files() if name not in self._older)
        return [path for path in new if str(path) in paths]
