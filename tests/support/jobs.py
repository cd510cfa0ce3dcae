"""Small jobs whose need of shared memory is known, and ways to run `measure` on them."""

import contextlib
import json
import subprocess
import sys
import time
import uuid
from pathlib import Path

import nbformat

from elyra_shm.pod.ram import Cgroup
from tests.support import cli
from tests.support.cli import COMMAND
from tests.support.parts import missing

MIB = 2**20


def holding(mebibytes):
    """A script that fills this much, in a child process, for a moment."""
    return f"""
import multiprocessing, time
from multiprocessing import shared_memory

def hold():
    block = shared_memory.SharedMemory(create=True, size={mebibytes} << 20)
    try:
        block.buf[::4096] = bytes({mebibytes} << 8)
        time.sleep(0.2)
    finally:
        block.unlink()

child = multiprocessing.get_context("fork").Process(target=hold)
child.start()
child.join()
raise SystemExit(child.exitcode if child.exitcode >= 0 else 128 - child.exitcode)
"""


def loader(depth, batches=16, mebibytes=8):
    """A stand-in for a data loader, which starts in a hundredth of PyTorch's time.

    Its worker keeps `depth` batches ready. Its consumer is fast, so it leaves none waiting.
    """
    return f"""
import multiprocessing, os, tempfile, time

def work(wanted, ready, batches):
    for _ in range(batches):
        wanted.acquire()
        time.sleep(0.03)
        with tempfile.NamedTemporaryFile(dir="/dev/shm", delete=False) as batch:
            os.posix_fallocate(batch.fileno(), 0, {mebibytes} << 20)
        ready.put(batch.name)

def train(depth, batches):
    context = multiprocessing.get_context("fork")
    wanted, ready = context.Semaphore(depth), context.SimpleQueue()
    context.Process(target=work, args=(wanted, ready, batches), daemon=True).start()
    for _ in range(batches):
        name = ready.get()
        time.sleep(0.02)
        os.unlink(name)
        wanted.release()

train({depth}, {batches})
"""


def notebook(*cells):
    return nbformat.writes(
        nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    )


def measure(*args, prefix=(), **options):
    command = [*prefix, *COMMAND, "measure", *map(str, args)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def report(*args, **options):
    """The JSON report. With no options for a process, it runs in this one, which is quicker."""
    if not options:
        output = cli.run("measure", "--json", *args).output
        return json.JSONDecoder().raw_decode(output, output.index("{\n"))[0]
    result = measure("--json", *args, **options)
    assert result.stdout, result.stderr
    return json.loads(result.stdout)


def outcomes(measured):
    return [(trial["size"], trial["outcome"]) for trial in measured["trials"]]


def running(marker):
    """The ids of the processes that have this in their command line."""
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if marker.encode() in path.read_bytes():
                found.append(int(path.parent.name))
    return found


def on_a_workbench(mebibytes=64):
    """A prefix that runs a command with a /dev/shm of this size, and no namespaces."""
    return [sys.executable, "-I", str(Path(__file__).with_name("no_namespaces.py")), str(mebibytes)]


@contextlib.contextmanager
def memory_limit(limit):
    """A prefix that runs a command in a new child of our memory cgroup, with this many bytes."""
    own = Cgroup.find()
    folder = (own.folders[0] if own else Path("/no-cgroup")) / f"elyra-shm-{uuid.uuid4().hex}"
    try:
        folder.mkdir()
    except OSError as error:
        missing(f"cannot make a memory cgroup: {error}")
    try:
        files = [*folder.glob("memory.limit_in_bytes"), *folder.glob("memory.max")]
        if not files:
            missing("our cgroup does not pass the memory controller on to its children")
        files[0].write_text(str(limit))
        yield ["sh", "-c", 'echo $$ >"$0" && exec "$@"', str(folder / "cgroup.procs")]
    finally:
        deadline = time.monotonic() + 10
        while (folder / "cgroup.procs").read_text() and time.monotonic() < deadline:
            time.sleep(0.05)
        folder.rmdir()


def oom_kills(prefix):
    """How many processes the kernel has killed in the cgroup of a `memory_limit`."""
    return Cgroup([Path(prefix[-1]).parent]).oom_kills()
