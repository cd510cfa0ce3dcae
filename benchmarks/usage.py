"""How `usage` grows with the number of steps, and with the number of stored runs.

It needs real MinIO, which tests/cluster/get-parts fetches, as the tests' usual S3 goes through the
whole bucket for each listing.
"""

import io
import itertools
import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.timing import medians, verdict
from elyra_shm.cluster.folders import Folders
from elyra_shm.cluster.marks import mark_of
from elyra_shm.pod.reporter import report_key
from examples.sandbox import add_kfp_runtime, private_jupyter
from tests.support.kfp_api import KfpApi
from tests.support.minio_server import minio_server
from tests.support.pipelines import node, pipeline, save
from tests.support.reports import BUCKET, client, report

ELYRA_SHM = Path(sys.executable).with_name("elyra-shm")
STEPS = 4
COUNTS = (1, 10, 50, 100)


def write_folder(folder: Path, s3: str, pipelines: int, runs: int) -> Path:
    """Pipelines of a few steps, each of which has this many reports."""
    folder.mkdir()
    (folder / "job.py").write_text("print('hello')")
    reports = {}
    for index in range(pipelines):
        nodes = [node(f"n{step}", "1Gi") for step in range(STEPS)]
        path = save(folder / f"{folder.name}-{index}.pipeline", pipeline(*nodes))
        mark = mark_of(path)
        for each, run in itertools.product(nodes, range(runs)):
            key = report_key(Folders("", path.name).reports(each["id"], mark), run, str(run), "pod")
            reports[key] = report(run=str(run), mark=mark, curve=[2**26] * 128)
    storage = client(s3)

    def store(key: str) -> None:
        data = json.dumps(reports[key]).encode()
        storage.put_object(BUCKET, key, io.BytesIO(data), len(data))

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(store, reports))
    return folder


def imports_of_elyra(folder: Path, env: dict[str, str]) -> int:
    """How often Elyra is imported, in the command or in any child of it."""
    env = env | {"PYTHONPROFILEIMPORTTIME": "1"}
    result = subprocess.run([ELYRA_SHM, "usage", folder], env=env, capture_output=True, text=True)
    return sum(line.endswith(" elyra") for line in result.stderr.splitlines())


def main() -> bool:
    with tempfile.TemporaryDirectory() as name, minio_server(Path(name)) as s3:
        home = Path(name)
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
    early = (costs[2].seconds - costs[1].seconds) / (COUNTS[2] - COUNTS[1])
    late = (costs[3].seconds - costs[2].seconds) / (COUNTS[3] - COUNTS[2])
    return all(
        [
            verdict("imports of Elyra for 50 pipelines", imports, 1),
            verdict("time for one more pipeline, late / early", late / early, 1.25),
            verdict("1,000 runs / 5 runs", after_many.seconds / costs[0].seconds, 1.5),
        ]
    )


if __name__ == "__main__":
    sys.exit(not main())
