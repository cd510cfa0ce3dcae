"""Installing as a stranger would: outside the checkout, with no Elyra and no Node."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support.environments import ROOT, distribution, uv
from tests.support.parts import program

EXAMPLE = ROOT / "examples" / "training" / "training.pipeline"
UNTRACKED = shutil.ignore_patterns(".*", "build", "dist", "lib", "node_modules")
FIELD = "from elyra_shm.installed import schema; assert schema('property')['title']"


def test_a_typescript_error_fails_the_build(tmp_path):
    program("npm", fix="install Node 20 or later")
    source = shutil.copytree(ROOT, tmp_path / "c", ignore=UNTRACKED)
    (source / "labextension/src/wrong.ts").write_text("export const size: number = '1Gi';\n")
    command = [sys.executable, "-m", "uv", "build", "--wheel", "--python", sys.executable, source]
    built = subprocess.run(command, capture_output=True, text=True)
    assert built.returncode != 0
    assert "TS2322" in built.stderr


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

    def run(name, *args):
        return subprocess.check_output([folder / "bin" / name, *args], cwd=tmp_path, text=True)

    assert "1 GiB" in run("elyra-shm", "show", EXAMPLE)
    run("python", "-c", FIELD)
    assert (folder / "etc/jupyter/jupyter_server_config.d/elyra_shm.json").exists()
    for name in ("package.json", "install.json"):
        assert (folder / "share/jupyter/labextensions/elyra-shm" / name).exists() == has_bundle

    uv("pip", "uninstall", "--python", folder, "elyra-shm")
    assert [
        path
        for path in folder.rglob("*")
        if path.is_file() and "elyra" in str(path.relative_to(folder))
    ] == []
