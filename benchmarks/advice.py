"""How good the advice of `elyra-shm measure` is, on real jobs."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import nbformat

from benchmarks.timing import verdict
from elyra_shm.need.local.jobs import Job, file_job
from elyra_shm.need.local.measurer import Measurer
from elyra_shm.need.local.run import Run, run_job
from elyra_shm.size import MIB
from tests.support.jobs import holding

EXAMPLE = Path(__file__).parents[1] / "examples" / "training"
REPEATS = 3
PRELUDE = """
import time, torch
from torch.utils.data import DataLoader

def images(count, side=224):
    return [torch.zeros(3, side, side)] * count

def train(loader, step=0.1):
    for batch in loader:
        batch.sum()
        time.sleep(step)
"""
JOBS = {
    "batch 32, 2 workers": "train(DataLoader(images(512), 32, num_workers=2))",
    "batch 64, 4 workers": "train(DataLoader(images(1280), 64, num_workers=4))",
    "batch 128, 1 worker, no pause": "train(DataLoader(images(1280), 128, num_workers=1), 0)",
    "batch 16, 2 workers, prefetch 8": (
        "train(DataLoader(images(512), 16, num_workers=2, prefetch_factor=8))"
    ),
    "batch 128, 2 workers, prefetch 1": (
        "train(DataLoader(images(1280), 128, num_workers=2, prefetch_factor=1), 0.2)"
    ),
    "nested loaders": (
        "for _ in zip(range(3), DataLoader(images(512), 32, num_workers=2)):\n"
        "    train(DataLoader(images(256), 32, num_workers=2))"
    ),
    "`batch_size=None`, which hangs": (
        "train(DataLoader(images(12, 1400), None, num_workers=2, collate_fn=torch.clone))"
    ),
}


class _OutOfRoom(Exception):
    pass


def passes(job: Job, cap: int) -> bool:
    def give_up_early(run: Run) -> None:
        if run.blames_shm:
            raise _OutOfRoom

    try:
        return run_job(job, cap, give_up_early, timeout=120).exit_code == 0
    except _OutOfRoom:
        return False


def smallest_passing(job: Job, advice: int) -> int:
    """By bisection, to a thirty-second of the advice. One pass is enough to count."""
    failing, passing = 0, advice
    for _ in range(5):
        middle = (failing + passing) // 2
        failing, passing = (failing, middle) if passes(job, middle) else (middle, passing)
    return passing


def write_jobs(folder: Path) -> dict[str, Job]:
    sources = {name: PRELUDE + code for name, code in JOBS.items()}
    sources["`multiprocessing.shared_memory`"] = holding(300)
    paths = {name: folder / f"job{index}.py" for index, name in enumerate(sources)}
    for name, path in paths.items():
        path.write_text(sources[name])
    cells = [PRELUDE, "train(DataLoader(images(768), 48, num_workers=2))"]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    paths["a notebook, batch 48, 2 workers"] = folder / "job.ipynb"
    nbformat.write(notebook, folder / "job.ipynb")
    jobs = {name: file_job(path) for name, path in paths.items()}
    subprocess.run([sys.executable, EXAMPLE / "prepare.py"], cwd=folder, check=True)
    return jobs | {"the example's train.py": replace(file_job(EXAMPLE / "train.py"), folder=folder)}


def main() -> bool:
    print("| Job | Peak | Advice | Passes under it | Smallest that passes | Ratio |")
    failures, ratios = 0, []
    with tempfile.TemporaryDirectory() as folder:
        for name, job in write_jobs(Path(folder)).items():
            result = Measurer(job, 120, lambda run: None).measure()
            if not (result.advice and (advice := result.advice.bytes)):
                sys.exit(f"{name}: no advice\n" + "\n".join(result.basis.run.last_lines))
            passed = sum(passes(job, advice) for _ in range(REPEATS))
            smallest = smallest_passing(job, advice)
            failures += REPEATS - passed
            ratios.append(advice / smallest)
            sizes = [f"{n / MIB:.0f} MiB" for n in (result.basis.run.curve.peak, advice, smallest)]
            row = [name, *sizes[:2], f"{passed} of {REPEATS}", sizes[2], f"{ratios[-1]:.2f}"]
            print(f"| {' | '.join(row)} |", flush=True)
    return all([verdict("failed runs", failures, 0), verdict("largest ratio", max(ratios), 2)])


if __name__ == "__main__":
    sys.exit(not main())
