"""Real parts that a machine may lack."""

import importlib.util
import os
import shutil
import sys

import pytest


def missing(reason):
    """Skip for a user; fail in CI, which must have every part."""
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def program(*names, fix):
    return next(filter(None, map(shutil.which, names)), None) or missing(f"no {names[0]}: {fix}")


def needs_torch():
    if importlib.util.find_spec("torch") is None:
        missing("no PyTorch: `make test-all` installs it")


def needs_namespaces():
    from elyra_shm.measure.room import private_shm_problem

    if problem := "not Linux" if sys.platform != "linux" else private_shm_problem():
        missing(f"no private /dev/shm here: {problem}")
