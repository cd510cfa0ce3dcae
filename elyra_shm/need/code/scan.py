"""What a script or notebook uses that needs shared memory, found without running it."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

from elyra_shm.files.disk import MAX_FILE_BYTES
from elyra_shm.files.shapes import records
from elyra_shm.step import Step

MAX_CODE_CHARACTERS = 2_000_000

_LIBRARIES = {
    "torch.distributed": "torch.distributed",
    "multiprocessing.shared_memory": "multiprocessing.shared_memory",
    "ray": "Ray",
    "vllm": "vLLM",
}
_WORKERS_POSITION = 5  # of num_workers among DataLoader's arguments
_MAX_REPAIRS = 20

_CELL_MAGIC = re.compile(r"\s*%%(\w+).*")
_MAGICS_OVER_PYTHON = ("time", "timeit", "capture", "prun", "writefile", "python", "python3")
_MAGIC_BEFORE_PYTHON = re.compile(r"^([ \t]*)%(?:time|timeit|prun)[ \t]+", re.MULTILINE)
_IPYTHON_LINE = re.compile(r"^([ \t]*)(?:\w+[ \t]*=[ \t]*)?(?:%[a-zA-Z]|![^=]|\?).*", re.MULTILINE)


def with_code_uses(steps: list[Step], folder: Path, root: Path | None = None) -> list[Step]:
    """Return the steps, each able to scan its file, which is under `folder` and inside `root`."""
    return [replace(s, shm_uses=partial(shm_uses, folder / s.filename, root)) for s in steps]


def shm_uses(path: Path, root: Path | None = None) -> tuple[str, ...]:
    """Return what a file uses; nothing if it is missing, unreadable or outside `root`."""
    try:
        path = path.resolve()
        if path.suffix.lower() not in (".py", ".ipynb") or not path.is_file():
            return ()
        if root and not path.is_relative_to(root.resolve()):
            return ()
        status = path.stat()
        too_large = status.st_size > MAX_FILE_BYTES
        return () if too_large else _scan(path, status.st_mtime_ns, status.st_size)
    except (OSError, ValueError, RuntimeError, MemoryError):
        return ()


@lru_cache(maxsize=1024)  # the editor asks on every key
def _scan(path: Path, _modified: int, _size: int) -> tuple[str, ...]:
    cells = _cells(path)
    if sum(map(len, cells)) > MAX_CODE_CHARACTERS:
        return ()
    code = _Code([node for cell in cells for node in _parse(cell)])
    uses = ["data loader workers"] if code.has_loader_workers() else []
    return (*uses, *(label for module, label in _LIBRARIES.items() if code.uses(module)))


def _cells(path: Path) -> list[str]:
    data = path.read_bytes()
    content = data.decode(json.detect_encoding(data), "replace")  # the names we look for are ASCII
    if path.suffix.lower() == ".py":
        return [content]
    cells = records(json.loads(content), "cells")
    sources = [cell.get("source") for cell in cells if cell.get("cell_type") == "code"]
    return ["".join(map(str, lines)) for lines in sources if isinstance(lines, (list, str))]


def _parse(cell: str) -> Iterator[ast.AST]:
    cell = re.sub(r"\r\n?", "\n", cell)
    if magic := _CELL_MAGIC.match(cell):
        cell = cell[magic.end() :] if magic[1] in _MAGICS_OVER_PYTHON else ""
    for attempt in range(_MAX_REPAIRS):
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # about the user's escape sequences
                return ast.walk(ast.parse(cell))
        except SyntaxError as error:
            cell = _blank_line(cell, error.lineno or 1) if attempt else _without_magics(cell)
    return iter(())


def _without_magics(cell: str) -> str:
    return _IPYTHON_LINE.sub(r"\1pass", _MAGIC_BEFORE_PYTHON.sub(r"\1", cell))


def _blank_line(cell: str, number: int) -> str:
    """Drop what Python cannot parse, such as `pip install x` or `thing?`, and keep its block."""
    lines = cell.split("\n")
    index = min(number, len(lines)) - 1
    lines[index] = "" if lines[index].strip() == "pass" else re.sub(r"\S.*", "pass", lines[index])
    return "\n".join(lines)


class _Code:
    """The syntax nodes of all cells, with imported names resolved."""

    def __init__(self, nodes: list[ast.AST]) -> None:
        self._nodes = nodes
        self._aliases: dict[str, str] = {}
        self._assigned: dict[str, list[ast.expr]] = {}
        self._names: set[str] = set()
        for node in nodes:
            self._learn(node)
        self._names |= {
            self._dotted(node)
            for node in nodes
            if isinstance(node, ast.Attribute) and self._is_imported(node)
        }

    def uses(self, module: str) -> bool:
        return any(f"{name}.".startswith(f"{module}.") for name in self._names)

    def has_loader_workers(self) -> bool:
        counts = []
        unpacks = False
        for call in (node for node in self._nodes if isinstance(node, ast.Call)):
            keywords = {keyword.arg: keyword.value for keyword in call.keywords}
            counts.append(keywords.get("dataloader_num_workers"))  # Hugging Face's Trainer
            if self._dotted(call.func).endswith("DataLoader"):
                counts.append(keywords.get("num_workers"))
                counts += call.args[_WORKERS_POSITION : _WORKERS_POSITION + 1]
                unpacks |= None in keywords
        if unpacks:
            counts += self._workers_in_dicts()
        return any(count and not self._is_zero(count) for count in counts)

    def _learn(self, node: ast.AST) -> None:
        if isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                self._aliases[alias.asname or top] = alias.name if alias.asname else top
                self._names.add(alias.name)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            for alias in node.names:
                self._aliases[alias.asname or alias.name] = f"{node.module}.{alias.name}"
                self._names.add(f"{node.module}.{alias.name}")
        elif isinstance(node, (ast.Assign, ast.AnnAssign)) and node.value:
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                if isinstance(target, ast.Name):
                    self._assigned.setdefault(target.id, []).append(node.value)

    def _workers_in_dicts(self) -> Iterator[ast.expr]:
        for node in self._nodes:
            if isinstance(node, ast.Dict):
                for key, value in zip(node.keys, node.values, strict=True):
                    if isinstance(key, ast.Constant) and key.value == "num_workers":
                        yield value
            elif isinstance(node, ast.Call) and self._dotted(node.func) == "dict":
                yield from (word.value for word in node.keywords if word.arg == "num_workers")

    def _is_zero(self, count: ast.expr) -> bool:
        values = self._assigned.get(count.id, [count]) if isinstance(count, ast.Name) else [count]
        return all(isinstance(value, ast.Constant) and not value.value for value in values)

    def _is_imported(self, node: ast.expr) -> bool:
        while isinstance(node, ast.Attribute):
            node = node.value
        return isinstance(node, ast.Name) and node.id in self._aliases

    def _dotted(self, node: ast.expr) -> str:
        if isinstance(node, ast.Attribute):
            return f"{self._dotted(node.value)}.{node.attr}"
        return self._aliases.get(node.id, node.id) if isinstance(node, ast.Name) else ""
