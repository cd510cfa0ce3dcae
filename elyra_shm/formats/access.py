"""Who may use a file: its owner, group, mode and extended attributes, which hold its ACL."""

import contextlib
import os
import stat
from pathlib import Path

_ACLS = ("system.posix_acl_access", "system.nfs4_acl")


def copy_access(original: Path, draft: Path) -> bool:
    """Give the draft the original's access, and return whether all of it could be given."""
    status = original.stat()
    _chown(draft, -1, status.st_gid)
    _set_attributes(draft, _attributes(original))
    _chmod(draft, stat.S_IMODE(status.st_mode))
    _chown(draft, status.st_uid, -1)
    return _access(draft) == _access(original)


def limit_access(original: Path, copy: Path) -> None:
    """Open a private copy to those whom both the original and the umask let in."""
    status = original.stat()
    _chown(copy, -1, status.st_gid)
    if has_group := copy.stat().st_gid == status.st_gid:
        _set_attributes(copy, _acl(original))
    mode = status.st_mode & 0o066
    # The bits mean something else under another group or ACL: keep only what everyone had.
    if not has_group or _acl(copy) != _acl(original):
        mode = 0 if _acl(original) else (mode & mode >> 3) * 0o011
    os.umask(umask := os.umask(0o077))
    _chmod(copy, 0o600 | mode & ~umask)


def _access(path: Path) -> tuple[int, int, int, dict[str, bytes]]:
    status = path.stat()
    return status.st_uid, status.st_gid, status.st_mode, _attributes(path)


def _acl(path: Path) -> dict[str, bytes]:
    return {name: value for name, value in _attributes(path).items() if name in _ACLS}


# Each call below may be refused: only root gives a file away, some network shares have no modes,
# and only Linux has these attributes. The callers look at what came of them.


def _attributes(path: Path) -> dict[str, bytes]:
    with contextlib.suppress(OSError, AttributeError):
        return {name: os.getxattr(path, name) for name in os.listxattr(path)}
    return {}


def _set_attributes(path: Path, attributes: dict[str, bytes]) -> None:
    for name in _acl(path).keys() - attributes.keys():  # inherited from the folder
        with contextlib.suppress(OSError):
            os.removexattr(path, name)
    for name, value in attributes.items():
        with contextlib.suppress(OSError):
            os.setxattr(path, name, value)


def _chown(path: Path, owner: int, group: int) -> None:
    with contextlib.suppress(OSError, AttributeError):
        os.chown(path, owner, group)


def _chmod(path: Path, mode: int) -> None:
    with contextlib.suppress(OSError):
        path.chmod(mode)
