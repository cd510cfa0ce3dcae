"""The hashes of the files that nodes take to the cluster."""

import os
import stat
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from elyra_shm.cluster.contents import Content, content_of, hash_of
from elyra_shm.cluster.packed import MOST_ENTRIES, NodeFolder, TooManyFiles
from elyra_shm.errors import quote
from elyra_shm.units import GB

MOST_BYTES = GB
# Beyond this many, a node's dependencies share one hash, to keep receipts small.
_MOST_NAMED = 50
_ALL_DEPENDENCIES = "one of its dependencies"


class Unreadable(Exception):
    """Its message says why a node's files cannot be hashed, as a clause with no whole path."""


@dataclass
class _Dependency:
    """What one entry of a node's dependencies takes in."""

    #: By path from the node's folder.
    hashes: dict[str, str]
    #: Why they are not known, if they are not.
    problem: str | None = None

    @cached_property
    def hash(self) -> str:
        return hash_of(self.hashes)


class NodeFiles:
    """The files of one pipeline's nodes at one moment. What nodes share is looked at once."""

    def __init__(self, folder: Path, root: Path | None) -> None:
        """Nodes name their files from `folder`. One that leads out of `root` is not read."""
        self._folder = folder
        self._root = root
        self._node_folder = cache(NodeFolder)
        self._entered = cache(self._find_entered)
        self._dependency = cache(self._read_dependency)

    def hash_of_file(self, filename: str) -> str:
        """Return the hash of a file that a node names."""
        path = self._located(filename)
        status = _status(str(path), path.name)
        if status.st_size > MOST_BYTES:
            raise Unreadable(f"{quote(path.name)} is larger than {MOST_BYTES // GB} GB")
        return _content(str(path), status, path.name).hash

    def hashes_of_dependencies(
        self, filename: str, patterns: frozenset[str], is_recursive: bool
    ) -> dict[str, str]:
        """Return the hashes of what Elyra packs beside a node's file, by paths from its folder."""
        if not patterns:
            return {}
        folder = self._located(filename).parent
        entered = self._entered(folder, patterns, is_recursive)
        found = [self._dependency(folder, pattern, entered) for pattern in sorted(patterns)]
        for each in found:
            if each.problem:
                raise Unreadable(each.problem)
        if sum(len(each.hashes) for each in found) > _MOST_NAMED:
            return {_ALL_DEPENDENCIES: hash_of([each.hash for each in found])}
        return {name: value for each in found for name, value in each.hashes.items()}

    def _located(self, filename: str) -> Path:
        path = (self._folder / filename).absolute()
        if self._root and not _is_within(path, self._root.absolute()):
            raise Unreadable(f"{quote(path.name)} is outside the workspace")
        return path

    def _find_entered(
        self, folder: Path, patterns: frozenset[str], is_recursive: bool
    ) -> frozenset[str]:
        try:
            return self._node_folder(folder).entered(patterns, is_recursive)
        except TooManyFiles:
            raise Unreadable(f"its folder has over {MOST_ENTRIES:,} files") from None
        except OSError as error:
            raise Unreadable(f"its folder cannot be read ({error.strerror})") from None

    def _read_dependency(self, folder: Path, pattern: str, entered: frozenset[str]) -> _Dependency:
        names = self._node_folder(folder).packed(pattern, entered)
        try:
            return _Dependency(_hashes(folder, names, pattern))
        except Unreadable as error:  # returned, so that the next node need not find it out again
            return _Dependency({}, str(error))


def _hashes(folder: Path, names: set[str], pattern: str) -> dict[str, str]:
    # What a node names outright counts, whatever it is.
    wanted = [name for name in sorted(names) if name == pattern or not _is_by_product(name)]
    statuses = {name: _status(f"{folder}/{name}", name) for name in wanted}
    if sum(status.st_size for status in statuses.values()) > MOST_BYTES:
        raise Unreadable(f"its dependency {quote(pattern)} is larger than {MOST_BYTES // GB} GB")
    hashes = {}
    for name, status in statuses.items():
        content = _content(f"{folder}/{name}", status, name)
        if name == pattern or not content.is_export:
            hashes[name] = content.hash
    return hashes


def _is_by_product(name: str) -> bool:
    """Whether a file changes when a size is stored, or when Python runs the code here."""
    return name.endswith(".pipeline") or "__pycache__" in name.split("/")


def _is_within(path: Path, root: Path) -> bool:
    """Whether a path is under the root as Elyra and Jupyter judge it, which follow links."""
    return Path(os.path.normpath(path)).is_relative_to(os.path.normpath(root))


def _status(path: str, name: str) -> os.stat_result:
    try:
        return os.stat(path)  # noqa: PTH116 (a Path costs more than the call, for each of thousands)
    except (OSError, ValueError):
        raise Unreadable(f"{quote(name)} is missing") from None


def _content(path: str, status: os.stat_result, name: str) -> Content:
    if not stat.S_ISREG(status.st_mode):  # reading a pipe would never end
        raise Unreadable(f"{quote(name)} is not a file")
    try:
        return content_of(path, status)
    except OSError as error:
        raise Unreadable(f"{quote(name)} cannot be read ({error.strerror})") from None
