"""The watcher's tests again, on the oldest Python and minio that a step's image may have."""

import os
import subprocess
import sys

from tests.support.environments import ROOT, uv
from tests.support.parts import program


def test_the_watcher_on_python_3_8(tmp_path):
    folder = ROOT / "build" / "envs" / "python-3.8"
    python = folder / "bin" / "python"
    if not python.exists():
        micromamba = program("micromamba", fix="install it, to get Python 3.8 from conda-forge")
        create = ["create", "--yes", "--quiet", "--prefix", folder, "--channel", "conda-forge"]
        subprocess.run([micromamba, *create, "python=3.8"], check=True)
    uv("pip", "install", "--python", python, "minio==7.1.15")  # as Elyra 4.1's bootstrapper does

    options = ["-qx", "--tb=short", f"--basetemp={tmp_path / 'run'}"]
    command = [sys.executable, "-m", "pytest", *options]
    env = os.environ | {"TEST_IMAGE_PYTHON": str(python)}
    tests = ["tests/pod/test_watcher.py", "tests/pod/test_imports.py"]
    result = subprocess.run([*command, *tests], cwd=ROOT, env=env)
    assert result.returncode == 0
