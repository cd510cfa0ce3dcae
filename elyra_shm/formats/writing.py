"""Writing a file whole or not at all."""

import errno
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from elyra_shm.errors import UserError, printable
from elyra_shm.formats.access import OWNER_ONLY, copy_access, open_no_wider

if sys.platform != "win32":
    import fcntl

_LOCK_SECONDS = 5
_LOCK_PAUSE = 0.01
_DESCRIPTOR_FOLDERS = ("/dev", "/dev/fd", "/proc/self/fd")
# A folder that takes no new file, or a file that is mounted on its own.
_CANNOT_REPLACE = (errno.EACCES, errno.EPERM, errno.EROFS, errno.EBUSY)


def write_if_unchanged(path: Path, old: bytes, new: bytes) -> bool:
    """Replace the file's content if it is still `old`, and return whether it was."""
    require_writable(path)
    with _locked(path), suppress(FileNotFoundError):
        if path.read_bytes() == old:
            _write(path, new)
            return True
    return False


def write_atomically(path: Path, data: bytes, *, copy_of: Path | None = None) -> None:
    """Make `data` the file's content, or raise UserError and leave the file as it was.

    With `copy_of`, a new file is no more open than that one. A stream is appended to.
    """
    with _explained(path):
        is_descriptor = str(path.parent) in _DESCRIPTOR_FOLDERS
        if path.exists() and (is_descriptor or not path.is_file()):
            with path.open("ab") as stream:
                stream.write(data)
            return
        if path.exists():
            require_writable(path)
    _write(path, data, copy_of)


def _write(path: Path, data: bytes, copy_of: Path | None = None) -> None:
    """Rename a draft over the file. Where that would lose its access or links, write in place."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".elyra-shm-{os.urandom(8).hex()}")
    with _explained(path), _signals_held():
        try:
            if _make_draft(draft, target, copy_of):
                _fill(draft, data)
                draft.replace(target)
                return
        except OSError as error:
            if not (target.exists() and error.errno in _CANNOT_REPLACE):
                raise
        finally:
            with suppress(OSError):
                draft.unlink()
        overwrite(target, data)


def _make_draft(draft: Path, target: Path, copy_of: Path | None) -> bool:
    """Make an empty draft, and return whether it can stand in for the target."""
    if not target.exists() and not copy_of:
        draft.touch(exist_ok=False)
        return True
    # Private from the start: exported pipelines hold storage credentials.
    draft.touch(OWNER_ONLY, exist_ok=False)
    if copy_of and not target.exists():
        open_no_wider(copy_of, draft)
        return True
    status = target.stat()
    return status.st_nlink == 1 and copy_access(target, draft, status.st_uid)


def overwrite(target: Path, data: bytes) -> None:
    """Write in place, and put the old content back on failure."""
    old = target.read_bytes()
    try:
        _fill(target, data)
    except OSError as error:
        with suppress(OSError):
            _fill(target, old)
        if target.read_bytes() == old:
            raise
        raise UserError(
            f"{printable(str(target))}: the write broke off: {error.strerror}. "
            "Restore the file from an earlier copy."
        ) from None


def _fill(path: Path, data: bytes) -> None:
    with path.open("r+b") as file:  # not emptied first, so that a full disk cannot take its room
        file.write(data)
        file.truncate()
        os.fsync(file.fileno())


def require_writable(path: Path) -> None:
    """Raise UserError unless the path is a regular file that we may write."""
    if not path.is_file():
        raise cannot_write(path, "it is not a regular file")
    if not os.access(path, os.W_OK):
        raise cannot_write(path, "the file is read-only")


def cannot_write(path: Path, cause: str | None) -> UserError:
    """Return the error for a write that left the file as it was."""
    return UserError(f"{printable(str(path))}: cannot write it: {cause}. Nothing changed.")


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise cannot_write(path, error.strerror) from None


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Take turns with our other processes, where the file system has locks."""
    with ExitStack() as stack:
        with suppress(OSError):
            # The folder is locked, as a rename would take the file from under its own lock.
            has_links = path.stat().st_nlink > 1
            descriptor = os.open(path if has_links else path.resolve().parent, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            if not _take_lock(descriptor):
                raise cannot_write(path, "another process keeps it or its folder locked")
        yield


def _take_lock(descriptor: int) -> bool:
    """Wait a few seconds for the lock, and return whether it is ours. Windows has none."""
    if sys.platform == "win32":
        return True
    for _ in range(round(_LOCK_SECONDS / _LOCK_PAUSE)):
        with suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        time.sleep(_LOCK_PAUSE)
    return False


@contextmanager
def _signals_held() -> Iterator[None]:
    """Let a signal to stop take effect only afterwards, so that it leaves no draft."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            stops = {signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM}
            before = signal.pthread_sigmask(signal.SIG_BLOCK, stops)
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        yield
