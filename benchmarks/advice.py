"""Whether the advice of `elyra-shm measure` holds, and how much it wastes, on real loaders.

Each loader is measured with no training step, which is when its queue is emptiest. The RAM limits
need root, or a cgroup to divide. Given a file name, it keeps each result there, and a second
start goes on from where the first one ended.
"""

import json
import os
import sys
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.loaders import write_loaders
from benchmarks.timing import verdict
from elyra_shm.measure.jobs import file_job
from elyra_shm.measure.launch import run_job
from elyra_shm.measure.run import LocalRun
from elyra_shm.units import GIB, MIB
from tests.support.jobs import memory_limit, on_a_workbench, oom_kills, report

STEPS = {"stall": {"STALL": "10"}, "slow": {"STEP": "0.6"}, "fast": {}}  # the hardest first
# The job that `--for 30` measures goes on for many epochs, in which its heap can grow.
RUNS = STEPS | {"slow, ten epochs": {"STEP": "0.6", "EPOCHS": "10"}}
REPEATS = 3
MOST_SECONDS = 600
AT_ONCE = 3  # the loaders mostly sleep
WAYS = {
    "a whole run": lambda path: report(path, env=os.environ),  # in a process of its own
    "`--for 30`": lambda path: report(path, "--for", 30, env=os.environ | {"EPOCHS": "10000"}),
    "no namespaces": lambda path: report(path, prefix=on_a_workbench(4096)),
}


class Journal:
    """Results by key, a JSON line each."""

    def __init__(self, path: Path) -> None:
        path.touch()
        self._path = path
        self._known = dict(map(json.loads, path.read_text().splitlines()))

    def get(self, key: str, compute: Callable[[], Any]) -> Any:
        if key not in self._known:
            self._known[key] = compute()
            with self._path.open("a") as file:
                file.write(json.dumps([key, self._known[key]]) + "\n")
        return self._known[key]


def run_limited(path: Path, step: str, cap: int, ram: int) -> str:
    """Run a loader with no pauses, under a hard cap and a RAM limit, and return its outcome."""
    job = file_job(path)
    with memory_limit(ram) as prefix:
        run = LocalRun(replace(job, command=(*prefix, *job.command), environment=RUNS[step]), cap)

        def is_lost(run: LocalRun) -> bool:
            return run.verdict.lacked_shm or oom_kills(prefix) > 0 or run.seconds > MOST_SECONDS

        run_job(run, is_lost, pause=False)
        if oom_kills(prefix):
            return "out-of-ram"
    return "out-of-shm" if run.verdict.lacked_shm else run.verdict.state.value


def check(journal: Journal, name: str, path: Path) -> list[bool]:
    """Print a loader's row, and return whether each bound was met.

    Less room never helps a loader. So if the lowest advice of the three ways passes, all do; and
    if it fails with half of the highest, none is over twice the smallest cap that passes.
    """

    def outcome(step: str, cap: int, ram: int, repeat: int = 0) -> str:
        key = f"{name}: {step} step, cap {cap}, RAM {ram}, run {repeat}"
        return journal.get(key, lambda: run_limited(path, step, cap, ram))

    def fails(cause: str, cap: int, ram: int, steps: Iterable[str] = STEPS) -> bool:
        return any(outcome(step, cap, ram) == cause for step in steps)

    def measure(way: str) -> Any:
        found = WAYS[way](path)
        if not found["recommended_bytes"]:
            sys.exit(f"{name}: no advice from {way}: {found}")
        return found

    found = [journal.get(f"{name}: {way}", partial(measure, way)) for way in WAYS]
    sizes = [each["recommended_bytes"] for each in found]
    rams = [each["recommended_ram_bytes"] for each in found]
    runs = [(step, repeat) for step in STEPS for repeat in range(REPEATS)]
    passed = [outcome(step, min(sizes), min(rams), repeat) == "ok" for step, repeat in runs]
    whole, stopped, shared = rams
    tight = [
        fails("out-of-shm", max(sizes) // 2, 8 * GIB),
        fails("out-of-ram", max(sizes), int(max(whole, shared) / 1.5))
        and fails("out-of-ram", max(sizes), int(stopped / 1.5), RUNS),
    ]
    row = [name, str(found[0]["peak_bytes"] // MIB)]
    row += [", ".join(str(amount // MIB) for amount in amounts) for amounts in (sizes, rams)]
    row += [f"{sum(passed)} of {len(passed)}", *("fails" if each else "PASSES" for each in tight)]
    print(f"| {' | '.join(row)} |", flush=True)
    return passed + tight


def main(journal_file: str | None = None) -> bool:
    print(f"In MiB. The advice is from: {', '.join(WAYS)}.")
    print("| Loader | Peak | Size | RAM | Passes | Half the size | Two thirds of the RAM |")
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(AT_ONCE) as pool:
        journal = Journal(Path(journal_file) if journal_file else Path(folder, "journal"))
        loaders = write_loaders(Path(folder))
        rows = pool.map(lambda name: check(journal, name, loaders[name]), loaders)
        results = [met for row in rows for met in row]
    return verdict("bounds missed", results.count(False), 0)


if __name__ == "__main__":
    sys.exit(not main(*sys.argv[1:]))
