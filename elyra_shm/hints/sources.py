"""Scripts, notebooks, shell scripts and config files, each read once into its facts."""

import json
import os
import re
import stat
import threading
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from elyra_shm.formats.files import MAX_FILE_BYTES
from elyra_shm.formats.shapes import Json, records, text, texts
from elyra_shm.hints.facts import Binding, Mention, Place, Source, constant_of, key_of
from elyra_shm.hints.python import PythonReader
from elyra_shm.hints.shell import script_facts

MAX_CODE_BYTES = 2_000_000
_MAX_CONFIG_BYTES = 200_000  # a larger one is data

_CELL_MAGIC = re.compile(r"\s*%%(\w+)(.*)")
_MAGICS_OVER_PYTHON = re.compile(r"\A(?:\s*%%(?:time|timeit|capture|prun|python3?)\b.*){1,9}")
_MAGICS_OVER_SHELL = ("bash", "sh", "sx", "system")
# One pattern serves YAML, JSON, TOML, INI and Python: a setting's section makes no difference.
_SETTING = re.compile(r"""(?<![\w-])([\w-]{1,60})["']?[ \t]*[:=][ \t]*["']?([^\s"',)}]*)""")


class Unreadable(Exception):
    """Its message is a predicate: "is missing"."""


class Stamp(NamedTuple):
    """What changes when a file does."""

    modified: int
    size: int
    inode: int
    mode: int


def stamp_of(path: Path) -> Stamp | None:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return Stamp(status.st_mtime_ns, status.st_size, status.st_ino, status.st_mode)


def kind_of(name: str) -> str:
    """Return how a file that is run is read."""
    return {".ipynb": "notebook", ".sh": "shell"}.get(os.path.splitext(name)[1].lower(), "python")  # noqa: PTH122


def read_source(path: Path, stamp: Stamp, kind: str) -> Source:
    """Return a file's facts. Of threads that ask at once, one reads it and the others wait."""
    limit = {"notebook": MAX_FILE_BYTES, "config": _MAX_CONFIG_BYTES}.get(kind, MAX_CODE_BYTES)
    if not stat.S_ISREG(stamp.mode):
        raise Unreadable("is not a file")
    if stamp.size > limit:
        raise Unreadable(f"is larger than {limit:,} bytes")
    with _lock(path):
        found = _read(path, stamp, kind, limit)
    if isinstance(found, str):
        raise Unreadable(found)
    return found


@lru_cache(maxsize=1024)
def _lock(_path: Path) -> threading.Lock:
    return threading.Lock()


@lru_cache(maxsize=256)
def _read(path: Path, _stamp: Stamp, kind: str, limit: int) -> Source | str:
    try:
        with path.open("rb") as file:
            data = file.read(limit)
        # The names that we look for are ASCII, so a wrong guess at the rest does no harm.
        return source_of(data.decode(json.detect_encoding(data), "replace"), kind)
    except OSError as error:
        return f"cannot be read ({error.strerror})"
    except Unreadable as error:
        return str(error)


def source_of(content: str, kind: str) -> Source:
    source = Source()
    if kind == "notebook":
        _read_notebook(content, source)
    elif kind == "shell":
        _read_shell(_with_newlines(content), source)
    elif kind == "config":
        _read_config(content, source)
    else:
        PythonReader(source).read(_with_newlines(content))
    return source


def _with_newlines(content: str) -> str:
    return content.replace("\r\n", "\n").replace("\r", "\n")


def _read_shell(script: str, source: Source, cell: int | None = None) -> None:
    for number, fact in script_facts(script, {}):
        source.main.setdefault(fact, Place(number, cell))


def _read_config(content: str, source: Source) -> None:
    for number, line in enumerate(content.splitlines(), 1):
        for key, value in _SETTING.findall(line.partition("#")[0]):
            source.top.setdefault(Binding(key_of(key), constant_of(value), "stated"), Place(number))
            if key in ("_target_", "class_path"):  # a class that Hydra or Lightning makes
                head = value.partition(".")[0]
                source.aliases[head] = head
                source.top.setdefault(Mention(value), Place(number))


def _read_notebook(content: str, source: Source) -> None:
    python, size = PythonReader(source), 0
    for number, cell in enumerate(_cells(content), 1):
        if cell.get("cell_type") != "code":
            continue
        code = _with_newlines(text(cell, "source") or "".join(texts(cell, "source")))
        if (size := size + len(code)) > MAX_CODE_BYTES:
            raise Unreadable(f"has more than {MAX_CODE_BYTES:,} characters of code")
        code = _MAGICS_OVER_PYTHON.sub("", code)
        if not (magic := _CELL_MAGIC.match(code)):
            python.read(code, number)
            continue
        words, body = magic[2].split(), code[magic.end() :]
        if magic[1] in _MAGICS_OVER_SHELL or (magic[1] == "script" and {*words} & {"bash", "sh"}):
            _read_shell(body, source, number)
        elif magic[1] in ("writefile", "file") and words:
            name = words[-1].strip("'\"")
            before = source.written.get(name, ("", 0))[0] if "-a" in words else ""
            source.written[name] = before + body, number


def _cells(content: str) -> list[Json]:
    def without_outputs(item: Json) -> Json:  # being Python, it also lets other threads run
        return {key: item[key] for key in ("cells", "cell_type", "source") if key in item}

    try:
        notebook = json.loads(content, object_hook=without_outputs)
    except (ValueError, RecursionError):
        raise Unreadable("is not valid JSON") from None
    if not isinstance(notebook, dict) or not isinstance(notebook.get("cells"), list):
        raise Unreadable("is not a notebook of format 4")
    return records(notebook, "cells")
