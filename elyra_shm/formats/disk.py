"""Text files as people save them: in UTF-8, UTF-16 or UTF-32, with or without a BOM."""

import json
from dataclasses import dataclass
from pathlib import Path

from elyra_shm.errors import UserError

MAX_FILE_BYTES = 64 * 2**20
MAX_DEPTH = 100


class BadContent(UserError):
    """Something wrong inside a file. Whoever knows the file's name adds it."""


class NotAPipeline(BadContent):
    """The file is something else altogether."""


class Unsupported(BadContent):
    """The file is a pipeline of a kind that we do not read."""


class TooDeep(BadContent):
    def __init__(self) -> None:
        super().__init__(f"it nests more than {MAX_DEPTH} levels deep, which no pipeline does.")


@dataclass(frozen=True)
class TextFile:
    """A file's text, line endings untouched, and how it was encoded."""

    text: str
    encoding: str
    data: bytes

    def encode(self, text: str) -> bytes:
        """Encode other text as this file is encoded."""
        if self.text.encode(self.encoding) == self.data:
            return text.encode(self.encoding)
        return f"\ufeff{text}".encode(f"{self.encoding}-be")  # Python's own BOM is little-endian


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
    encoding = json.detect_encoding(data)
    try:
        return TextFile(data.decode(encoding), encoding, data)
    except UnicodeDecodeError as error:
        raise BadContent(
            f"it is not {error.encoding.upper()} text at byte {error.start}. "
            "If it is complete, save it as UTF-8."
        ) from None
