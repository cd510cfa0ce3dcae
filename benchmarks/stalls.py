"""How long the Jupyter server keeps other requests waiting while it checks 1,000 nodes."""

import json
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.timing import verdict
from examples.sandbox import s3_server
from tests.support.pipelines import node, pipeline
from tests.support.workbench import Server, Workbench

NODES = 1000
SCRIPT = "".join(f"v{index} = f(a.b, n={index})\n" for index in range(20))
SCRIPT += "DataLoader(data, num_workers=2)\n"


def longest_wait(server: Server, nodes: list[object]) -> float:
    body = json.dumps({"path": "a.pipeline", "pipeline": pipeline(*nodes)}).encode()
    waits = []
    with ThreadPoolExecutor(1) as thread:
        check = thread.submit(server.request, "POST", "elyra-shm/check", data=body)
        while not waits or not check.done():
            start = time.perf_counter()
            server.get("api/status")
            waits.append(time.perf_counter() - start)
            time.sleep(0.02)
    assert len(check.result().json()["steps"]) == len(nodes)
    return max(waits)


def main() -> bool:
    variables = ["A=" + "b" * 80] * 20
    cases = {
        "sized nodes": [node(f"n{n}", "1Gi", env_vars=variables) for n in range(NODES)],
        "nodes with code to read": [node(f"n{n}", filename=f"{n}.py") for n in range(NODES)],
    }
    with tempfile.TemporaryDirectory() as folder, s3_server() as s3:
        workbench = Workbench(Path(folder), s3)
        for number in range(NODES):  # the first five are nearly the largest that are read
            (workbench.root / f"{number}.py").write_text(SCRIPT * (200 if number < 5 else 1))
        with workbench.serve() as server:
            longest_wait(server, [node("first")])
            waits = {name: longest_wait(server, nodes) for name, nodes in cases.items()}
    met = [verdict(f"longest wait in s, {NODES:,} {name}", wait, 1) for name, wait in waits.items()]
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
