"""Text files as people save them: read in any common encoding, and written back atomically."""

from __future__ import annotations

import codecs
import contextlib
import errno
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from elyra_shm.errors import UserError

MAX_FILE_BYTES = 64 * 2**20
MAX_DEPTH = 100

# UTF-32's little-endian mark starts with UTF-16's, so it goes first.
_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


class BadContent(UserError):
    """Something wrong inside a file. Whoever knows the file's name adds it."""


class TooDeep(BadContent):
    def __init__(self) -> None:
        super().__init__(f"it nests more than {MAX_DEPTH} levels deep, which no pipeline does.")


@dataclass(frozen=True)
class TextFile:
    """A file's text, line endings untouched, and how it was encoded."""

    text: str
    encoding: str
    mark: bytes

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.encoding)


def read_text(path: Path) -> TextFile:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise BadContent(f"cannot read it: {error.strerror}.") from None
    if len(data) > MAX_FILE_BYTES:
        raise BadContent(f"it is larger than the limit of {MAX_FILE_BYTES >> 20} MiB.")
    if data.startswith((b"PK\x03\x04", b"\x1f\x8b")):
        raise BadContent("it is an archive. Unpack it, and give the file inside.")
    mark, encoding = _detect_encoding(data)
    try:
        return TextFile(data[len(mark) :].decode(encoding), encoding, mark)
    except UnicodeDecodeError as error:
        raise BadContent(
            f"it is not {encoding.upper()} text at byte {error.start + len(mark)}. "
            "If it is complete, save it as UTF-8."
        ) from None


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


def _detect_encoding(data: bytes) -> tuple[bytes, str]:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return mark, encoding
    # JSON and YAML start with an ASCII character, so a zero beside it gives UTF-16 away.
    if data[1:2] == b"\0":
        return b"", "utf-16-le"
    return b"", "utf-16-be" if data[:1] == b"\0" else "utf-8"
