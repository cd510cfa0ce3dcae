"""Carrying the watcher to the pod in a node's archive, where the job never sees it.

The job starts as soon as `tar` has ended, so whatever is unpacked lies in its folder. The watcher
is therefore a zip file behind the end of the tar. `tar` passes over it. Python looks for a zip file
from the end, so `python3 ARCHIVE` runs the watcher, and needs no place to write.
"""

import functools
import io
import json
import struct
import zipfile
import zlib
from pathlib import Path

_GZIP_HEADER = b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff"  # RFC 1952: no name and no time
_LAST_STORED_BLOCK = b"\x01"  # RFC 1951


def add_watcher(archive: Path, **step: object) -> None:
    """Append the watcher to a node's .tar.gz. `step` is what `pod.watch.watch_step` is given."""
    program = io.BytesIO(_program())
    with zipfile.ZipFile(program, "a", zipfile.ZIP_DEFLATED) as files:
        files.writestr("step.json", json.dumps(step))
    with archive.open("ab") as output:
        output.write(_as_gzip_member(program.getvalue()))


@functools.cache
def _program() -> bytes:
    """Return the watcher's code as a zip file that Python can run."""
    package = Path(__file__).parents[1]
    program = io.BytesIO()
    with zipfile.ZipFile(program, "w", zipfile.ZIP_DEFLATED) as files:
        files.writestr("__main__.py", "from elyra_shm.pod.start import main\nmain()\n")
        files.writestr("elyra_shm/__init__.py", "")
        for path in [package / "units.py", *sorted(package.glob("pod/*.py"))]:
            files.writestr(path.relative_to(package.parent).as_posix(), path.read_bytes())
    return program.getvalue()


def _as_gzip_member(data: bytes) -> bytes:
    """Return a gzip member in which up to 64 kB of data stand in one piece, uncompressed.

    Bare data behind the last member would make tar report an error, and zlib may split its blocks.
    """
    block = _LAST_STORED_BLOCK + struct.pack("<HH", len(data), len(data) ^ 0xFFFF) + data
    return _GZIP_HEADER + block + struct.pack("<II", zlib.crc32(data), len(data))
