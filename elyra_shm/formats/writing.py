"""Writing a file whole or not at all, with its access and its links as they were."""

import contextlib
import errno
import os
import signal
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from elyra_shm.errors import UserError, printable
from elyra_shm.formats.access import copy_access, limit_access

if sys.platform != "win32":
    import fcntl

_LOCK_SECONDS = 5
# A folder that takes no new file, or a file that is mounted on its own.
_CANNOT_REPLACE = (errno.EACCES, errno.EPERM, errno.EROFS, errno.EBUSY)


class ChangedMeanwhile(UserError):
    """Someone else saved the file after we had read it."""


def write_atomically(
    path: Path, data: bytes, *, expected: bytes | None = None, copy_of: Path | None = None
) -> None:
    """Make `data` the file's content, or raise UserError and leave the file as it was.

    With `expected`, raise ChangedMeanwhile unless the file still holds just that. With `copy_of`,
    a new file is no more open than that one.
    """
    try:
        if expected is None and _is_stream(path):
            with path.open("ab") as stream:
                stream.write(data)
            return
        if path.exists():
            require_writable(path)
        with _signals_held():
            _write(path, data, expected, copy_of)
    except OSError as error:
        raise _cannot_write(path, error.strerror) from None


def write_in_place(path: Path, data: bytes) -> None:
    """Like `write_atomically`, with no draft in the folder, so SIGKILL can cut the file short."""
    if _is_stream(path):
        write_atomically(path, data)
        return
    try:
        with _signals_held(), contextlib.ExitStack() as undo:
            if not path.exists():
                path.touch()
                undo.callback(path.unlink)
            require_writable(path)
            _overwrite(path, data)
            undo.pop_all()
    except OSError as error:
        raise _cannot_write(path, error.strerror) from None


def require_writable(path: Path) -> None:
    """Raise UserError unless this is a file that we may change."""
    if not path.is_file():
        raise _cannot_write(path, "it is not a regular file")
    if not os.access(path, os.W_OK):
        raise _cannot_write(path, "the file is read-only")


def _cannot_write(path: Path, cause: str | None) -> UserError:
    return UserError(f"{printable(str(path))}: cannot write it: {cause}. Nothing changed.")


def _is_stream(path: Path) -> bool:
    """Whether it is a pipe, a device, or a name such as /dev/stderr for a file that is open."""
    is_descriptor = str(path.parent) in ("/dev", "/dev/fd", "/proc/self/fd")
    return path.exists() and (is_descriptor or not path.is_file())


def _write(path: Path, data: bytes, expected: bytes | None, copy_of: Path | None) -> None:
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".elyra-shm-{os.urandom(8).hex()}")
    has_links = target.exists() and target.stat().st_nlink > 1
    try:
        is_drafted = not has_links and _write_draft(draft, target, data, copy_of)
        # The folder is locked, as a rename would take the file from under its own lock.
        with _locked(target if has_links else target.parent) as is_our_turn:
            if expected is not None and not is_our_turn:
                raise _cannot_write(path, "another process keeps it or its folder locked")
            if expected is not None and target.read_bytes() != expected:
                raise ChangedMeanwhile(
                    f"{printable(str(path))}: someone else has just saved it, so nothing was "
                    "written. Try again."
                )
            if not (is_drafted and _rename(draft, target)):
                _overwrite(target, data)
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def _write_draft(draft: Path, target: Path, data: bytes, copy_of: Path | None) -> bool:
    """Return whether there is now a draft that can stand in for the target."""
    exists = target.exists()
    # Private from the start: exported pipelines hold storage credentials.
    mode = 0o600 if exists or copy_of else 0o666
    try:
        draft.touch(mode, exist_ok=False)
    except OSError as error:
        if exists and error.errno in _CANNOT_REPLACE:
            return False
        raise
    if exists and not copy_access(target, draft):
        return False
    if copy_of and not exists:
        limit_access(copy_of, draft)
    _fill(draft, data)
    return True


def _rename(draft: Path, target: Path) -> bool:
    try:
        draft.replace(target)
    except OSError as error:
        if target.exists() and error.errno in _CANNOT_REPLACE:
            return False
        raise
    return True


def _overwrite(target: Path, data: bytes) -> None:
    """Write in place, which keeps all about a file, and put the old content back on failure."""
    old = target.read_bytes()
    try:
        _fill(target, data)
    except OSError as error:
        with contextlib.suppress(OSError):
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


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[bool]:
    """Take turns with our other processes, and yield False if our turn did not come."""
    is_our_turn = True  # also on a file system that has no locks
    with contextlib.ExitStack() as stack:
        if sys.platform != "win32":
            with contextlib.suppress(OSError):
                descriptor = os.open(path, os.O_RDONLY)
                stack.callback(os.close, descriptor)
                for _ in range(_LOCK_SECONDS * 100):
                    with contextlib.suppress(BlockingIOError):
                        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                        break
                    time.sleep(0.01)
                else:
                    is_our_turn = False
        yield is_our_turn


@contextlib.contextmanager
def _signals_held() -> Iterator[None]:
    """Let a signal to stop take effect only afterwards, so that it leaves no draft."""
    with contextlib.ExitStack() as stack:
        if sys.platform != "win32":
            stops = {signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM}
            before = signal.pthread_sigmask(signal.SIG_BLOCK, stops)
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        yield
