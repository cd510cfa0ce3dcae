"""`elyra-shm explain` on a large log, beside `grep`, and on a large run of the stand-in backend."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import medians, verdict
from elyra_shm.logs.clues import CLUES
from examples.sandbox import s3_server
from tests.support.kfp_api import KfpApi
from tests.support.pipelines import node, pipeline
from tests.support.workbench import Workbench

EXPLAIN = [Path(sys.executable).with_name("elyra-shm"), "explain"]
NEAR_MISS = b"step %d: the skilled agent got a return of 3, with exit code 0\n"
LINE = b"2026-01-01T10:00:00Z \x1b[32mINFO\x1b[0m step %d\r 50%%|\xe2\x96\x88\xff| max memory 8\n"
END = b"RuntimeError: DataLoader worker (pid 9) is killed by signal: Bus error.\n"


def write_log(path: Path, size: int, line: bytes = LINE) -> Path:
    block = b"".join(line % step for step in range(10_000))
    with path.open("wb") as file:
        file.writelines([block] * (size // len(block)) + [END])
    return path


def on_logs(size: int) -> bool:
    grep = [shutil.which("grep"), "-aniF", *(f"-e{clue}" for clue in CLUES)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        small = write_log(folder / "small", 10**7)
        large = write_log(folder / "large", size)
        near = write_log(folder / "near", 2 * 10**7, NEAR_MISS)
        commands = [[*EXPLAIN, small], [*EXPLAIN, large], [*grep, large], [*EXPLAIN, near]]
        ours_small, ours, peer, near_misses = medians(
            commands, folder, os.environ | {"LC_ALL": "C"}, rounds=1
        )
    print(f"10 MB: {ours_small}; {size / 1e9:g} GB: {ours}; grep: {peer}")
    print(f"20 MB of lines that nearly match: {near_misses}")
    print(f"time, explain / grep: {ours.seconds / peer.seconds:.1f}")
    return verdict("memory, large / small", ours.mebibytes / ours_small.mebibytes, 1.2)


def on_a_run(size: int) -> bool:
    """A run of 200 steps, of which the last fails with a short log, and then with a long one."""
    api = KfpApi()
    block = b"".join(LINE % step for step in range(10_000))
    with tempfile.TemporaryDirectory() as name, s3_server() as s3:
        workbench = Workbench(Path(name), s3, api.url)
        _, compiled = workbench.cli_export(pipeline(*(node(f"n{index}") for index in range(200))))
        run = api.add_run("test", compiled)
        command = [*EXPLAIN, "test.pipeline"]
        costs = []
        for index in range(199):
            run.set(f"n{index}", "Succeeded")
        for blocks in (1, size // len(block)):
            run.set("n199", "Failed", "Error (exit code 1)", lambda n=blocks: [block] * n + [END])
            run.finish()
            api.requests.clear()
            if "Bus error" not in workbench.run(command).stdout:
                sys.exit("The cause was not found.")
            requests = len(api.requests)
            costs += medians([command], workbench.root, workbench.env, rounds=1)
    print(f"200 steps: {costs[0]}; with a log of {size / 1e9:g} GB: {costs[1]}")
    added = costs[1].mebibytes - costs[0].mebibytes
    return all([verdict("requests to the backend", requests, 8), verdict("MiB added", added, 50)])


if __name__ == "__main__":
    size = int(float(sys.argv[1])) if sys.argv[1:] else 10**9
    sys.exit(not all([on_logs(size), on_a_run(size)]))
