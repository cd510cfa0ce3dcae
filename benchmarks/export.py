"""`elyra-pipeline export` to YAML, with our processor and with Elyra's own.

With `--large`, it also times ours on 1,000 nodes, which takes a minute.
"""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

from benchmarks.timing import Cost, medians, verdict
from examples.sandbox import s3_server
from tests.support.pipelines import limits, node, pipeline, save
from tests.support.workbench import STOCK, Workbench


def export(workbench: Workbench, count: int, rounds: int, *, stock: bool = True) -> list[Cost]:
    """Ours, then stock, on a binary tree of sized script nodes."""
    parents = [[f"n{(index - 1) // 2}"] if index else [] for index in range(count)]
    nodes = [node(f"n{index}", 1, after=parents[index], memory=2) for index in range(count)]
    save(workbench.root / "tree.pipeline", pipeline(*nodes))
    common = ("export", "tree.pipeline", "--runtime-config", "kfp", "--overwrite", "--output")
    commands = [workbench.command(*common, "ours.yaml")]
    if stock:
        commands.append(workbench.command(*common, "stock.yaml", prelude=STOCK))
    costs = medians(commands, workbench.root, workbench.env, rounds)
    if list(limits((workbench.root / "ours.yaml").read_text()).values()) != ["954Mi"] * count:
        sys.exit("Our export lost a size.")
    print(f"| {count} | {costs[0]} | {costs[1] if stock else 'not run'} |", flush=True)
    return costs


def main() -> bool:
    with tempfile.TemporaryDirectory() as folder, s3_server() as s3:
        workbench = Workbench(Path(folder), s3)
        print("| Nodes | With elyra-shm | Stock Elyra |\n|---|---|---|")
        one = export(workbench, 1, rounds=5)  # more rounds, as the margin is thin
        ours, stock = export(workbench, 100, rounds=1)
        if "--large" in sys.argv:
            export(workbench, 1000, rounds=1, stock=False)
    met = [
        verdict("time, 1 node", one[0].seconds / one[1].seconds, 1.05),
        verdict("time, 100 nodes", ours.seconds / stock.seconds, 0.30),
        verdict("memory, 100 nodes", ours.mebibytes / stock.mebibytes, 1.0),
    ]
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
