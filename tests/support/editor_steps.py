"""Running a submitted step on this machine, and telling the stand-in backend how it ended."""

import uuid

from tests.support.parts import needs_namespaces
from tests.support.pipelines import limits
from tests.support.reports import container_of, run_command
from tests.support.watched import small_shm
from tests.support.workbench import HOST_PYTHON

_TMPFS_SIZES = {None: "64m", "auto": "50%"}


def run_step(run, name, folder, python=HOST_PYTHON):
    """Run it through the host's bootstrapper, in a /dev/shm of its size. Return if it passed."""
    needs_namespaces()
    container = container_of(run.compiled, name)
    container["command"] = [*small_shm(_TMPFS_SIZES[limits(run.compiled)[name]]), "-c"]
    run.set(name, "Running")
    step = run_command(container, folder / uuid.uuid4().hex, python, run_id=run.id)
    if run.finished:  # it was stopped meanwhile
        return False
    if step.returncode == 0:
        run.set(name, "Succeeded", log=step.stdout)
    else:
        run.set(name, "Failed", "main: Error (exit code 1)", step.stdout)
    return step.returncode == 0
