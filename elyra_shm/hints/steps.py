"""The scan of a node's file, which is kept until a file changes, and of a compiled command."""

import math
import re
import threading
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from pathlib import Path

from elyra_shm.errors import printable
from elyra_shm.hints.facts import Place, Run, Source
from elyra_shm.hints.project import File, OverBudget, Project, clean
from elyra_shm.hints.shell import command_facts
from elyra_shm.hints.sources import Stamp, Unreadable, kind_of, stamp_of
from elyra_shm.hints.uses import scan_program
from elyra_shm.hints.worker import SECONDS, Worker
from elyra_shm.step import CodeScan

_SMALL_BYTES = 300_000  # of a node's files. A larger scan must not keep these waiting.
_LOOKS_LIKE_PYTHON = re.compile(r"^(?:import \w|from [\w.]+ import |def \w+\()", re.MULTILINE)


@dataclass
class _Latest:
    """A node's last scan, and the files as they were then."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    scan: CodeScan | None = None
    stamps: dict[Path, Stamp | None] = field(default_factory=dict)


@lru_cache(maxsize=1024)  # the editor asks on every key
def _latest(*_node: object) -> _Latest:
    return _Latest()


@cache
def _worker(_queue: str) -> Worker:
    return Worker()


def scan_file(path: Path, dependencies: tuple[str, ...] = (), root: Path | None = None) -> CodeScan:
    path = clean(path.absolute())
    name = printable(path.name[-100:])
    if path.suffix.lower() not in (".py", ".ipynb"):
        return CodeScan(gap=f"{name} is not a Python script or a notebook")
    latest = _latest(path, dependencies, root)
    with latest.lock:
        if latest.scan is None or any(stamp_of(p) != was for p, was in latest.stamps.items()):
            job = partial(_scan, path, dependencies, root)
            # With a root this may be a server, which even small scans stall when there are many.
            found = _worker("small").run(partial(job, _SMALL_BYTES)) if root else job(_SMALL_BYTES)
            if found is None:
                failed = CodeScan(gap=f"the scan of {name} failed, or took over {SECONDS} s")
                stamps = {path: stamp_of(path)}
                found = _worker("large").run(job) or (failed, stamps)
            latest.scan, latest.stamps = found
        return latest.scan


def _scan(
    path: Path, dependencies: tuple[str, ...], root: Path | None, budget: float = math.inf
) -> tuple[CodeScan, dict[Path, Stamp | None]] | None:
    """Return the scan and the files that it holds for, or None if they exceed the budget."""
    project = Project(path.parent, root, budget)
    try:
        scan = scan_program(project, project.open(path, kind_of(path.name)), dependencies)
    except Unreadable as problem:
        scan = CodeScan(gap=f"{printable(path.name[-100:])} {problem}")
    except OverBudget:
        return None
    return scan, project.stamps


def scan_command(command: tuple[str, ...]) -> CodeScan:
    """Scan a container's command. KFP puts a component's source there, as one argument."""
    sources = [Run("python", word) for word in command if _LOOKS_LIKE_PYTHON.search(word)]
    facts = dict.fromkeys([*command_facts(command), *sources], Place(1))
    return scan_program(Project(None, None), File(Path("command"), Source(main=facts)))
