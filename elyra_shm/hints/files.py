"""Scripts, notebooks and shell scripts, each read once until it changes."""

import json
import re
import threading
import time
from functools import lru_cache
from pathlib import Path

from elyra_shm.decoding import decode
from elyra_shm.formats.shapes import Json, dig, records, text, texts
from elyra_shm.hints.reader import Source
from elyra_shm.hints.shell import command_calls, script_calls

MAX_CODE = 100_000  # Python's parser lets no other thread run until it is done
MAX_NOTEBOOK = 64 * 2**20

_one_at_a_time = threading.Lock()  # or the pauses of several parses would add up
_REST = 0.05  # seconds after the longest parse, in which the server answers those who waited
_TIMER = re.compile(r"^([ \t]*)%%?(?:time|timeit|prun)\b[ \t]*", re.MULTILINE)
_MAGIC = re.compile(
    r"(?m)^([ \t]*)(?:\w+ *= *)?((?:![^=]|%%?[a-z]|pip |cd |ls\b|[\w.]*\?)(?:.*\\\n)*.*)"
)
_SHELL_CELL = re.compile(r"\s*%%(bash|sh|script (ba)?sh|writefile .*\.sh)\b")
_OTHER_CELL = re.compile(r"\s*%%(?!time|prun|capture|writefile .*\.py\b)")


def read_file(path: Path) -> Source | str:
    """Return a file's code, or why it cannot be read: "is missing"."""
    limit = MAX_NOTEBOOK if path.suffix.lower() == ".ipynb" else MAX_CODE
    try:
        if not path.is_file():
            return "is not a file" if path.exists() else "is missing"
        if (status := path.stat()).st_size > limit:
            return f"is larger than {limit:,} bytes"
        return _read(path, (status.st_ino, status.st_size, status.st_ctime_ns))
    except OSError as error:
        return f"cannot be read ({error.strerror})"


@lru_cache(maxsize=1024)  # the editor asks on every key
def _read(path: Path, _version: object) -> Source | str:
    def without_outputs(item: Json) -> Json:  # being Python, it also lets other threads run
        return {key: item[key] for key in ("cells", "cell_type", "source") if key in item}

    # The names that we look for are ASCII, so a wrong guess at the rest does no harm.
    content = decode(path.read_bytes(), "replace")
    if path.suffix.lower() != ".ipynb":
        return read_code({0: "%%sh " + content if path.suffix == ".sh" else content})
    try:
        notebook = json.loads(content, object_hook=without_outputs)
    except (ValueError, RecursionError):
        return "is not valid JSON"
    if dig(notebook, "cells") is None:
        return "is not a notebook of format 4"
    cells = enumerate(records(notebook, "cells"), 1)
    code = {number: cell for number, cell in cells if cell.get("cell_type") == "code"}
    return read_code({n: text(c, "source") or "".join(texts(c, "source")) for n, c in code.items()})


def read_code(cells: dict[int, str], command: tuple[str, ...] = ()) -> Source | str:
    """Read numbered cells, and a command that holds them. A script is one cell, numbered 0."""
    if sum(map(len, command or cells.values())) > MAX_CODE:
        return f"has more than {MAX_CODE:,} characters of code"
    source = Source()
    try:
        source.add_commands((1, call) for call in command_calls(command))
        for number, cell in cells.items():
            code = re.sub(r"\r\n?", "\n", cell)
            if magic := _SHELL_CELL.match(code):
                source.add_commands(script_calls(code[magic.end() :]), number)
            elif not _OTHER_CELL.match(code):
                with _one_at_a_time:
                    _add_ipython(source, code, number)
                    time.sleep(_REST * len(code) / MAX_CODE)
        source.finish()
    except (RecursionError, MemoryError, ValueError):  # the last, for a number of 4,300 digits
        return "is too complex to read"
    return source


def _add_ipython(source: Source, code: str, cell: int) -> None:
    """Add code as Python, or else with its magics turned into calls of the shell."""

    def as_call(magic: re.Match[str]) -> str:
        command = re.sub(r"^%run ", "python ", magic[2]).lstrip("!")
        return f"{magic[1]}get_ipython().system({command!r})" + "\n" * command.count("\n")

    try:
        try:
            source.add_python(code, cell)
        except SyntaxError:
            source.add_python(_MAGIC.sub(as_call, _TIMER.sub(r"\1", code)), cell)
    except (SyntaxError, ValueError) as error:
        source.invalid = source.invalid or cell or getattr(error, "lineno", None) or 1
