"""Digests of 1,000 nodes with 4,000 dependency files, beside one look at each file's status.

The editor asks for them at every key, so the files have been read before.
"""

import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path

from benchmarks.timing import verdict
from elyra_shm.cluster.digest import digests_of
from tests.support.pipelines import node, pipeline

NODES = 1000
FILES = 4000
#: By name, the dependencies of the node of each number.
SHAPES = {
    "all take every file": lambda number: ["src/*"],
    "each names four": lambda number: [f"src/{number}-{index}.py" for index in range(4)],
    "all take every file, and one of their own": lambda number: ["src/*", f"src/{number}-0.py"],
    "each has a wildcard": lambda number: [f"src/{number}-*.py"],
}


def main() -> bool:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "src").mkdir()
        (folder / "job.py").write_text("print('hello')\n")
        for index in range(FILES):
            (folder / f"src/{index % NODES}-{index // NODES}.py").write_text(f"x = {index}\n" * 100)
        time.sleep(2)  # a file that has just been saved is read again
        peer = quickest(lambda: [path.stat() for path in folder.rglob("*")])
        met = []
        for shape, dependencies in SHAPES.items():
            nodes = [node(f"n{index}", dependencies=dependencies(index)) for index in range(NODES)]
            document = pipeline(*nodes)
            if not all(each.job for each in digests_of(document, folder).values()):
                sys.exit("A node has no digest.")
            ours = quickest(lambda document=document: digests_of(document, folder, root=folder))
            print(f"{shape}: {ours:.3f} s, and a look at each file {peer:.3f} s")
            met.append(verdict(shape, ours / peer, 10))
    return all(met)


def quickest(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, number=1, repeat=5))


if __name__ == "__main__":
    sys.exit(not main())
