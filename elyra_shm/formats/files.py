"""Reading a pipeline's file, and writing one whole or not at all."""

from __future__ import annotations

import errno
import os
import shutil
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from elyra_shm.decoding import encode_like
from elyra_shm.errors import BadContent, UserError, printable
from elyra_shm.formats.kinds import recognise
from elyra_shm.formats.pipeline import ElyraPipeline, SavedNode
from elyra_shm.settings import SharedMemory
from elyra_shm.step import NewValues, Step
from elyra_shm.step_names import find_step

if TYPE_CHECKING:
    from elyra_shm.formats.compiled import CompiledPipeline
if sys.platform != "win32":
    import fcntl

MAX_FILE_BYTES = 64 * 2**20

_ATTEMPTS = 50  # each one that fails has let another writer through
_LOCK_SECONDS = 5
# A folder that takes no new file, or a file that is mounted on its own.
_CANNOT_REPLACE = (errno.EACCES, errno.EPERM, errno.EROFS, errno.EBUSY)
_ACLS = {"system.posix_acl_access", "system.nfs4_acl"}

T = TypeVar("T")


@dataclass(frozen=True)
class PipelineFile:
    """A file as it was read: in UTF-8, UTF-16 or UTF-32, with or without a BOM."""

    path: Path
    data: bytes
    content: ElyraPipeline | CompiledPipeline

    @property
    def source(self) -> ElyraPipeline:
        """Its content, for work that only a .pipeline allows."""
        if not isinstance(self.content, ElyraPipeline):
            raise UserError(f"{printable(str(self.path))}: it is compiled. Give its .pipeline.")
        return self.content

    def find(self, name: str) -> int:
        """Return the index of the one step that has this id, label or file name."""
        with naming(self.path):
            return find_step(self.content.steps, name)

    def encode(self, text: str) -> bytes:
        """Encode other text as this file is encoded."""
        return encode_like(text, self.data)


def open_pipeline(path: Path) -> PipelineFile:
    """Read a .pipeline or a compiled pipeline, or raise UserError."""
    with naming(path):
        try:
            with path.open("rb") as file:
                data = file.read(MAX_FILE_BYTES + 1)
        except OSError as error:
            raise BadContent(f"cannot read it: {error.strerror}.") from None
        if len(data) > MAX_FILE_BYTES:
            raise BadContent(f"it is larger than the limit of {MAX_FILE_BYTES >> 20} MiB.")
        return PipelineFile(path, data, recognise(data, path))


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name before the message of any BadContent."""
    try:
        yield
    except BadContent as error:
        error.args = (f"{printable(str(path))}: {error}",)
        raise


def save_nodes(
    path: Path,
    decide: Callable[[Step], NewValues | None],
    settings: SharedMemory,
    *,
    dry_run: bool = False,
) -> list[SavedNode]:
    """Store in a .pipeline what `decide` returns for each step, and say what became of those.

    A node that would have an error is left as it is, and the others are saved. `decide` gets the
    steps as the file has them now, and again if someone saves it meanwhile. Raises UserError if
    the file cannot be read or written. A dry run writes nothing.
    """

    def change(file: PipelineFile) -> tuple[str, list[SavedNode]]:
        with naming(path):
            return file.source.with_good_changes(decide, settings)

    return change(open_pipeline(path))[1] if dry_run else edit(path, change)


def edit(path: Path, change: Callable[[PipelineFile], tuple[str, T]]) -> T:
    """Store the text that `change` makes of a file, starting again if someone saves it first."""
    for _ in range(_ATTEMPTS):
        file = open_pipeline(path)
        text, result = change(file)
        if (data := file.encode(text)) == file.data:
            return result
        require_writable(path)
        with _locked(path), suppress(FileNotFoundError):
            if path.read_bytes() == file.data:
                _write(path, data)
                return result
    raise _cannot_write(path, "someone else keeps saving it")


def write_atomically(path: Path, data: bytes, *, copy_of: Path | None = None) -> None:
    """Make `data` the file's content, or raise UserError and leave the file as it was.

    With `copy_of`, a new file is no more open than that one. A stream is appended to.
    """
    with _explained(path):
        is_descriptor = str(path.parent) in ("/dev", "/dev/fd", "/proc/self/fd")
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
    # Private from the start: exported pipelines hold storage credentials.
    draft.touch(0o600 if target.exists() or copy_of else 0o666, exist_ok=False)
    if target.exists():
        return target.stat().st_nlink == 1 and _copy_access(target, draft, target.stat().st_uid)
    if copy_of:
        mode = copy_of.stat().st_mode & 0o066
        # The bits mean something else under another group or ACL: keep only what everyone had.
        if not _copy_access(copy_of, draft, draft.stat().st_uid):
            mode = 0 if _ACLS & _attributes(copy_of).keys() else (mode & mode >> 3) * 0o011
        os.umask(umask := os.umask(0o077))
        with suppress(OSError):  # some network shares have no modes
            draft.chmod(0o600 | mode & ~umask)
    return True


def _copy_access(original: Path, draft: Path, owner: int) -> bool:
    """Give the draft this owner and the original's access, and return whether it has them."""
    wanted = original.stat()
    with suppress(OSError):  # only root gives a file away
        if sys.platform != "win32":
            os.chown(draft, owner, wanted.st_gid)
        for inherited in _ACLS & _attributes(draft).keys() - _attributes(original).keys():
            os.removexattr(draft, inherited)
        shutil.copystat(original, draft)
    got = draft.stat()
    is_alike = (got.st_uid, got.st_gid, got.st_mode) == (owner, wanted.st_gid, wanted.st_mode)
    return is_alike and _attributes(draft) == _attributes(original)


def _attributes(path: Path) -> dict[str, bytes]:
    with suppress(OSError, AttributeError):  # only Linux has them
        return {name: os.getxattr(path, name) for name in os.listxattr(path)}
    return {}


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
    if not path.is_file():
        raise _cannot_write(path, "it is not a regular file")
    if not os.access(path, os.W_OK):
        raise _cannot_write(path, "the file is read-only")


def _cannot_write(path: Path, cause: str | None) -> UserError:
    return UserError(f"{printable(str(path))}: cannot write it: {cause}. Nothing changed.")


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _cannot_write(path, error.strerror) from None


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Take turns with our other processes, where the file system has locks."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            with suppress(OSError):
                # The folder is locked, as a rename would take the file from under its own lock.
                locked = path if path.stat().st_nlink > 1 else path.resolve().parent
                stack.callback(os.close, descriptor := os.open(locked, os.O_RDONLY))
                for _ in range(_LOCK_SECONDS * 100):
                    with suppress(BlockingIOError):
                        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                        break
                    time.sleep(0.01)
                else:
                    raise _cannot_write(path, "another process keeps it or its folder locked")
        yield


@contextmanager
def _signals_held() -> Iterator[None]:
    """Let a signal to stop take effect only afterwards, so that it leaves no draft."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            stops = {signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM}
            before = signal.pthread_sigmask(signal.SIG_BLOCK, stops)
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        yield
