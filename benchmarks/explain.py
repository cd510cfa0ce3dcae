"""`elyra-shm explain` beside `grep` with the same clues, on a log of 1 GB or of the bytes given."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import medians, verdict
from elyra_shm.explain.symptoms import CLUES

LINE = b"2026-01-01T10:00:00Z \x1b[32mINFO\x1b[0m step %d\r 50%%|\xe2\x96\x88\xff| max memory 8\n"
END = b"RuntimeError: DataLoader worker (pid 9) is killed by signal: Bus error.\n"


def write_log(path: Path, size: int) -> Path:
    block = b"".join(LINE % step for step in range(10_000))
    with path.open("wb") as file:
        file.writelines([block] * (size // len(block)) + [END])
    return path


def main(size: int) -> bool:
    explain = [Path(sys.executable).with_name("elyra-shm"), "explain"]
    grep = [shutil.which("grep"), "-aniF", *(f"-e{clue}" for clue in CLUES)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        small, large = write_log(folder / "small", 10**7), write_log(folder / "large", size)
        commands = [[*explain, small], [*explain, large], [*grep, large]]
        ours_small, ours, peer = medians(commands, folder, os.environ | {"LC_ALL": "C"}, rounds=1)
    print(f"10 MB: {ours_small}; {size / 1e9:g} GB: {ours}; grep: {peer}")
    print(f"time, explain / grep: {ours.seconds / peer.seconds:.1f}")
    return verdict("memory, large / small", ours.mebibytes / ours_small.mebibytes, 1.2)


if __name__ == "__main__":
    sys.exit(not main(int(float(sys.argv[1])) if sys.argv[1:] else 10**9))
