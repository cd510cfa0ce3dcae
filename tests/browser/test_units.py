"""The labextension's own unit tests, which need Node and no browser."""

import subprocess

from tests.support.environments import ROOT
from tests.support.parts import missing, program


def test_following_and_announcing():
    npm = program("npm", fix="install Node 20 or later")
    folder = ROOT / "labextension"
    if not (folder / "node_modules").is_dir():
        missing("the labextension was not built: `make clean test`")
    result = subprocess.run([npm, "test"], cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "pass 0\n" not in result.stdout
