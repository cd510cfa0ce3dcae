"""What watching costs a job of about 30 s that keeps a core busy, start-up included."""

from __future__ import annotations

import os
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.timing import medians, verdict

# A fixed amount of work, so that any time taken from it shows.
JOB = """
import hashlib
from multiprocessing import shared_memory
block = shared_memory.SharedMemory(create=True, size=100 << 20)
for _ in range({rounds}):
    hashlib.sha256(block.buf).digest()
block.unlink()
"""


def main() -> bool:
    start = time.perf_counter()
    exec(JOB.format(rounds=150), {})  # long enough that touching the pages hardly counts
    rounds = round(150 * 30 / (time.perf_counter() - start))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "job.py").write_text(JOB.format(rounds=rounds))
        measure = [Path(sys.executable).with_name("elyra-shm"), "measure", "job.py"]
        commands = [measure, [sys.executable, "job.py"]]
        watched, alone = medians(commands, Path(folder), os.environ, rounds=7)  # a thin margin
    print(f"watched: {watched.seconds:.2f} s; alone: {alone.seconds:.2f} s")
    return verdict("watched / alone", watched.seconds / alone.seconds, 1.03)


if __name__ == "__main__":
    sys.exit(not main())
