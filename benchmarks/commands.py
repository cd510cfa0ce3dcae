"""How long each command takes on a 5-node and on a 500-node pipeline, after a run that failed.

The peer of those that ask the cluster is `elyra-metadata list runtimes`, which is the least that
reading a runtime configuration through Elyra costs. It needs real MinIO, which
tests/cluster/get-parts fetches.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.run import ELYRA_SHM, tell
from benchmarks.timing import medians
from tests.support.kfp_api import KfpApi
from tests.support.minio_server import minio_server
from tests.support.pipelines import node, pipeline, save
from tests.support.workbench import Workbench

SIZES = (5, 500)
PEER = [ELYRA_SHM.with_name("elyra-metadata"), "list", "runtimes"]
#: With the status that each must exit with. Each takes the file after its first word.
COMMANDS = {
    "show": 0,
    "set 2Gi --node step-1 --output other.pipeline": 0,
    "measure --node step-1": 0,
    "usage": 0,
    "explain": 0,
    "run --attach": 1,
    "run --resume --dry-run": 0,
    "run --timeout 0": 3,
}


def failed_pipeline(workbench: Workbench, api: KfpApi, s3: str, count: int) -> Path:
    """Submit a pipeline, and have every step pass with a report but the last."""
    labels = [f"step-{index}" for index in range(count)]
    first, *later = labels
    nodes = [node(first, "1Gi"), *(node(label, "1Gi", after=[first]) for label in later)]
    path = save(workbench.root / f"of-{count}.pipeline", pipeline(*nodes))
    submitted = workbench.run([ELYRA_SHM, "run", path, "--timeout", "0"])
    if submitted.returncode != 3:
        sys.exit(submitted.stdout)
    run = api.runs[-1]
    for label in labels:
        tell(run, s3, path, label, "Failed" if label == labels[-1] else "Succeeded")
    run.finish()
    return path


def main(rounds: int = 3) -> None:
    with tempfile.TemporaryDirectory() as name, minio_server(Path(name)) as s3:
        api = KfpApi()
        workbench = Workbench(Path(name), s3, api.url)
        paths = [failed_pipeline(workbench, api, s3, count) for count in SIZES]
        [peer] = medians([PEER], workbench.root, workbench.env, rounds)
        print(f"elyra-metadata list runtimes: {peer}")
        for command, status in COMMANDS.items():
            verb, *options = command.split()
            before = ["/bin/sh", "-c", f'"$@"; [ $? = {status} ]', "sh"]
            lines = [[*before, ELYRA_SHM, verb, path, *options] for path in paths]
            costs = medians(lines, workbench.root, workbench.env, rounds)
            for count, cost in zip(SIZES, costs, strict=True):
                ratio = cost.seconds / peer.seconds
                print(f"{command}, {count} nodes: {cost} ({ratio:.2f} of the peer)", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
