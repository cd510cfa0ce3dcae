"""The process between us and a job: it mounts /dev/shm, samples it, and ends what the job leaves.

Run by path, with the standard library alone: supervisor.py CAP REPORT_FD [COMMAND...]
CAP is the bytes of a private tmpfs, or 0 for the shared one. It writes lines to REPORT_FD:
"room BYTES", "used BYTES", "exit CODE", or "error TEXT". When its standard input closes, even
because we were killed, it ends the job. The mount goes with the last process.
"""

import contextlib
import ctypes
import os
import select
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import TextIO

_SAMPLE_SECONDS = 0.008  # each wake-up takes time from a job that uses every core
_SAMPLES_A_REPORT = 12
_GRACE_SECONDS = 2

_CLONE_NEWNS, _CLONE_NEWUSER = 0x20000, 0x10000000
_MS_NOSUID_NODEV, _MS_REC_SLAVE = 0x6, 0x84000
_PR_SET_CHILD_SUBREAPER = 36

_libc = ctypes.CDLL(None, use_errno=True)


def _call(function: str, *arguments: bytes | int | None) -> None:
    typed = [ctypes.c_ulong(each) if isinstance(each, int) else each for each in arguments]
    if getattr(_libc, function)(*typed):
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")


def _mount_private(cap: int) -> None:
    # Not through `unshare -r`, under which the job would take itself for root.
    user, group = os.geteuid(), os.getegid()
    try:
        _call("unshare", _CLONE_NEWNS)
    except PermissionError:
        _call("unshare", _CLONE_NEWNS | _CLONE_NEWUSER)
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    _call("mount", None, b"/", None, _MS_REC_SLAVE, None)  # or the machine would get ours too
    _call("mount", b"shm", b"/dev/shm", b"tmpfs", _MS_NOSUID_NODEV, b"size=%d" % cap)


def _watch(command: list[str], report: TextIO) -> None:
    # statvfs, because PyTorch unlinks its files and a listing would miss them.
    shm = os.open("/dev/shm", os.O_RDONLY)
    before = os.fstatvfs(shm)
    print("room", before.f_bfree * before.f_frsize, file=report)
    job = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)
    while True:
        least_free = before.f_bfree
        for _ in range(_SAMPLES_A_REPORT):
            if select.select([sys.stdin], [], [], _SAMPLE_SECONDS)[0]:
                return
            least_free = min(least_free, os.fstatvfs(shm).f_bfree)
        print("used", (before.f_bfree - least_free) * before.f_frsize, file=report)
        if job.pid in (ended := _reap()):
            print("exit", ended[job.pid], file=report)
            return


def _reap() -> dict[int, int]:
    """Exit codes by process id, of the job and of orphans, which would pile up as zombies."""
    ended = {}
    with contextlib.suppress(ChildProcessError):
        while (child := os.waitpid(-1, os.WNOHANG))[0]:
            ended[child[0]] = os.waitstatus_to_exitcode(child[1])
    return ended


def _children() -> list[int]:
    found = []
    for path in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if int((path / "stat").read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(path.name))
    return found


def _end_descendants() -> None:
    """Orphans become our children, so even one that left its session is found."""
    deadline = time.monotonic() + _GRACE_SECONDS
    asked: set[int] = set()
    while children := _children():
        for child in children:
            with contextlib.suppress(OSError):
                if time.monotonic() > deadline:
                    os.kill(child, signal.SIGKILL)
                elif child not in asked:  # gently first, so that it can free what it holds
                    os.kill(child, signal.SIGTERM)
        asked.update(children)
        time.sleep(0.02)
        _reap()


def main(cap: str, report_fd: str, *command: str) -> None:
    with os.fdopen(int(report_fd), "w", buffering=1) as report:
        try:
            if int(cap):
                _mount_private(int(cap))
            _call("prctl", _PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
            if command:
                _watch(list(command), report)
        except OSError as error:
            print("error", error.strerror, file=report)
        finally:
            _end_descendants()


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    main(*sys.argv[1:])
