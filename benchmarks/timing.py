"""Timing whole processes, in turns, so that a busy machine slows each side alike."""

from __future__ import annotations

import compileall
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

# A child's peak memory starts at its parent's, so a small process starts it and reports.
_REPORT = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ), 0)
open(sys.argv[1], "w").write(str(usage.ru_maxrss))
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    mebibytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.mebibytes:.0f} MiB"


def run(command: Sequence[object], cwd: Path, env: Mapping[str, str] = os.environ) -> Cost:
    with tempfile.NamedTemporaryFile("r") as peak:
        line = [sys.executable, "-SE", "-c", _REPORT, peak.name, *map(str, command)]
        start = time.perf_counter()
        result = subprocess.run(line, cwd=cwd, env=env, capture_output=True, text=True)
        seconds = time.perf_counter() - start
        if result.returncode:
            sys.exit(f"{command} failed:\n{result.stdout}{result.stderr}")
        return Cost(seconds, int(peak.read()) / 1024)


def medians(
    commands: Sequence[Sequence[object]], cwd: Path, env: Mapping[str, str], rounds: int = 3
) -> list[Cost]:
    # As pip does on install; a checkout would otherwise compile itself on each run.
    compileall.compile_dir(Path(__file__).parents[1] / "elyra_shm", quiet=1)
    turns = [[run(command, cwd, env) for command in commands] for _ in range(rounds)]
    return [
        Cost(
            statistics.median(cost.seconds for cost in costs),
            statistics.median(cost.mebibytes for cost in costs),
        )
        for costs in zip(*turns, strict=True)
    ]


def verdict(what: str, value: float, at_most: float) -> bool:
    print(f"{what}: {value:.3f} (at most {at_most}: {'met' if value <= at_most else 'MISSED'})")
    return value <= at_most
