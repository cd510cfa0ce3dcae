"""The hash of what a file holds for a step. Each file is read once, until it changes."""

import hashlib
import json
import os
import time
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from elyra_shm.formats.shapes import Json, records, text, texts

_MOST_PARSED_BYTES = 64 * 2**20
_PIECE_BYTES = 2**20
# File systems round their times, so a file that has just changed may change again unseen.
_SETTLED_SECONDS = 2
_EXPORT_SUFFIXES = (".yaml", ".yml", ".py")
# Elyra writes both for each script or notebook, in every kind of export.
_EXPORT_SIGNS = (b"--cos-dependencies-archive", b"ELYRA_RUNTIME_ENV")


@dataclass(frozen=True)
class Content:
    hash: str
    #: Whether the file is a pipeline that Elyra exported.
    is_export: bool = False


def hash_of(value: object) -> str:
    """Return the hash of a JSON value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def content_of(path: str, status: os.stat_result) -> Content:
    """Return the content of a regular file that has this status, or raise OSError."""
    if abs(time.time() - status.st_ctime) < _SETTLED_SECONDS:
        return _read(Path(path), status.st_size)
    return _read_once(path, status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(maxsize=2**16)
def _read_once(path: str, size: int, *_version: int) -> Content:
    return _read(Path(path), size)


def _read(path: Path, size: int) -> Content:
    suffix = path.suffix.lower()
    if size > _MOST_PARSED_BYTES:
        return Content(_hash_in_pieces(path))
    data = path.read_bytes()
    if suffix == ".ipynb" and (code := _code_of_notebook(data)):
        return Content(hash_of(code))
    is_export = suffix in _EXPORT_SUFFIXES and all(sign in data for sign in _EXPORT_SIGNS)
    return Content(hashlib.sha256(data).hexdigest(), is_export)


def _hash_in_pieces(path: Path) -> str:
    hasher = hashlib.sha256()
    with path.open("rb") as file:
        while piece := file.read(_PIECE_BYTES):
            hasher.update(piece)
    return hasher.hexdigest()


def _code_of_notebook(data: bytes) -> Json | None:
    """Return all of a notebook that papermill acts on, or None if it is no notebook."""
    try:
        notebook = json.loads(data)
    except (ValueError, RecursionError):
        return None
    cells = records(notebook, "cells")
    if not cells:
        return None
    code = []
    for cell in cells:
        source = text(cell, "source") or "".join(texts(cell, "source"))
        # Jupyter adds an empty cell when the last one is run.
        if cell.get("cell_type") == "code" and source.strip():
            code.append([source, texts(cell, "metadata", "tags")])
    return {"kernel": text(notebook, "metadata", "kernelspec", "name"), "cells": code}
