"""Parsing Python in a process whose other threads may be parsing too."""

import ast
import gc
import threading
from pathlib import Path

_one_at_a_time = threading.Lock()


def parse_python(source: str | bytes, path: str | Path = "<unknown>") -> ast.Module:
    """Return the source's syntax tree, with no garbage collection while it is built.

    Before 3.11.8, Python 3.11 raises SystemError if a collection lets any other thread parse
    meanwhile, as Jinja's and KFP's do: https://github.com/python/cpython/issues/106905.
    """
    with _one_at_a_time:
        thresholds = gc.get_threshold()
        gc.set_threshold(0)  # not gc.disable(), which a large request may be holding
        try:
            return ast.parse(source, path)  # noqa: TID251
        finally:
            gc.set_threshold(*thresholds)
