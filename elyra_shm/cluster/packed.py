"""Which files Elyra packs for a node, by the rules of its `create_temp_archive`."""

import fnmatch
import os
import re
import sys
from bisect import bisect_left, bisect_right
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

MOST_ENTRIES = 20_000

_WILDCARD = re.compile(r"[*?\[]")
_LAST_CHARACTER = chr(sys.maxunicode)


class TooManyFiles(Exception):
    """More than MOST_ENTRIES files and folders would have to be looked at."""


@dataclass(frozen=True)
class _Listing:
    """What one folder holds, in order, by paths from the node's folder."""

    files: list[str]
    folders: list[str]


class NodeFolder:
    """The folder of a node's file. Each subfolder is listed once, for all the nodes in it.

    Its methods raise TooManyFiles or OSError.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._listings: dict[str, _Listing] = {}

    def entered(self, patterns: Collection[str], is_recursive: bool) -> frozenset[str]:
        """Return the folders that Elyra looks in for a node's dependencies. This one is ""."""
        found = []
        entries = 0
        waiting = [""]
        while waiting:
            found.append(waiting.pop())
            listing = self._listing(found[-1])
            entries += len(listing.files) + len(listing.folders)
            if entries > MOST_ENTRIES:
                raise TooManyFiles
            if is_recursive:
                waiting += listing.folders
            elif "*" not in patterns:  # that one keeps Elyra out of every subfolder
                waiting += _folders_named(listing.folders, patterns)
        return frozenset(found)

    def packed(self, pattern: str, folders: Collection[str]) -> set[str]:
        """Return the files that one dependency takes in, from the folders that are entered."""
        is_for_any_folder = "/" not in pattern and _WILDCARD.search(pattern)
        found: set[str] = set()
        for folder in folders:
            files = self._listing(folder).files
            found.update(_matching(files, pattern))
            if folder and is_for_any_folder:
                literal_folder = _WILDCARD.sub(r"[\g<0>]", folder)
                found.update(_matching(files, f"{literal_folder}/{pattern}"))
        return found

    def _listing(self, folder: str) -> _Listing:
        if folder not in self._listings:
            self._listings[folder] = self._list(folder)
        return self._listings[folder]

    def _list(self, folder: str) -> _Listing:
        prefix = f"{folder}/" if folder else ""
        files: list[str] = []
        folders: list[str] = []
        with os.scandir(self._path / folder) as entries:
            for entry in entries:
                if len(files) + len(folders) > MOST_ENTRIES:
                    break  # `entered` refuses it
                if not entry.is_dir():
                    files.append(prefix + entry.name)
                elif not entry.name.startswith("."):
                    folders.append(prefix + entry.name)
        return _Listing(sorted(files), sorted(folders))


def _folders_named(folders: list[str], patterns: Collection[str]) -> set[str]:
    """Return the folders that a pattern matches, or passes through."""
    found: set[str] = set()
    for pattern in patterns:
        found.update(_matching(folders, pattern))
        for slash in re.finditer("/", pattern):
            found.update(_equal_to(folders, pattern[: slash.start()]))
    return found


def _matching(paths: list[str], pattern: str) -> list[str]:
    """Return those of the sorted paths that match. As in Elyra, a `*` matches a slash too."""
    wildcard = _WILDCARD.search(pattern)
    if not wildcard:
        return _equal_to(paths, pattern)
    start = pattern[: wildcard.start()]
    first = bisect_left(paths, start)
    end = bisect_left(paths, start + _LAST_CHARACTER)
    return fnmatch.filter(paths[first:end], pattern)


def _equal_to(paths: list[str], path: str) -> list[str]:
    return paths[bisect_left(paths, path) : bisect_right(paths, path)]
