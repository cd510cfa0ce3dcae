"""How `usage` grows with the number of steps, and with the number of stored runs.

Needs a MinIO server on the path (conda-forge's minio-server).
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
from tests.support.kfp_api import KfpApi
from tests.support.pipelines import node, pipeline, save
from tests.support.reports import BUCKET, CREDENTIALS, client, report

ELYRA_SHM = Path(sys.executable).with_name("elyra-shm")
STEPS = 4
COUNTS = (1, 10, 50, 100)


def write_folder(folder: Path, s3: str, pipelines: int, runs: int) -> Path:
    """Pipelines of a few steps, each of which has this many reports."""
    folder.mkdir()
    (folder / "job.py").write_text("print('hello')")
    keys = []
    for name in (f"{folder.name}-{index}.pipeline" for index in range(pipelines)):
        save(folder / name, pipeline(*(node(f"n{index}", "1Gi") for index in range(STEPS))))
        for at in (reports_folder("", name, f"id-n{index}") for index in range(STEPS)):
            keys += [report_key(at, 1.7e9 + run, str(run), "pod") for run in range(runs)]
    storage, data = client(s3), json.dumps(report(curve=[2**26] * 128)).encode()
    with ThreadPoolExecutor(8) as threads:
        list(
            threads.map(lambda k: storage.put_object(BUCKET, k, io.BytesIO(data), len(data)), keys)
        )
    return folder


def imports_of_elyra(folder: Path, env: dict[str, str]) -> int:
    """How often Elyra is imported, in the command or in any child of it."""
    env = env | {"PYTHONPROFILEIMPORTTIME": "1"}
    result = subprocess.run([ELYRA_SHM, "usage", folder], env=env, capture_output=True, text=True)
    return sum(line.endswith(" elyra") for line in result.stderr.splitlines())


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


def main() -> bool:
    with tempfile.TemporaryDirectory() as name, minio_server(home := Path(name)) as s3:
        env = private_jupyter(home)
        add_kfp_runtime(home, "dev", s3, api_endpoint=KfpApi().url)
        folders = [write_folder(home / f"of{count}", s3, count, 5) for count in COUNTS]
        old = write_folder(home / "old", s3, 1, 1000)
        *costs, after_many = medians([[ELYRA_SHM, "usage", f] for f in [*folders, old]], home, env)
        imports = imports_of_elyra(folders[2], env)
    for count, cost in zip(COUNTS, costs, strict=True):
        print(f"{count} pipelines of {STEPS} steps: {cost}")
    print(f"1 pipeline after 1,000 runs: {after_many}")
    # Differences leave out the start-up, which would hide a curve.
    early, late = (
        (costs[i + 1].seconds - costs[i].seconds) / (COUNTS[i + 1] - COUNTS[i]) for i in (1, 2)
    )
    return all(
        [
            verdict("imports of Elyra for 50 pipelines", imports, 1),
            verdict("time for one more pipeline, late / early", late / early, 1.25),
            verdict("1,000 runs / 5 runs", after_many.seconds / costs[0].seconds, 1.5),
        ]
    )


if __name__ == "__main__":
    sys.exit(not main())
