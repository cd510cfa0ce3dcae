"""What a step's code uses that needs shared memory, found without running it."""

from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from elyra_shm.step import CodeScan, Step


def with_code_uses(steps: list[Step], folder: Path, root: Path | None = None) -> list[Step]:
    """Return the steps, each able to scan its code. Files are under `folder`, and inside `root`."""

    @cache
    def scan(filename: str, command: tuple[str, ...]) -> CodeScan:
        # The rules are slow to import, and most steps have a size and are never scanned.
        from elyra_shm.hints.follow import FileScan, scan_command

        return FileScan(folder / filename, root).run() if filename else scan_command(command)

    return [replace(step, scan=partial(scan, step.filename, step.command)) for step in steps]
