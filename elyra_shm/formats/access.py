"""Giving a new file the owner, mode and ACLs of the one that it replaces or copies."""

import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

OWNER_ONLY = 0o600

_GROUP_AND_OTHERS = 0o066
_ACLS = {"system.posix_acl_access", "system.nfs4_acl"}


def copy_access(original: Path, draft: Path, owner: int) -> bool:
    """Give the draft this owner and the original's access, and return whether it has them."""
    wanted = original.stat()
    with suppress(OSError):  # only root gives a file away
        if sys.platform != "win32":
            os.chown(draft, owner, wanted.st_gid)
        for inherited in _acls(draft) - _acls(original):
            os.removexattr(draft, inherited)
        shutil.copystat(original, draft)
    got = draft.stat()
    is_alike = (got.st_uid, got.st_gid, got.st_mode) == (owner, wanted.st_gid, wanted.st_mode)
    return is_alike and _attributes(draft) == _attributes(original)


def open_no_wider(original: Path, draft: Path) -> None:
    """Open a copy to those who may use the original, as far as the umask allows."""
    shared = original.stat().st_mode & _GROUP_AND_OTHERS
    if not copy_access(original, draft, draft.stat().st_uid):
        # The bits mean something else under another group or ACL: keep only what everyone had.
        shared = 0 if _acls(original) else _given_to_all(shared)
    with suppress(OSError):  # some network shares have no modes
        draft.chmod(OWNER_ONLY | (shared & ~_umask()))


def _given_to_all(mode: int) -> int:
    """Return the mode that gives the group and others only the rights that both have."""
    group_rights = mode >> 3
    common = mode & group_rights
    return (common << 3) | common


def _umask() -> int:
    umask = os.umask(0o077)  # it can be read only by setting it
    os.umask(umask)
    return umask


def _acls(path: Path) -> set[str]:
    return _ACLS.intersection(_attributes(path))


def _attributes(path: Path) -> dict[str, bytes]:
    with suppress(OSError, AttributeError):  # only Linux has them
        return {name: os.getxattr(path, name) for name in os.listxattr(path)}
    return {}
