"""How often `likely-needs-shm` agrees with the model-labelled answers in hints.tsv.

Give it a folder with a clone of each repository, named OWNER+NAME. The code is taken from the
listed commit into a temporary folder, and is never run. With `--draw`, it prints the sample that
the seed gives for all clones in the folder instead.
"""

import argparse
import csv
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from benchmarks.timing import verdict
from elyra_shm.hints.follow import FileScan

SAMPLE = Path(__file__).with_suffix(".tsv")
SEED, FILES_A_REPOSITORY = 1, 5
RUNNABLE = re.compile(rb"__main__|parse_args\(|^for ", re.MULTILINE)


def git(clone: Path, *arguments: str) -> bytes:
    return subprocess.run(["git", "-C", clone, *arguments], capture_output=True, check=True).stdout


def code_of(clone: Path, commit: str) -> Iterator[tuple[str, bytes]]:
    """Yield the path and content of each file of code, but for those that a partial clone lacks."""
    for path in git(clone, "ls-tree", "-rz", "--name-only", commit).decode().split("\0"):
        if path.endswith((".py", ".ipynb", ".sh")):
            try:
                yield path, git(clone, "show", f"{commit}:{path}")
            except subprocess.CalledProcessError:
                print(f"{clone.name} lacks {path}", file=sys.stderr)


def draw(clones: Path) -> None:
    for clone in sorted(clones.iterdir()):
        commit = git(clone, "rev-parse", "HEAD").decode().strip()
        paths = [
            path
            for path, code in code_of(clone, commit)
            if path.endswith(".ipynb") or (path.endswith(".py") and RUNNABLE.search(code))
        ]
        random.Random(f"{SEED} {clone.name}").shuffle(paths)
        for path in sorted(paths[:FILES_A_REPOSITORY]):
            print(clone.name.replace("+", "/"), commit, path, sep="\t")


def compare(clones: Path) -> bool:
    wrong: dict[str, list[bool]] = {"needs": [], "nothing": []}
    rows = csv.DictReader(SAMPLE.read_text().splitlines(), delimiter="\t")
    for (name, commit), group in groupby(rows, lambda row: (row["repository"], row["commit"])):
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder)
            for path, code in code_of(clones / name.replace("/", "+"), commit):
                (root / path).parent.mkdir(parents=True, exist_ok=True)
                (root / path).write_bytes(code)
            for row in group:
                scan, label = FileScan(root / row["path"], root).run(), row["label"]
                wrong[label].append(bool(scan.uses) != (label == "needs"))
                if wrong[label][-1] or (scan.gap and not scan.uses):
                    print(f"{label}: {name}/{row['path']}: {scan}")
    needs, nothing = wrong.values()
    met = [
        verdict(f"missed {sum(needs)} of {len(needs)}", sum(needs) / len(needs), 0.05),
        verdict(f"flagged {sum(nothing)} of {len(nothing)}", sum(nothing) / len(nothing), 0.15),
    ]
    return all(met)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path)
    parser.add_argument("--draw", action="store_true")
    options = parser.parse_args()
    sys.exit(draw(options.clones) if options.draw else not compare(options.clones))
