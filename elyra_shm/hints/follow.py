"""The scan of a step: its own file and the local code that it uses, or its compiled command."""

import os
import re
from functools import cache
from pathlib import Path

from elyra_shm.errors import printable
from elyra_shm.hints.files import read_code, read_file
from elyra_shm.hints.reader import MAIN, TOP, Block, Source
from elyra_shm.hints.rules import CLIENT, Use
from elyra_shm.step import CodeScan

MAX_FILES = 100
_LOOKS_LIKE_PYTHON = re.compile(r"^(?:import \w|from [\w.]+ import |def \w+\()", re.MULTILINE)


def scan_command(command: tuple[str, ...]) -> CodeScan:
    """Scan a container's command. KFP puts a component's source there, as one argument."""
    source = read_code(dict(enumerate(filter(_LOOKS_LIKE_PYTHON.search, command))), command)
    if isinstance(source, str):
        return CodeScan(gap=f"its command {source}")
    uses = {use: "in its command" for block in source.blocks.values() for use in block.uses}
    return _result(uses, ["code in its command is not valid Python"] if source.invalid else [])


def _result(uses: dict[Use, str], gaps: list[str]) -> CodeScan:
    if CLIENT in uses:
        return CodeScan()
    found = tuple(f"{name} ({place})" for (name, _), place in uses.items())
    return CodeScan(found, gaps[0] if gaps else None, next((does for _, does in uses), ""))


class FileScan:
    """Follows names from a node's file, the nearest first, and reads nothing outside `root`."""

    def __init__(self, start: Path, root: Path | None = None) -> None:
        self._start, self._root = Path(os.path.normpath(start.absolute())), root and root.resolve()
        # An image often has the whole project installed, so a notebook can import from its top.
        self._folders = [p / sub for p in self._start.parents[:4] for sub in ("", "src")]
        self._open, self._find = cache(self._read), cache(self._locate)
        self._uses: dict[Use, str] = {}
        self._gaps: list[str] = []

    def run(self) -> CodeScan:
        if self._start.suffix.lower() not in (".py", ".ipynb"):
            return CodeScan(gap=f"{self._where(self._start)} is not a Python script or a notebook")
        names, seen = [(self._start, MAIN)], set()
        for path, name in names:
            if self._open.cache_info().currsize > MAX_FILES:
                return _result(self._uses, [f"it uses more than {MAX_FILES} files"])
            if (path, name) not in seen:
                seen.add((path, name))
                names += self._follow(path, self._open(path), name)
        return _result(self._uses, self._gaps)

    def _follow(self, path: Path, source: Source, name: str) -> list[tuple[Path, str]]:
        """Take in a name of a file, and return those it leads to. MAIN is all, "" all but MAIN."""
        head, dot, rest = name.partition(".")
        if name in (MAIN, ""):
            blocks = [*(each for each in source.blocks if each != MAIN), name]
            return [n for b in blocks for n in self._enter(path, source.blocks.get(b, Block()))]
        if head in source.imports:
            return self._import(path, source.imports[head] + dot + rest)
        if head in source.blocks:
            return [(path, head)] if rest else self._enter(path, source.blocks[head])
        stars = [each for each in source.imports if each.endswith("*")]
        return [(found, head) for star in stars for found, _ in self._import(path, star)]

    def _enter(self, path: Path, block: Block) -> list[tuple[Path, str]]:
        for use, place in block.uses.items():
            self._uses.setdefault(use, self._where(path, place))
        names = [(path, name) for name in sorted(block.names)]
        for script, place in block.runs.items():
            if found := self._find(path.parent, re.sub(r".*[?$}][^/]*/", "", script)):  # $HOME/a.py
                names.append((found, MAIN))
            else:
                gap = f"runs {printable(script[-100:])}, which was not found"
                self._gaps.append(f"{self._where(path, place)} {gap}")
        return names

    def _import(self, importer: Path, name: str) -> list[tuple[Path, str]]:
        """Return the local module that a dotted name starts with, and the name within it."""
        parts = name.lstrip(".").split(".")[:10]
        dots = len(name) - len(name.lstrip("."))
        if not dots and not any(self._find(importer.parent, parts[0] + e) for e in ("", ".py")):
            return []  # as for most names, which are of installed packages
        package = f"{importer.parent}/" + "../" * (dots - 1) if dots else ""
        for length in range(len(parts), -1 if dots else 0, -1):
            for ending in ("/__init__.py", ".py"):
                if found := self._find(
                    importer.parent, package + "/".join(parts[:length]) + ending
                ):
                    return [(found, TOP), (found, "".join(parts[length : length + 1]))]
        return []

    def _locate(self, near: Path, name: str) -> Path | None:
        paths = (os.path.normpath(each / name) for each in [near, *self._folders])
        return next(filter(self._may_read, map(Path, filter(os.path.exists, paths))), None)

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
        name = printable(re.sub(r"^(\.\./)+", "", os.path.relpath(path, self._start.parent))[-100:])
        if place and path.suffix.lower() == ".ipynb":
            return f"cell {place}" + ("" if path == self._start else f" of {name}")
        return f"{name}:{place}" if place else name
