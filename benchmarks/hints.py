"""How often `likely-needs-shm` agrees with labels that were given by reading.

Give it a file with "needs" or "nothing", a tab and a path on each line. A path starts with its
repository's folder, which is beside that file and is taken for the server's root.
"""

import sys
from pathlib import Path

from benchmarks.timing import verdict
from elyra_shm.hints.steps import scan_file


def main(labels: Path) -> bool:
    wrong: dict[str, list[bool]] = {"needs": [], "nothing": []}
    for line in labels.read_text().splitlines():
        label, name = line.split("\t")
        scan = scan_file(labels.parent / name, root=labels.parent / Path(name).parts[0])
        wrong[label].append(bool(scan.uses) != (label == "needs"))
        if wrong[label][-1] or (scan.gap and not scan.uses):
            print(f"{label}: {name}: {scan}")
    needs, nothing = wrong.values()
    met = [
        verdict(f"missed {sum(needs)} of {len(needs)}", sum(needs) / len(needs), 0.15),
        verdict(f"flagged {sum(nothing)} of {len(nothing)}", sum(nothing) / len(nothing), 0.05),
    ]
    return all(met)


if __name__ == "__main__":
    sys.exit(not main(Path(sys.argv[1])))
