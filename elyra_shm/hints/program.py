"""All that a step runs: its own file, and what that uses of the files around it."""

import os
import re
import sys
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from elyra_shm.errors import printable
from elyra_shm.hints.facts import (
    Binding,
    Block,
    Call,
    Config,
    Definition,
    Fact,
    Folder,
    Import,
    Mention,
    Place,
    Run,
)
from elyra_shm.hints.project import MAX_BYTES, MAX_FILES, File, LimitReached, Project
from elyra_shm.hints.shell import CODE_SUFFIXES, CONFIG_SUFFIXES
from elyra_shm.hints.sources import Unreadable, kind_of

# Methods that run although the user's code never names them.
_CALLED_BY_A_BASE = re.compile(r"\w*loaders?|setup|prepare_data|build_\w+|on_\w+|forward|run")
_MAX_NAME_PARTS = 12
_IN_COMMAND = "in its command"


class Site(NamedTuple):
    """A call that may run."""

    call: Call
    #: Its name as it was imported.
    name: str
    file: File
    place: Place


class Program:
    """A function runs if it is mentioned; or, with `only_calls`, if it is called by its name."""

    def __init__(self, project: Project, start: File, *, only_calls: bool = False) -> None:
        self.sites: list[Site] = []
        #: Those of the step's own file, named "import ray".
        self.imports: list[Site] = []
        self.bindings: dict[str, list[Binding]] = {}
        #: The packages and subpackages that it imports, and the names that its own code defines.
        self.libraries: set[str] = set()
        self.own_names: set[str] = set()
        #: Why something that it runs was not read.
        self.gap: str | None = None
        self._project, self._start, self._only_calls = project, start, only_calls
        self._queue: deque[tuple[File, Block]] = deque()
        self._reached: set[object] = set()
        self._attributes: set[str] = set()
        self._waiting_methods: dict[str, list[tuple[File, Block]]] = {}
        self._runs_unnamed_code = False

    def follow(self, dependencies: Sequence[str]) -> None:
        """Take in all that the starting file leads to."""
        try:
            self._run(self._start)
            code = self._take_dependencies(dependencies)
            self._drain()
            if self._runs_unnamed_code:  # then it may be any that came with the node
                for path in code:
                    self._run(self._open(path))
                self._drain()
        except LimitReached:
            self.gap = f"it uses more than {MAX_FILES} files or {MAX_BYTES:,} bytes of code"

    def where(self, file: File, place: Place) -> str:
        """Return "dataset.py:14", or "cell 7" in the step's own notebook."""
        if file.origin:
            return self.where(*file.origin)
        if not self._project.folders:
            return _IN_COMMAND
        name = self._name(file.path)
        if place.cell:
            return f"cell {place.cell}" + ("" if file is self._start else f" of {name}")
        return f"{name}:{place.line}"

    def _name(self, path: Path) -> str:
        return printable(re.sub(r"^(\.\./)+", "", os.path.relpath(path, self._start.path.parent)))

    def _take_dependencies(self, patterns: Sequence[str]) -> list[Path]:
        """Read the config files among a node's dependencies, and return the code."""
        folder = self._start.path.parent
        code = [folder / name for name in self._start.source.written]
        for path in (p for pattern in patterns for p in self._project.matches(folder, pattern)):
            if path.name.endswith(CODE_SUFFIXES):
                self._project.add_folder(path.parent)
                code.append(path)
            elif path.name.endswith(CONFIG_SUFFIXES):
                self._configure(path)
        return [path for path in code if path.name.endswith(CODE_SUFFIXES)]

    def _is_new(self, thing: object) -> bool:
        count = len(self._reached)
        self._reached.add(thing)
        return len(self._reached) > count

    def _reach(self, file: File, block: Block) -> None:
        if block and self._is_new(id(block)):
            self._queue.append((file, block))

    def _drain(self) -> None:
        while self._queue:
            file, block = self._queue.popleft()
            for fact, place in block.items():
                self._take(fact, file, place)

    def _take(self, fact: Fact, file: File, place: Place) -> None:
        match fact:
            case Mention(name):
                if not self._only_calls:
                    self._use(file, name)
                for attribute in name.split(".")[1:]:
                    self._attributes.add(attribute)
                    for method in self._waiting_methods.pop(attribute, ()):
                        self._reach(*method)
            case Call(name):
                self.sites.append(Site(fact, file.source.imported_name(name), file, place))
                if self._only_calls and not name.endswith(".remote"):
                    self._use(file, name)
            case Binding(key, value, strength):
                is_own = strength == "stated" and file is self._start
                binding = Binding(key, value, "own") if is_own else fact
                self.bindings.setdefault(key, []).append(binding)
            case Import(name):
                self.libraries.update(accumulate(name.split(".")[:2], "{}.{}".format))
                self._import(file, name)
                if file is self._start:
                    self.imports.append(Site(Call(name), f"import {name}", file, place))
            case Folder(name):
                if path := self._project.find(name, file.path.parent):
                    self._project.add_folder(path)
            case Config(name):
                if path := self._project.find(name.lstrip("/"), file.path.parent):
                    for each in self._project.matches(path.parent, path.name):
                        if each == path or each.name.endswith(CONFIG_SUFFIXES):
                            self._configure(each)
            case Run():
                self._launch(fact, file, place)

    def _launch(self, run: Run, file: File, place: Place) -> None:
        if run.kind == "python":
            self._run(self._project.inline(run.target, "python", (file, place), file.path))
        elif run.kind != "file":
            for name in (run.target, f"{run.target}.__main__"):
                module, rest = self._import(file, name)
                if module and not rest:
                    self._run(module, as_main=run.kind == "module")
            self._runs_unnamed_code |= "$" in run.target
        elif (path := self._project.find(run.target, file.path.parent)) and (
            not self._project.is_folder(path)
        ):
            self._project.add_folder(path.parent)
            self._run(self._open(path))
        elif self._project.folders:  # a compiled step's files are in its image
            self._runs_unnamed_code |= "$" in run.target or "{" in run.target
            if run.target.endswith(CODE_SUFFIXES):
                name = printable(run.target.rpartition("/")[2][-60:])
                self._note(f"{self.where(file, place)} runs {name}, which was not found")

    def _note(self, gap: str) -> None:
        self.gap = self.gap or gap

    def _open(self, path: Path) -> File | None:
        try:
            return self._project.open(path, kind_of(path.name))
        except Unreadable as problem:
            self._note(f"{self._name(path)} {problem}")
            return None

    def _configure(self, path: Path) -> None:
        with suppress(Unreadable):  # a count that stays unknown is taken for some workers
            file = self._project.open(path, "config")
            self._reach(file, file.source.top)

    def _load(self, file: File) -> None:
        if self._is_new(file.source):
            self._reach(file, file.source.top)
            if gap := file.source.gap:
                subject = self.where(file, gap[0]).replace(_IN_COMMAND, "code in its command")
                self._note(f"{subject} {gap[1]}")

    def _run(self, file: File | None, *, as_main: bool = True) -> None:
        """Reach all of a file, as a launcher or a framework may call any of its functions."""
        if file and self._is_new((file.source, as_main)):
            self._load(file)
            self._reach(file, file.source.main if as_main else {})
            for name, definitions in file.source.definitions.items():
                chosen = [each for each in definitions if each.is_variable or not self._only_calls]
                self._define(file, name, chosen, whole=as_main)

    def _define(
        self, file: File, name: str, definitions: Iterable[Definition], *, whole: bool = False
    ) -> None:
        self.own_names.add(name)
        for definition in definitions:
            self._reach(file, definition.block)
            for method, block in definition.methods:
                is_hook = definition.has_bases and _CALLED_BY_A_BASE.fullmatch(method)
                if whole or is_hook or method.startswith("__") or method in self._attributes:
                    self._reach(file, block)
                else:
                    self._waiting_methods.setdefault(method, []).append((file, block))

    def _use(self, file: File, name: str) -> None:
        """Reach what a dotted name stands for in a file, through any number of imports."""
        pending = [(file, name)]
        while pending:
            file, name = pending.pop()
            source, head = file.source, name.partition(".")[0]
            if name.count(".") > _MAX_NAME_PARTS or not self._is_new((source, name)):
                continue
            if head in source.definitions and self._is_new((source, head, "defined")):
                self._define(file, head, source.definitions[head])
            is_imported = head in source.aliases
            stars = [package + name for package in source.star_imports]
            for full in [file.source.imported_name(name)] if is_imported else stars:
                module, rest = self._import(file, full)
                if module and rest:
                    pending.append((module, rest))
                elif is_imported:  # a module that is handed on, as to getattr
                    self._run(module, as_main=False)

    def _import(self, file: File, name: str) -> tuple[File | None, str]:
        """Load the project's modules along a dotted name. Return the last, and the name's rest."""
        parts = name.lstrip(".").split(".")[:_MAX_NAME_PARTS]
        if level := len(name) - len(name.lstrip(".")):
            parents = file.path.parents[level - 1 : level]
            return self._descend(parents[0], ["", *parts]) if parents else (None, "")
        if parts[0] not in sys.stdlib_module_names:
            for folder in [*self._project.folders, file.path.parent]:
                if (found := self._descend(folder, parts))[0]:
                    return found
        return None, ""

    def _descend(self, folder: Path, parts: list[str]) -> tuple[File | None, str]:
        found: tuple[File | None, str] = None, ""
        for index, part in enumerate(parts, 1):
            is_package = self._project.is_folder(folder / part)
            choices = [folder / part / "__init__.py"] * is_package + [folder / f"{part}.py"]
            path = next(filter(self._project.exists, choices), None)
            if path and (module := self._open(path)):
                self._load(module)
                found = module, ".".join(parts[index:])
            if not is_package or (path and path.name != "__init__.py"):
                break
            folder /= part
        return found
