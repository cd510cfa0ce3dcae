"""A file's mark, which tells its runs from those of its copies."""

import hashlib
import json
import os
from pathlib import Path

# Workbenches share paths such as /home/jovyan. Kubeflow and JupyterHub name them in these.
_WORKBENCH_NAMES = ("NB_PREFIX", "JUPYTERHUB_USER")
_DIGITS = 16


def mark_of(path: Path | str) -> str:
    """Return the mark of a file: a hash of its whole path, and of the workbench's name."""
    return _mark(os.path.realpath(path))


def mark_of_unknown(name: str) -> str:
    """Return the mark for a pipeline that came with no path. It is no file's own."""
    return _mark("unknown", name)


def _mark(*place: str) -> str:
    workbench = [os.environ.get(name, "") for name in _WORKBENCH_NAMES]
    return hashlib.sha256(json.dumps([workbench, place]).encode()).hexdigest()[:_DIGITS]
