"""What waiting on a 200-step run costs, how soon a change shows, and what `explain` then asks.

The backend is the tests' stand-in, with replies of about a real one's size. The bucket is real
MinIO, which tests/cluster/get-parts fetches.
"""

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.timing import verdict
from elyra_shm.cluster.marks import mark_of
from tests.support.kfp_api import KfpApi
from tests.support.kfp_runs import StandInRun
from tests.support.minio_server import minio_server
from tests.support.pipelines import node, pipeline, save
from tests.support.reports import store_report
from tests.support.workbench import Workbench

ELYRA_SHM = Path(sys.executable).with_name("elyra-shm")
STEPS = 200
RUNNING = 50
CHANGES = 15
LOG = "Traceback (most recent call last):\n  File \"job.py\", line 1\nKeyError: 'label'\n"


def tell(run: StandInRun, s3: str, path: Path, label: str, phase: str) -> None:
    """Give a step a phase, and the report that its watcher would have stored."""
    fields = {"mark": mark_of(path), "run": run.id, "attempt": run.pod(label)}
    if phase == "Running":
        fields |= {"outcome": "running", "exit_status": None, "next_seconds": 600}
    store_report(s3, path.stem, f"id-{label}", curve=[2**26] * 128, **fields)
    run.set(label, phase, log=LOG)


def wait_for_line(process: subprocess.Popen[str], text: str) -> None:
    if not any(text in line for line in process.stdout or ()):
        sys.exit(f"`run` ended, and never printed {text!r}.")


def cpu_seconds(process: subprocess.Popen[str]) -> float:
    times = psutil.Process(process.pid).cpu_times()
    return times.user + times.system


def wait_on_a_run(workbench: Workbench, api: KfpApi, s3: str, path: Path) -> tuple[float, float]:
    """Return the share of a core that the wait takes, and the longest delay of a change."""
    labels = [f"step-{index:03}" for index in range(STEPS)]
    *later, first = labels
    save(path, pipeline(node(first, "1Gi"), *(node(each, "1Gi", after=[first]) for each in later)))
    options = {"cwd": workbench.root, "env": workbench.env, "text": True}
    with subprocess.Popen([ELYRA_SHM, "run", path], stdout=subprocess.PIPE, **options) as process:
        wait_for_line(process, "Submitted")
        run = api.runs[-1]
        for label in labels[RUNNING:]:
            tell(run, s3, path, label, "Succeeded")
        for label in labels[:RUNNING]:
            tell(run, s3, path, label, "Running")
        wait_for_line(process, f"{labels[RUNNING - 1]} is running")

        began = time.monotonic()
        cpu_before = cpu_seconds(process)
        pauses = random.Random(0)
        delays = []
        for label in labels[:CHANGES]:
            time.sleep(pauses.uniform(0, 4))
            tell(run, s3, path, label, "Succeeded")
            changed = time.monotonic()
            wait_for_line(process, f"{label} passed")
            delays.append(time.monotonic() - changed)
        share = (cpu_seconds(process) - cpu_before) / (time.monotonic() - began)

        for label in labels[CHANGES + 1 : RUNNING]:
            tell(run, s3, path, label, "Succeeded")
        run.set(labels[CHANGES], "Failed", "main: Error (exit code 1)", LOG)
        run.finish()
        process.communicate()
    return share, max(delays)


def main() -> bool:
    with tempfile.TemporaryDirectory() as name, minio_server(Path(name)) as s3:
        api = KfpApi()
        workbench = Workbench(Path(name), s3, api.url)
        path = workbench.root / "large.pipeline"
        share, delay = wait_on_a_run(workbench, api, s3, path)
        api.requests.clear()
        explained = workbench.run([ELYRA_SHM, "explain", path])
    if "KeyError" not in explained.stdout:
        sys.exit(explained.stdout)
    return all(
        [
            verdict(f"share of a core while waiting on {STEPS} steps", share, 0.05),
            verdict("longest delay of a change, in seconds", delay, 5),
            verdict("requests to the backend to explain its one failure", len(api.requests), 8),
        ]
    )


if __name__ == "__main__":
    sys.exit(not main())
