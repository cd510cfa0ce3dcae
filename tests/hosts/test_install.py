"""Installing as a stranger would: outside the checkout, with no Elyra and no Node."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support.environments import ROOT, distribution, uv

EXAMPLE = ROOT / "examples" / "training" / "training.pipeline"
UNTRACKED = shutil.ignore_patterns(".*", "build", "dist", "lib", "node_modules")
FIELD = "from elyra_shm.host.forms import _field; assert _field()['title'] == 'Shared memory'"


@pytest.mark.parametrize(
    ("source", "has_bundle"), [("*.whl", True), ("*.tar.gz", True), (None, False)]
)
def test_install_use_and_uninstall(tmp_path, source, has_bundle):
    folder = tmp_path / "env"
    uv("venv", "--python", sys.executable, folder)
    package = (
        distribution(source) if source else shutil.copytree(ROOT, tmp_path / "c", ignore=UNTRACKED)
    )
    without_node = os.environ | {"PATH": str(folder / "bin")}
    uv(
        "pip",
        "install",
        "--python",
        folder,
        "--refresh-package=elyra-shm",
        package,
        env=without_node,
    )

    def run(program, *args):
        return subprocess.check_output([folder / "bin" / program, *args], cwd=tmp_path, text=True)

    assert "1 GiB" in run("elyra-shm", "show", EXAMPLE)
    run("python", "-c", FIELD)
    assert (folder / "etc/jupyter/jupyter_server_config.d/elyra_shm.json").exists()
    assert (folder / "share/jupyter/labextensions/elyra-shm/package.json").exists() == has_bundle

    uv("pip", "uninstall", "--python", folder, "elyra-shm")
    assert [
        path
        for path in folder.rglob("*")
        if path.is_file() and "elyra" in str(path.relative_to(folder))
    ] == []
