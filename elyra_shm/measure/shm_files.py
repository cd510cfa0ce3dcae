"""The job's named files in /dev/shm, which tell what the count of free blocks cannot."""

import contextlib
import itertools
import os
import re
from collections.abc import Iterable
from pathlib import Path

_SHM = Path("/dev/shm")
_MOST_FILES = 2000  # looked at in one listing


class ShmFiles:
    """Files count as the job's if its user made or changed them after this object was made."""

    def __init__(self) -> None:
        self._older = {name: file.st_ctime_ns for name, file in _listing().items()}
        self._seen: set[str] = set()
        #: The bytes in them at the last look. That includes a file of an earlier run, reused.
        self.held = 0
        #: The bytes that they reserve and have not touched, as a ring buffer does at first.
        self.untouched = 0

    def look(self, *, ended: bool = False) -> None:
        files = {n: f for n, f in _listing().items() if f.st_ctime_ns != self._older.get(n)}
        self.held = sum(file.st_blocks * 512 for file in files.values())
        # At first sight, a file may be in the middle of being filled.
        lasting = [file for name, file in files.items() if ended or name in self._seen]
        # One larger than the machine's memory, as LMDB makes, was never meant to be filled.
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        gaps = (file.st_size - file.st_blocks * 512 for file in lasting if file.st_size < memory)
        self.untouched = sum(max(0, gap) for gap in gaps)
        self._seen = set(files)

    def made_by(self, processes: Iterable[int]) -> list[Path]:
        """Return the new files that these processes have open or mapped."""
        new = [_SHM / name for name in _listing() if name not in self._older]
        paths: set[str] = set()
        for pid in processes if new else ():
            with contextlib.suppress(OSError):
                maps = Path(f"/proc/{pid}/maps").read_text(errors="replace")
                paths.update(re.findall(r" (/dev/shm/.*)", maps))
                paths.update(map(os.path.realpath, Path(f"/proc/{pid}/fd").iterdir()))
        return [path for path in new if str(path) in paths]


def _listing() -> dict[str, os.stat_result]:
    found = {}
    with os.scandir(_SHM) as entries:
        for entry in itertools.islice(entries, _MOST_FILES):
            with contextlib.suppress(OSError):
                file = entry.stat(follow_symlinks=False)
                if entry.is_file(follow_symlinks=False) and file.st_uid == os.geteuid():
                    found[entry.name] = file
    return found
