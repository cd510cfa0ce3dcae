"""Starts the watcher in a pod, so that it finds `minio` and none of the step's own files.

It is run by `python3 -I`, which ignores the PYTHON* variables and the user's site-packages.
"""

from __future__ import annotations

import itertools
import os
import signal
import site
import sys
from pathlib import Path


def search_path(step_folder: Path) -> list[str]:
    """Return the bootstrapper's sys.path, with the standard library first and no step's folder."""
    installed = site.getsitepackages()
    standard = list(itertools.takewhile(lambda entry: entry not in installed, sys.path))
    added = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    if sys.base_prefix in site.PREFIXES and not os.environ.get("PYTHONNOUSERSITE"):
        added.append(site.getusersitepackages())

    def is_library(entry: str) -> bool:
        folder = Path(os.path.realpath(entry))
        # Elyra's packages are below the step's folder on CRI-O, or where that is the user's home.
        if step_folder in folder.parents:
            return entry in installed or os.access(folder / "minio" / "credentials", os.F_OK)
        return folder != step_folder

    return standard + list(filter(is_library, added + sys.path[len(standard) :]))


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # to outlast a job that is told to stop
    home = Path(__file__).resolve().parent
    sys.path[:] = [str(home), *search_path(home.parent)]
    from elyra_shm.pod.watch import watch_step

    watch_step(home, shell=int(sys.argv[1]))
