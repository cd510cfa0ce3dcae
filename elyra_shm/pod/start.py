"""Starts the watcher in a pod, so that it finds `minio` and none of the step's own files.

The step's shell runs `python3 -I ARCHIVE SHELL_ID` in the step's folder. That option ignores the
PYTHON* variables and the user's site-packages.
"""

from __future__ import annotations

import itertools
import json
import os
import signal
import site
import sys
import zipimport
from pathlib import Path

from elyra_shm.pod.watch import watch_step


def main() -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # to outlast a job that is told to stop
    # All of our code is loaded by now, so the job may delete the archive.
    archive = sys.path.pop(0)
    step = json.loads(zipimport.zipimporter(archive).get_data("step.json"))
    sys.path[:] = search_path(Path.cwd())
    watch_step(step, shell=int(sys.argv[1]))


def search_path(step_folder: Path) -> list[str]:
    """Return the bootstrapper's sys.path, with the standard library first and no step's folder."""
    installed = site.getsitepackages()
    standard = list(itertools.takewhile(lambda entry: entry not in installed, sys.path))
    others = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    has_user_site = sys.base_prefix in site.PREFIXES and not os.environ.get("PYTHONNOUSERSITE")
    if has_user_site:
        others.append(site.getusersitepackages())
    others += sys.path[len(standard) :]

    def is_library(entry: str) -> bool:
        folder = Path(os.path.realpath(entry))
        # Elyra's packages are below the step's folder on CRI-O, or where that is the user's home.
        if step_folder in folder.parents:
            return entry in installed or os.access(folder / "minio" / "credentials", os.F_OK)
        return folder != step_folder

    return standard + [entry for entry in others if is_library(entry)]
