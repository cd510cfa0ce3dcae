"""Replacing a file atomically."""

import contextlib
import errno
import os
import shutil
from pathlib import Path

from elyra_shm.errors import UserError


def write_atomically(path: Path, data: bytes) -> None:
    """Replace a file whole or not at all, keeping its mode, its owner and links to it."""
    try:
        if path.exists() and not path.is_file():  # /dev/stdout must not be replaced
            path.write_bytes(data)
        else:
            _replace(Path(os.path.realpath(path)), data)
    except OSError as error:
        raise UserError(f"{path}: cannot write it: {error.strerror}. Nothing changed.") from None


def _replace(target: Path, data: bytes) -> None:
    exists = target.exists()
    if exists and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, "the file is read-only")
    draft = target.with_name(f".elyra-shm-{os.urandom(8).hex()}")
    try:
        with draft.open("xb") as file:
            # Before any data: exported pipelines hold storage credentials.
            if exists:
                _copy_access(target, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def _copy_access(original: Path, draft: Path) -> None:
    # Only root may give a file away, and some network shares have no modes.
    status = original.stat()
    for owner in ((-1, status.st_gid), (status.st_uid, -1)):
        with contextlib.suppress(OSError, AttributeError):
            os.chown(draft, *owner)
    with contextlib.suppress(OSError):
        shutil.copymode(original, draft)
