"""Other Python environments, kept under build/envs between runs."""

import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.parts import missing

ROOT = Path(__file__).parents[2]
_UV = [sys.executable, "-m", "uv", "--quiet"]


def uv(*args, **options):
    result = subprocess.run([*_UV, *map(str, args)], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def distribution(pattern):
    found = next((ROOT / "dist").glob(pattern), None)
    return found or missing(f"no dist/{pattern}: run `make dist`")


def environment(name, *requirements):
    """The Python of an environment that has these requirements, and not elyra-shm."""
    folder = ROOT / "build" / "envs" / name
    python, stamp = folder / "bin" / "python", folder / "requirements"
    if not stamp.exists() or stamp.read_text() != repr(requirements):
        shutil.rmtree(folder, ignore_errors=True)
        uv("venv", "--python", sys.executable, folder)
        uv("pip", "install", "--python", python, *requirements)
        stamp.write_text(repr(requirements))
    uv("pip", "uninstall", "--python", python, "elyra-shm")
    return python


def packages(python):
    listing = "import importlib.metadata as m\nfor d in m.distributions(): print(d.name, d.version)"
    found = subprocess.run([python, "-Ic", listing], capture_output=True, text=True, check=True)
    return set(found.stdout.splitlines())


def add_us(python):
    uv("pip", "install", "--python", python, distribution("*.whl"))
    return python


def command_in(name):
    path = ROOT / "build" / "envs" / name / "bin" / "elyra-shm"
    return path if path.exists() else missing(f"no environment {name}: run `make test-cluster`")
