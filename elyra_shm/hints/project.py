"""The files around a step's file: finding them within limits, and knowing when they change."""

import fnmatch
import math
import os
import stat
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from elyra_shm.hints.facts import UNKNOWN_WORD, Place, Source
from elyra_shm.hints.sources import Stamp, Unreadable, read_source, source_of, stamp_of

MAX_FILES = 300
MAX_BYTES = 8_000_000  # not counting notebooks, which are mostly outputs
_MAX_LOOKS = 20_000
_MAX_FOLDERS = 40
_MAX_PARENTS = 4
_MAX_ENTRIES = 1000
_TOP_MARKS = (".git", "pyproject.toml", "setup.py")


class LimitReached(Exception):
    """The step uses more than any scan reads."""


class OverBudget(Exception):
    """The step's files are larger than this scan was allowed to read."""


class File(NamedTuple):
    path: Path
    source: Source
    #: For code that stands inside another file: where.
    origin: "tuple[File, Place] | None" = None


class Project:
    """Reads nothing outside `root`. With no `folder`, it reads nothing at all."""

    def __init__(self, folder: Path | None, root: Path | None, budget: float = math.inf) -> None:
        self._budget = budget
        self._root = root and root.resolve()
        self._has_disk = folder is not None
        #: Each path that was looked at. A scan holds for as long as these stay as they are.
        self.stamps: dict[Path, Stamp | None] = {}
        #: Where modules and scripts are looked for, the nearest first.
        self.folders: list[Path] = []
        self._written: dict[Path, tuple[str, File, Place]] = {}
        self._files: dict[tuple[Path, str], File] = {}
        self._bytes = 0
        # An image often has the whole project installed, so a notebook can import from its top.
        for parent in [folder, *folder.parents][: _MAX_PARENTS + 1] if folder else ():
            self.add_folder(parent)
            if any(self._stamp(parent / mark) for mark in _TOP_MARKS):
                self.add_folder(parent / "src")
                break

    def add_folder(self, folder: Path) -> None:
        if folder not in self.folders and len(self.folders) < _MAX_FOLDERS:
            self.folders.append(folder)

    def is_folder(self, path: Path) -> bool:
        if stamp := self._stamp(path):
            return stat.S_ISDIR(stamp.mode)
        return any(path in written.parents for written in self._written)

    def exists(self, path: Path) -> bool:
        return path in self._written or self._stamp(path) is not None

    def find(self, name: str, near: Path) -> Path | None:
        """Return what a path in the code names. Its start may be one that only a run would tell."""
        tail = name.rpartition(UNKNOWN_WORD)[2].rpartition("}")[2]
        tail = tail.partition("/")[2] if tail != name or name.startswith("$") else name
        paths = (clean(folder / tail) for folder in [near, *self.folders]) if tail else ()
        return next(filter(self.exists, paths), None)

    def matches(self, folder: Path, pattern: str, depth: int = 3) -> Iterator[Path]:
        """Yield the files that one of Elyra's patterns names, those of a folder included."""
        head, _, rest = pattern[:500].strip().strip("/").partition("/")
        is_plain = not set(head) & set("*?[")
        for name in [head] if is_plain else fnmatch.filter(self._names_in(folder), head):
            path = clean(folder / name)
            if not self.is_folder(path):
                yield from [path] if not rest and self.exists(path) else ()
            elif depth:
                yield from self.matches(path, rest or "*", depth - 1)

    def open(self, path: Path, kind: str) -> File:
        """Return a file's facts. Raises Unreadable, LimitReached or OverBudget."""
        if (path, kind) not in self._files:
            if path in self._written:
                content, writer, place = self._written[path]
                self._files[path, kind] = self.inline(content, kind, (writer, place), path)
            else:
                self._files[path, kind] = self._read(path, kind)
        return self._files[path, kind]

    def inline(self, code: str, kind: str, origin: tuple[File, Place], path: Path) -> File:
        self._count(len(code))
        return File(path, source_of(code, kind), origin)

    def _read(self, path: Path, kind: str) -> File:
        if not (stamp := self._stamp(path)):
            raise Unreadable(
                "is missing" if self._is_inside(path) else "is outside the server's root"
            )
        self._budget -= stamp.size
        if self._budget < 0:
            raise OverBudget
        file = File(path, read_source(path, stamp, kind))
        self._count(0 if kind == "notebook" else stamp.size)
        for name, (content, cell) in islice(file.source.written.items(), MAX_FILES):
            self._written[clean(path.parent / name)] = content, file, Place(1, cell)
        return file

    def _count(self, size: int) -> None:
        self._bytes += size
        if self._bytes > MAX_BYTES or len(self._files) >= MAX_FILES:
            raise LimitReached

    def _stamp(self, path: Path) -> Stamp | None:
        if not self._has_disk:
            return None
        if path not in self.stamps:
            if len(self.stamps) >= _MAX_LOOKS:
                raise LimitReached
            self.stamps[path] = stamp_of(path)
        return self.stamps[path] if self.stamps[path] and self._is_inside(path) else None

    def _is_inside(self, path: Path) -> bool:
        try:
            return not self._root or path.resolve().is_relative_to(self._root)
        except (OSError, ValueError, RuntimeError):
            return False

    def _names_in(self, folder: Path) -> list[str]:
        if not self._stamp(folder):
            return []
        try:
            with os.scandir(folder) as entries:
                names = [entry.name for entry in islice(entries, _MAX_ENTRIES)]
        except OSError:
            return []
        return sorted(name for name in names if not name.startswith("."))


def clean(path: Path) -> Path:
    return Path(os.path.normpath(path))
