"""What the watcher costs a step, and how much of its peak it sees.

Needs PyTorch, user namespaces, and a memory cgroup that it may make children of.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import verdict
from examples.sandbox import s3_server
from tests.support.jobs import memory_limit
from tests.support.watched import Step, with_bucket

# A fast training step, so that the queue is mostly empty and its peaks are short.
LOADER = """
import time, torch
class Images(torch.utils.data.Dataset):
    def __len__(self): return 10**6
    def __getitem__(self, index): return torch.zeros(3, 224, 224)
end = time.monotonic() + {seconds}
for batch in torch.utils.data.DataLoader(Images(), batch_size=32, num_workers=2):
    if time.monotonic() > end: break
"""

# As it ends, the job reads what the watcher has cost since it was started.
STATE_COST = """
import psutil, re
here = psutil.Process().cwd()
processes = psutil.process_iter(["cwd", "cmdline"])
[watcher] = (p for p in processes if p.info["cwd"] == here and "-IB" in p.info["cmdline"])
kib = re.search(r"VmHWM:\\s*(\\d+)", open(f"/proc/{watcher.pid}/status").read())[1]
print(sum(watcher.cpu_times()[:2]), kib, file=open("cost", "w"), flush=True)
"""


def main(seconds: str = "120") -> bool:
    """One run of a loader, which the watcher and `measure` both sample."""
    with tempfile.TemporaryDirectory() as folder, s3_server() as s3:
        step = Step(Path(folder), LOADER.format(seconds=seconds) + STATE_COST, with_bucket(s3))
        (script := Path(folder, "step.sh")).write_text(step.script)
        measure = [Path(sys.executable).with_name("elyra-shm"), "measure", "--json", "--no-pause"]
        with memory_limit(4 << 30) as limited:  # under a limit, the watcher samples RAM too
            command = [*measure, "--", *limited, "sh", script]
            output = subprocess.check_output(command, cwd=step.folder, env=step.env)
        measured, [stored] = json.loads(output), step.reports()
        cpu, kib = map(float, (step.folder / "cost").read_text().split())
    print(f"watcher: {cpu:.2f} s of CPU in {stored['seconds']} s, its start included")
    print(f"peak: {stored['peak_bytes'] >> 20} MiB; measure's: {measured['peak_bytes'] >> 20} MiB")
    missed = 1 - stored["peak_bytes"] / measured["peak_bytes"]
    verdicts = [
        verdict("watcher, % of a core", 100 * cpu / stored["seconds"], 1),
        verdict("watcher, MiB", kib / 1024, 50),
        verdict("share of the peak missed", missed, 0.1),
    ]
    return all(verdicts)


if __name__ == "__main__":
    sys.exit(not main(*sys.argv[1:]))
