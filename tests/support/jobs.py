"""Small jobs whose need of shared memory is known, and ways to run `measure` on them."""

import ctypes
import json
import platform
import struct
import subprocess
from pathlib import Path

from tests.support.cli import COMMAND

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


def measure(*args, prefix=(), **options):
    command = [*prefix, *COMMAND, "measure", *map(str, args)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def report(*args, **options):
    result = measure("--json", *args, **options)
    assert result.stdout, result.stderr
    return json.loads(result.stdout)


def outcomes(measured):
    return [(trial["size"], trial["outcome"]) for trial in measured["trials"]]


def running(marker):
    """The ids of the processes that have this in their command line."""
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            found += [int(path.parent.name)] * (marker.encode() in path.read_bytes())
        except OSError:
            continue
    return found


def like_a_workbench():
    """As preexec_fn: a 64 MiB /dev/shm, and unshare denied by seccomp, as in a pod."""
    from elyra_shm.need.local import supervisor

    supervisor._mount_private(64 * MIB)
    unshare = {"x86_64": 272, "aarch64": 97}[platform.machine()]
    load_number, if_equal, answer, eperm, allow = 0x20, 0x15, 0x06, 0x50001, 0x7FFF0000
    rules = [(load_number, 0, 0, 0), (if_equal, 0, 1, unshare)]
    rules += [(answer, 0, 0, eperm), (answer, 0, 0, allow)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
    supervisor._call("prctl", 38, 1, 0, 0, 0)  # PR_SET_NO_NEW_PRIVS
    program = struct.pack("HP", len(rules), ctypes.addressof(code))
    supervisor._call("prctl", 22, 2, program, 0, 0)  # PR_SET_SECCOMP, with a filter
