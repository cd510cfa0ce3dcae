"""The system calls that Python lacks."""

import ctypes
import os
from pathlib import Path

_CLONE_NEWNS, _CLONE_NEWUSER = 0x20000, 0x10000000
_MS_NOSUID_NODEV, _MS_REC_SLAVE = 0x6, 0x84000
_PR_SET_CHILD_SUBREAPER = 36


def mount_private_shm(size: int) -> None:
    """Give this process and its children a /dev/shm of their own, which goes when they do."""
    # Not through `unshare -r`, under which the job would take itself for root.
    user, group = os.geteuid(), os.getegid()
    try:
        call("unshare", _CLONE_NEWNS)
    except PermissionError:
        call("unshare", _CLONE_NEWNS | _CLONE_NEWUSER)
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    call("mount", None, b"/", None, _MS_REC_SLAVE, None)  # or the machine would get ours too
    call("mount", b"shm", b"/dev/shm", b"tmpfs", _MS_NOSUID_NODEV, b"size=%d" % size)


def adopt_orphans() -> None:
    """Become the parent of each descendant that loses its own, so that none is lost from view."""
    call("prctl", _PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def call(function: str, *arguments: bytes | int | None) -> None:
    """Call a function of the C library, and raise OSError if it fails."""
    typed = [ctypes.c_ulong(each) if isinstance(each, int) else each for each in arguments]
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*typed):
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")
