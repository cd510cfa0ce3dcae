"""The system calls that Python lacks."""

import ctypes
import os
from pathlib import Path

_CLONE_NEWNS = 0x20000
_CLONE_NEWUSER = 0x10000000
_MS_NOSUID = 0x2
_MS_NODEV = 0x4
_MS_REC = 0x4000
_MS_SLAVE = 0x80000
_PR_SET_CHILD_SUBREAPER = 36


def mount_private_shm(size: int) -> None:
    """Give this process and its children a /dev/shm of their own, which goes when they do."""
    try:
        call("unshare", _CLONE_NEWNS)
    except PermissionError:
        _unshare_without_root()
    call("mount", None, b"/", None, _MS_REC | _MS_SLAVE, None)  # or the machine would get ours too
    call("mount", b"shm", b"/dev/shm", b"tmpfs", _MS_NOSUID | _MS_NODEV, b"size=%d" % size)


def adopt_orphans() -> None:
    """Become the parent of each descendant that loses its own, so that none is lost from view."""
    call("prctl", _PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def call(function: str, *arguments: bytes | int | None) -> None:
    """Call a function of the C library, and raise OSError if it fails."""
    library = ctypes.CDLL(None, use_errno=True)
    typed = [ctypes.c_ulong(each) if isinstance(each, int) else each for each in arguments]
    if getattr(library, function)(*typed) != 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{function}: {os.strerror(number)}")


def _unshare_without_root() -> None:
    """Enter a mount namespace by way of a user namespace, in which the user stays who they are.

    Under `unshare -r` the job would take itself for root.
    """
    user = os.geteuid()
    group = os.getegid()
    call("unshare", _CLONE_NEWNS | _CLONE_NEWUSER)
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
    Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
