"""What the watcher costs a step and reads of its peak, and how `usage` scales with old runs.

Needs PyTorch, user namespaces, and a MinIO server on the path (conda-forge's minio-server).
"""

import io
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from benchmarks.timing import medians, verdict
from elyra_shm.pod.reporter import report_key
from elyra_shm.usage.reports import reports_folder
from examples.sandbox import add_kfp_runtime, private_jupyter
from tests.support.pipelines import node, pipeline, save
from tests.support.reports import BUCKET, CREDENTIALS, client, report
from tests.support.watched import Step

ELYRA_SHM = Path(sys.executable).with_name("elyra-shm")
STEPS = 20

# A fast training step, so that the queue is mostly empty and its peaks are short.
LOADER = """
import time, torch
class Images(torch.utils.data.Dataset):
    def __len__(self): return 10**6
    def __getitem__(self, index): return torch.zeros(3, 224, 224)
end = time.monotonic() + {seconds}
for batch in torch.utils.data.DataLoader(Images(), batch_size=32, num_workers=2):
    if time.monotonic() > end: break
"""

# Python runs this first, so the watcher states its own cost as it exits.
STATE_COST = """
import atexit, re, sys, time
def state():
    if sys.argv[0].endswith("watcher.py"):
        kib = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
        print(time.process_time(), kib, file=open({path!r}, "w"), flush=True)
atexit.register(state)
"""


def watcher(folder: Path, s3: str, seconds: float) -> list[bool]:
    """One run of a loader, which the watcher and `measure` both sample."""
    step = Step(folder, LOADER.format(seconds=seconds), s3)
    (folder / "sitecustomize.py").write_text(STATE_COST.format(path=str(folder / "cost")))
    (script := folder / "step.sh").write_text(step.script)
    measure = [ELYRA_SHM, "measure", "--json", "--no-pause", "--", "sh", script]
    env = step.env | {"PYTHONPATH": str(folder)}
    measured = json.loads(subprocess.check_output(measure, cwd=step.folder, env=env))
    [stored] = step.reports()
    cpu, kib = map(float, (folder / "cost").read_text().split())
    print(f"watcher: {cpu:.2f} s of CPU in {stored['seconds']} s, its start included")
    print(f"peak: {stored['peak_bytes'] >> 20} MiB; measure's: {measured['peak_bytes'] >> 20} MiB")
    return [
        verdict("watcher, % of a core", 100 * cpu / stored["seconds"], 1),
        verdict("watcher, MiB", kib / 1024, 50),
        verdict("share of the peak missed", 1 - stored["peak_bytes"] / measured["peak_bytes"], 0.1),
    ]


def reading(folder: Path, s3: str, many: int) -> list[bool]:
    """`usage` on the same pipeline after 10 runs, and after `many`."""
    env, storage = private_jupyter(folder), client(s3)
    add_kfp_runtime(folder, "dev", s3)
    data = json.dumps(report(curve=[2**26] * 128)).encode()
    keys, commands = [], []
    for runs in (many, 10):
        name = f"after-{runs}.pipeline"
        save(folder / name, pipeline(*(node(f"n{i}", "1Gi") for i in range(STEPS))))
        commands.append([ELYRA_SHM, "usage", name])
        for index in range(STEPS):
            at = reports_folder("", name, f"id-n{index}")
            keys += [report_key(at, 1.7e9 + run, str(run), "pod") for run in range(runs)]
    with ThreadPoolExecutor(8) as threads:
        list(
            threads.map(lambda k: storage.put_object(BUCKET, k, io.BytesIO(data), len(data)), keys)
        )
    long, short = medians(commands, folder, env, rounds=5)
    print(f"usage on {STEPS} steps: {many} runs each: {long}; 10 runs each: {short}")
    return [verdict("many runs / 10 runs", long.seconds / short.seconds, 1.5)]


@contextmanager
def minio_server(folder: Path) -> Iterator[str]:
    """A real server, as the tests' S3 goes through the whole bucket for each listing."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    env = dict(zip(("MINIO_ROOT_USER", "MINIO_ROOT_PASSWORD"), CREDENTIALS.values(), strict=True))
    env |= dict.fromkeys(("MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"), "off")
    program = shutil.which("minio") or sys.exit("There is no `minio` on the path.")
    command = [program, "server", folder / "s3", "--quiet", "--address", f"127.0.0.1:{port}"]
    with subprocess.Popen(command, env=env | {"HOME": str(folder), "PATH": os.defpath}) as server:
        try:
            time.sleep(3)  # the client retries for a few seconds more
            client(url := f"http://127.0.0.1:{port}")
            yield url
        finally:
            server.kill()


def main(part: str = "watcher", scale: str = "1") -> bool:
    """Run `watcher` or `reading`. A scale under 1 only shows that it runs."""
    with tempfile.TemporaryDirectory() as name, minio_server(Path(name)) as s3:
        if part == "reading":
            return all(reading(Path(name), s3, round(1000 * float(scale))))
        return all(watcher(Path(name), s3, 120 * float(scale)))


if __name__ == "__main__":
    sys.exit(not main(*sys.argv[1:]))
