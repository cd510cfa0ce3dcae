"""Parsing Python in a process whose other threads may be parsing too."""

import ast
import gc
import sys
import threading
from pathlib import Path

# These raise SystemError if a garbage collection lets another thread parse meanwhile, as Jinja's
# and KFP's do: https://github.com/python/cpython/issues/106905.
_HAS_THE_BUG = (3, 11) <= sys.version_info < (3, 11, 8)
_one_at_a_time = threading.Lock()


def parse_python(source: str | bytes, path: str | Path = "<unknown>") -> ast.Module:
    """Return the source's syntax tree. Python 3.11.0 to 3.11.7 collect no garbage meanwhile."""
    if not _HAS_THE_BUG:
        return ast.parse(source, path)  # noqa: TID251
    with _one_at_a_time:
        thresholds = gc.get_threshold()
        gc.set_threshold(0)
        try:
            return ast.parse(source, path)  # noqa: TID251
        finally:
            gc.set_threshold(*thresholds)
