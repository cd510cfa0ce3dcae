"""What a step's code uses that needs shared memory, found without running it."""

from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from elyra_shm.step import CodeScan, Step


def with_code_uses(steps: list[Step], folder: Path, root: Path | None = None) -> list[Step]:
    """Return the steps, each able to scan its code. Files are under `folder`, and inside `root`."""

    @cache
    def scan(filename: str, dependencies: tuple[str, ...], command: tuple[str, ...]) -> CodeScan:
        # The readers are slow to import, and most steps have a size and are never scanned.
        from elyra_shm.hints.steps import scan_command, scan_file

        if filename:
            return scan_file(folder / filename, dependencies, root)
        return scan_command(command) if command else CodeScan()

    return [replace(s, scan=partial(scan, s.filename, s.dependencies, s.command)) for s in steps]
