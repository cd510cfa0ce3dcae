"""The scan of a step: its own file and the local code that it uses, or its compiled command."""

import os
import re
from collections import deque
from collections.abc import Callable
from functools import cache
from pathlib import Path

from elyra_shm.errors import printable
from elyra_shm.hints.files import read_code, read_file
from elyra_shm.hints.rules import CLIENT, LOCAL_RAY, RAY, Use
from elyra_shm.hints.source import MAIN, TOP, Block, Source
from elyra_shm.step import CodeScan

MAX_FILES = 100

#: A name in a file. MAIN stands for all of the file, and "" for all but its MAIN block.
_Name = tuple[Path, str]
#: Each use, and the first place that has it.
_Uses = dict[Use, str]

_FOLDERS_UP = 4
_MOST_NAME_PARTS = 10
_LONGEST_PATH = 100  # in a message
_LOOKS_LIKE_PYTHON = re.compile(r"^(?:import \w|from [\w.]+ import |def \w+\()", re.MULTILINE)
_UNKNOWN_FOLDER = re.compile(r".*[?$}][^/]*/")  # as in $HOME/a.py


def scan_command(command: tuple[str, ...]) -> CodeScan:
    """Scan a container's command. KFP puts a component's source there, as one argument."""
    programs = [word for word in command if _LOOKS_LIKE_PYTHON.search(word)]
    source = read_code(dict(enumerate(programs)), command)
    if isinstance(source, str):
        return CodeScan(gap=f"its command {source}")

    def uses_in(blocks: dict[str, Block]) -> _Uses:
        return {use: "in its command" for block in blocks.values() for use in block.uses}

    uses = _used_here(uses_in(source.blocks), lambda: uses_in(source.local_blocks))
    return _result(uses, "code in its command is not valid Python" if source.invalid else None)


def _used_here(everything: _Uses, find_local: Callable[[], _Uses]) -> _Uses:
    """Return the uses that are left once a cluster's client has handed its work over."""
    if CLIENT not in everything:
        return everything
    local = find_local()
    if LOCAL_RAY in local:  # so Ray's tasks run here too
        return everything
    return {use: place for use, place in local.items() if use != RAY}


def _result(uses: _Uses, gap: str | None) -> CodeScan:
    named: _Uses = {}
    for use, place in uses.items():
        if use != CLIENT:
            named.setdefault(RAY if use == LOCAL_RAY else use, place)
    found = tuple(f"{use.name} ({place})" for use, place in named.items())
    activity = next((use.activity for use in named), "")
    return CodeScan(found, gap, activity)


class FileScan:
    """Follows names from a node's file, the nearest first, and reads nothing outside `root`."""

    def __init__(self, start: Path, root: Path | None = None) -> None:
        self._start = Path(os.path.normpath(start.absolute()))
        self._root = root.resolve() if root else None
        # An image often has the whole project installed, so a notebook can import from its top.
        parents = self._start.parents[:_FOLDERS_UP]
        self._folders = [parent / inside for parent in parents for inside in ("", "src")]
        self._find = cache(self._locate)
        # Each walk starts these anew.
        self._is_local_only = False
        self._sources: dict[Path, Source] = {}
        self._uses: _Uses = {}
        self._gaps: list[str] = []

    def run(self) -> CodeScan:
        if self._start.suffix.lower() not in (".py", ".ipynb"):
            return CodeScan(gap=f"{self._where(self._start)} is not a Python script or a notebook")
        everything = self._walk(is_local_only=False)
        uses = _used_here(everything, lambda: self._walk(is_local_only=True))
        return _result(uses, next(iter(self._gaps), None))

    def _walk(self, *, is_local_only: bool) -> _Uses:
        """Return the uses that the node's file leads to, and note what could not be read."""
        self._is_local_only = is_local_only
        self._sources = {}
        self._uses = {}
        self._gaps = []
        pending = deque([(self._start, MAIN)])
        seen: set[_Name] = set()
        while pending:
            if len(self._sources) > MAX_FILES:
                self._gaps = [f"it uses more than {MAX_FILES} files"]
                break
            name = pending.popleft()
            if name not in seen:
                seen.add(name)
                pending += self._follow(*name)
        return self._uses

    def _follow(self, path: Path, name: str) -> list[_Name]:
        """Take in a name of a file, and return those that it leads to."""
        if path not in self._sources:
            self._sources[path] = self._read(path)
        source = self._sources[path]
        blocks = source.local_blocks if self._is_local_only else source.blocks
        if name in (MAIN, ""):
            entered = [block for key, block in blocks.items() if key != MAIN]
            if name in blocks:
                entered.append(blocks[name])
            return [found for block in entered for found in self._enter(path, block)]
        head, dot, rest = name.partition(".")
        if head in source.imports:
            return self._import(path, source.imports[head] + dot + rest)
        if head in blocks:
            return [(path, head)] if rest else self._enter(path, blocks[head])
        stars = [each for each in source.imports if each.endswith("*")]
        return [(module, head) for star in stars for module, _ in self._import(path, star)]

    def _enter(self, path: Path, block: Block) -> list[_Name]:
        for use, place in block.uses.items():
            self._uses.setdefault(use, self._where(path, place))
        names = [(path, name) for name in sorted(block.names)]
        for script, place in block.runs.items():
            if found := self._find(path.parent, _UNKNOWN_FOLDER.sub("", script)):
                names.append((found, MAIN))
            else:
                gap = f"runs {printable(script[-_LONGEST_PATH:])}, which was not found"
                self._gaps.append(f"{self._where(path, place)} {gap}")
        return names

    def _import(self, importer: Path, name: str) -> list[_Name]:
        """Return the local module that a dotted name starts with, and the name within it."""
        folder = importer.parent
        parts = name.lstrip(".").split(".")[:_MOST_NAME_PARTS]
        dots = len(name) - len(name.lstrip("."))
        if dots:
            package = f"{folder}/" + "../" * (dots - 1)
            fewest_parts = 0  # as the name may be in the package's own __init__.py
        elif self._find(folder, parts[0]) or self._find(folder, f"{parts[0]}.py"):
            package = ""
            fewest_parts = 1
        else:
            return []  # as for most names, which are of installed packages
        for length in reversed(range(fewest_parts, len(parts) + 1)):
            module = package + "/".join(parts[:length])
            inner_name = parts[length] if length < len(parts) else ""
            for file in (f"{module}/__init__.py", f"{module}.py"):
                if found := self._find(folder, file):
                    return [(found, TOP), (found, inner_name)]
        return []

    def _locate(self, near: Path, name: str) -> Path | None:
        """Return the first path of this name that we may read, looking in `near` first."""
        for folder in [near, *self._folders]:
            path = os.path.normpath(folder / name)
            if os.path.exists(path) and self._may_read(Path(path)):  # noqa: PTH110 (Path's raises)
                return Path(path)
        return None

    def _may_read(self, path: Path) -> bool:
        try:
            return not self._root or Path(os.path.realpath(path)).is_relative_to(self._root)
        except ValueError:  # no file can have this name
            return False

    def _read(self, path: Path) -> Source:
        source = read_file(path) if self._may_read(path) else "is outside the server's root"
        if isinstance(source, str):
            self._gaps.append(f"{self._where(path)} {source}")
            return Source()
        if source.invalid:
            self._gaps.append(f"{self._where(path, source.invalid)} is not valid Python")
        return source

    def _where(self, path: Path, place: int = 0) -> str:
        """Return "train.py", "train.py:14", "cell 7" or "cell 7 of other.ipynb"."""
        relative = os.path.relpath(path, self._start.parent)
        name = printable(re.sub(r"^(\.\./)+", "", relative)[-_LONGEST_PATH:])
        if not place:
            return name
        if path.suffix.lower() != ".ipynb":
            return f"{name}:{place}"
        return f"cell {place}" if path == self._start else f"cell {place} of {name}"
