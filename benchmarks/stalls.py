"""How long the Jupyter server keeps other requests waiting while it checks a hard pipeline."""

import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.timing import verdict
from elyra_shm.server.handler import MAX_REQUEST_BYTES, MAX_REQUEST_VALUES
from examples.sandbox import s3_server
from tests.support.pipelines import node, pipeline
from tests.support.workbench import Server, Workbench

LOADER = "DataLoader(data, num_workers=2)\n"


def body(*nodes: object) -> bytes:
    return json.dumps({"path": "a.pipeline", "pipeline": pipeline(*nodes)}).encode()


def cases(root: Path) -> Iterator[tuple[str, list[bytes], int]]:
    """Yield a name, the requests that are sent at once, and the status that they should get."""
    lines = "".join(f"v{index} = f(a.b, n={index})\n" for index in range(75_000))
    (root / "large.py").write_text(lines[:1_900_000].rpartition("\n")[0] + "\n" + LOADER)
    yield "five checks of a 1.9 MB script", [body(node("a", filename="large.py"))] * 5, 200
    names = [f"small{index}.py" for index in range(20)]
    for name in names:
        (root / name).write_text(lines[:200_000].rpartition("\n")[0] + "\n" + LOADER)
    yield "20 nodes with 200 kB each", [body(*(node(n, filename=n) for n in names))], 200
    output = {"output_type": "stream", "text": ["step 1: loss 0.25\n" * 2] * 5000}
    cells = [{"cell_type": "code", "source": LOADER, "outputs": [output]}] * 280
    (root / "large.ipynb").write_text(json.dumps({"cells": cells}))
    yield "a 59 MB notebook", [body(node("a", filename="large.ipynb"))], 200
    for most, variables in ((9000, {"env_vars": ["A=" + "b" * 80] * 20}), (60_000, {})):
        nodes = [node(f"n{index:05}", **variables) for index in range(most)]
        count = most * (MAX_REQUEST_BYTES - 90_000) // len(body(*nodes))
        yield f"a 16 MiB request of {count:,} nodes", [body(*nodes[:count])], 200
    yield "the most values allowed", [body(node("a", x=[[]] * (MAX_REQUEST_VALUES // 2 - 99)))], 200
    yield "a 16 MiB request of empty lists", [b"[" + b"[]," * (MAX_REQUEST_BYTES // 3 - 9)], 400


def longest_wait(server: Server, bodies: list[bytes], status: int) -> float:
    waits = []
    with ThreadPoolExecutor(len(bodies)) as threads:
        checks = [threads.submit(server.request, "POST", "elyra-shm/check", data=b) for b in bodies]
        while not waits or not all(check.done() for check in checks):
            start = time.perf_counter()
            server.get("api/status")
            waits.append(time.perf_counter() - start)
            time.sleep(0.02)
    assert {check.result().status_code for check in checks} == {status}
    return max(waits)


def peaks(workbench: Workbench) -> str:
    """Return the peak memory so far of the server, and of each scanning process that it has."""
    (info,) = (workbench.home / "runtime").glob("jpserver-*.json")
    server = str(json.loads(info.read_text())["pid"])
    family = subprocess.run(["pgrep", "-P", server], capture_output=True, text=True).stdout.split()
    texts = [Path(f"/proc/{process}/status").read_text() for process in [server, *family]]
    found = re.findall(r"VmHWM:\s*(\d+)", "".join(texts))
    return " + ".join(str(int(kibibytes) // 1024) for kibibytes in found) + " MiB"


def main() -> bool:
    met = []
    with tempfile.TemporaryDirectory() as folder, s3_server() as s3:
        workbench = Workbench(Path(folder), s3)
        with workbench.serve() as server:
            longest_wait(server, [body(node("first"))], 200)
            idle = max(longest_wait(server, [body(node("a"))], 200) for _ in range(20))
            print(f"a pipeline of one node: {idle:.3f} s, peak {peaks(workbench)}")
            for name, bodies, status in cases(workbench.root):
                start = time.perf_counter()
                wait = longest_wait(server, bodies, status)
                seconds = time.perf_counter() - start
                print(f"{name}: {seconds:.1f} s, peak so far {peaks(workbench)}")
                met.append(verdict("  the longest wait of another request, in s", wait, 0.5))
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
