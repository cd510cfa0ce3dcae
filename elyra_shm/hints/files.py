"""Scripts, notebooks and shell scripts, each read once until it changes."""

import json
import posixpath
import re
import threading
import time
from functools import lru_cache
from pathlib import Path

from elyra_shm.decoding import decode
from elyra_shm.formats.shapes import Json, dig, records, text, texts
from elyra_shm.hints.reader import Reader
from elyra_shm.hints.shell import command_calls, script_calls
from elyra_shm.hints.source import Source

MAX_CODE = 100_000  # Python's parser lets no other thread run until it is done
MAX_NOTEBOOK = 64 * 2**20

_one_at_a_time = threading.Lock()  # or the pauses of several parses would add up
_REST = 0.05  # seconds after the longest parse, in which the server answers those who waited
_TIMER = re.compile(r"^([ \t]*)%%?(?:time|timeit|prun)\b[ \t]*", re.MULTILINE)
_MAGIC = re.compile(
    r"(?m)^([ \t]*)(?:\w+ *= *)?((?:![^=]|%%?[a-z]|pip |cd |ls\b|[\w.]*\?)(?:.*\\\n)*.*)"
)
_SHELL_CELL = re.compile(r"\s*%%(bash|sh|script (ba)?sh|writefile .*\.sh)\b")
_WRITTEN_CELL = re.compile(r"\s*%%writefile .*?(?P<file>\S+\.(py|sh))\b")
_OTHER_CELL = re.compile(r"\s*%%(?!time|prun|capture|writefile .*\.py\b)")


def read_file(path: Path) -> Source | str:
    """Return a file's code, or why it cannot be read: "is missing"."""
    limit = MAX_NOTEBOOK if path.suffix.lower() == ".ipynb" else MAX_CODE
    try:
        if not path.is_file():
            return "is not a file" if path.exists() else "is missing"
        status = path.stat()
        if status.st_size > limit:
            return f"is larger than {limit:,} bytes"
        return _read(path, (status.st_ino, status.st_size, status.st_ctime_ns))
    except OSError as error:
        return f"cannot be read ({error.strerror})"


@lru_cache(maxsize=1024)  # the editor asks on every key
def _read(path: Path, _version: object) -> Source | str:
    # The names that we look for are ASCII, so a wrong guess at the rest does no harm.
    content = decode(path.read_bytes(), "replace")
    if path.suffix.lower() == ".ipynb":
        return _read_notebook(content)
    if path.suffix == ".sh":
        content = f"%%sh {content}"
    return read_code({0: content})


def _read_notebook(content: str) -> Source | str:
    def without_outputs(item: Json) -> Json:  # being Python, it also lets other threads run
        return {key: item[key] for key in ("cells", "cell_type", "source") if key in item}

    try:
        notebook = json.loads(content, object_hook=without_outputs)
    except (ValueError, RecursionError):
        return "is not valid JSON"
    if dig(notebook, "cells") is None:
        return "is not a notebook of format 4"
    cells = {}
    for number, cell in enumerate(records(notebook, "cells"), 1):
        if cell.get("cell_type") == "code":
            cells[number] = text(cell, "source") or "".join(texts(cell, "source"))
    return read_code(cells)


def read_code(cells: dict[int, str], command: tuple[str, ...] = ()) -> Source | str:
    """Read numbered cells, and a command that holds them. A script is one cell, numbered 0."""
    if sum(map(len, command or cells.values())) > MAX_CODE:
        return f"has more than {MAX_CODE:,} characters of code"
    reader = Reader()
    try:
        reader.add_commands((1, call) for call in command_calls(command))
        for number, cell in cells.items():
            _add_cell(reader, number, re.sub(r"\r\n?", "\n", cell))
        return reader.finish()
    except (RecursionError, MemoryError, ValueError):  # the last, for a number of 4,300 digits
        return "is too complex to read"


def _add_cell(reader: Reader, number: int, code: str) -> None:
    written = _WRITTEN_CELL.match(code)
    reader.start_cell(number, posixpath.basename(written["file"]) if written else None)
    if magic := _SHELL_CELL.match(code):
        reader.add_commands(script_calls(code[magic.end() :]))
    elif not _OTHER_CELL.match(code):
        with _one_at_a_time:
            _add_ipython(reader, code)
            time.sleep(_REST * len(code) / MAX_CODE)


def _add_ipython(reader: Reader, code: str) -> None:
    """Add code as Python, or else with its magics turned into calls of the shell."""
    try:
        try:
            reader.add_python(code)
        except SyntaxError:
            untimed = _TIMER.sub(r"\1", code)
            reader.add_python(_MAGIC.sub(_as_shell_call, untimed))
    except (SyntaxError, ValueError) as error:
        reader.add_invalid(getattr(error, "lineno", None) or 1)


def _as_shell_call(magic: re.Match[str]) -> str:
    """Return Python that runs a magic's command, on as many lines as the magic took."""
    indent, line = magic.groups()
    command = re.sub(r"^%run ", "python ", line).lstrip("!")
    return f"{indent}get_ipython().system({command!r})" + "\n" * command.count("\n")
