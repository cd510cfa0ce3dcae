"""Which files Elyra packs for a node, by the rules of its `create_temp_archive`."""

import fnmatch
import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

MOST_ENTRIES = 20_000

_WILDCARD = re.compile(r"[*?\[]")


class TooManyFiles(Exception):
    """More than MOST_ENTRIES files and folders would have to be looked at."""


@dataclass(frozen=True)
class _Listing:
    """What one folder holds, by paths from the node's folder."""

    files: frozenset[str]
    folders: frozenset[str]


class NodeFolder:
    """The folder of a node's file. Each subfolder is listed once, for all the nodes in it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._listings: dict[str, _Listing] = {}
        self._matches: dict[tuple[frozenset[str], str], list[str]] = {}

    def packed(self, patterns: Collection[str], is_recursive: bool) -> set[str]:
        """Return the files that a node's dependencies take in, or raise TooManyFiles or OSError."""
        found: set[str] = set()
        entries = 0
        waiting = [""] if patterns else []
        while waiting:
            folder = waiting.pop()
            listing = self._listing(folder)
            entries += len(listing.files) + len(listing.folders)
            if entries > MOST_ENTRIES:
                raise TooManyFiles
            for pattern in patterns:
                found.update(self._files_matching(folder, pattern))
            if is_recursive:
                waiting += listing.folders
            elif "*" not in patterns:  # that one keeps Elyra out of every subfolder
                waiting += self._folders_named(listing, patterns)
        return found

    def _files_matching(self, folder: str, pattern: str) -> list[str]:
        files = self._listing(folder).files
        found = self._matching(files, pattern)
        matches_in_any_folder = "/" not in pattern and _WILDCARD.search(pattern)
        if folder and matches_in_any_folder:
            literal_folder = _WILDCARD.sub(r"[\g<0>]", folder)
            return found + self._matching(files, f"{literal_folder}/{pattern}")
        return found

    def _folders_named(self, listing: _Listing, patterns: Collection[str]) -> set[str]:
        """Return the subfolders that a pattern matches, or passes through."""
        found: set[str] = set()
        for pattern in patterns:
            found.update(self._matching(listing.folders, pattern))
            on_the_way = {pattern[: slash.start()] for slash in re.finditer("/", pattern)}
            found.update(on_the_way & listing.folders)
        return found

    def _matching(self, paths: frozenset[str], pattern: str) -> list[str]:
        """Return the paths that match. As in Elyra, a `*` matches a slash too."""
        if not _WILDCARD.search(pattern):
            return [pattern] if pattern in paths else []
        if (paths, pattern) not in self._matches:
            self._matches[paths, pattern] = fnmatch.filter(paths, pattern)
        return self._matches[paths, pattern]

    def _listing(self, folder: str) -> _Listing:
        if folder not in self._listings:
            self._listings[folder] = self._list(folder)
        return self._listings[folder]

    def _list(self, folder: str) -> _Listing:
        prefix = f"{folder}/" if folder else ""
        files = []
        folders = []
        with os.scandir(self._path / folder) as entries:
            for count, entry in enumerate(entries):
                if count > MOST_ENTRIES:
                    raise TooManyFiles
                if not entry.is_dir():
                    files.append(prefix + entry.name)
                elif not entry.name.startswith("."):
                    folders.append(prefix + entry.name)
        return _Listing(frozenset(files), frozenset(folders))
