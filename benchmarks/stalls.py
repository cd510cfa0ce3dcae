"""How long the Jupyter server keeps other requests waiting while it answers our editor.

The pipeline has 1,000 nodes, and 4,000 files among their dependencies. It also times each of the
editor's requests, on that pipeline and on small ones. Give a smaller number of nodes to try it.
"""

import json
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.timing import verdict
from elyra_shm.cluster.marks import mark_of
from examples.sandbox import s3_server
from tests.support.kfp_api import KfpApi
from tests.support.pipelines import node, pipeline
from tests.support.reports import store_report
from tests.support.workbench import Server, Workbench

FILES_PER_NODE = 4
LONGEST_WAIT_SECONDS = 0.5
SCRIPT = "".join(f"v{index} = f(a.b, n={index})\n" for index in range(20))
SCRIPT += "DataLoader(data, num_workers=2)\n"
# These many scripts are nearly the largest that are read for a hint.
LARGE_SCRIPTS = 5


def make_pipeline(folder: Path, count: int) -> dict[str, object]:
    """Write the files of a pipeline whose nodes all take one large folder along."""
    (folder / "data").mkdir(parents=True)
    for number in range(FILES_PER_NODE * count):
        (folder / "data" / f"{number}.csv").write_text(str(number))
    nodes = []
    for number in range(count):
        repeats = 200 if number < LARGE_SCRIPTS else 1
        (folder / f"{number}.py").write_text(SCRIPT * repeats)
        options = {"dependencies": ["data/*"], "include_subdirectories": True}
        nodes.append(node(f"n{number}", filename=f"{number}.py", **options))
    return pipeline(*nodes)


def timed(server: Server, route: str, body: bytes) -> tuple[float, float]:
    """Return how long a request takes, and the longest that another waits meanwhile."""
    waits = []
    began = time.perf_counter()
    with ThreadPoolExecutor(1) as thread:
        request = thread.submit(server.request, "POST", f"elyra-shm/{route}", data=body)
        while not waits or not request.done():
            start = time.perf_counter()
            server.get("api/status")
            waits.append(time.perf_counter() - start)
            time.sleep(0.005)
    request.result().raise_for_status()
    return time.perf_counter() - began, max(waits)


def longest_wait(server: Server, s3: str, count: int) -> float:
    """Ask as the editor does when it opens a pipeline that has run, and measures a node."""
    path = f"of-{count}/a.pipeline"
    document = make_pipeline((server.root / path).parent, count)
    store_report(s3, "a", "id-n0", mark=mark_of(server.root / path))
    body = json.dumps({"path": path, "pipeline": document, "node": "id-n0"}).encode()
    waits = []
    for name, route in {
        "first check": "check",
        "runs": "runs",
        "Measure": "measurements",
        "check at a key": "check",
    }.items():
        seconds, wait = timed(server, route, body)
        print(f"{count:,} nodes, {name}: {seconds:.2f} s, and others wait {wait:.2f} s")
        waits.append(wait)
    return max(waits)


def main(nodes: int = 1000) -> bool:
    with tempfile.TemporaryDirectory() as folder, s3_server() as s3:
        workbench = Workbench(Path(folder), s3, KfpApi().url)
        with workbench.serve() as server:
            server.custom_op()  # waits until Elyra has read its catalogs
            waits = [longest_wait(server, s3, count) for count in (5, nodes // 2, nodes)]
    return verdict(f"longest wait in s, {nodes:,} nodes", waits[-1], LONGEST_WAIT_SECONDS)


if __name__ == "__main__":
    sys.exit(not main(*map(int, sys.argv[1:])))
