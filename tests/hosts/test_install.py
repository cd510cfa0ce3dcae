"""Installing as a stranger would: outside the checkout, with no Elyra and no Node."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.support.compiled import KFP
from tests.support.environments import ROOT, distribution, uv
from tests.support.parts import program

EXAMPLE = ROOT / "examples" / "training" / "training.pipeline"
UNTRACKED = shutil.ignore_patterns(".*", "build", "dist", "lib", "node_modules")
FIELD = "from elyra_shm.installed import schema; assert schema('property')['title']"

#: A use of each command, and what it must tell us to install; None if it must work.
USES = {
    "show training.pipeline": None,
    "set training.pipeline 1Gi": None,
    "set kfp.yaml 1Gi": None,
    "measure job.py": None,
    "measure job.ipynb": "pip install",
    "usage training.pipeline": "Elyra",
    "explain step.log": None,
    "explain training.pipeline": "Elyra",
    "run training.pipeline": "Elyra",
    "local kfp.yaml": "pip install 'kfp",
    "dsub --shm-size 1g": "[dsub]",
    "doctor": "[elyra]",
    "doctor --runtime-config any": "[elyra]",
    "doctor --kubeflow-host": None,
}


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    """Runs `elyra-shm` from the wheel, in an environment that has only its dependencies."""
    folder = tmp_path_factory.mktemp("alone")
    uv("venv", "--python", sys.executable, folder / "env")
    uv("pip", "install", "--python", folder / "env", "--refresh", distribution("*.whl"))
    work = shutil.copytree(EXAMPLE.parent, folder / "work")
    (work / "kfp.yaml").write_text(KFP)
    (work / "job.py").write_text("")
    (work / "job.ipynb").write_text('{"cells": [], "metadata": {}, "nbformat": 4}')
    (work / "step.log").write_text("Bus error (core dumped)\n")

    def run(line):
        command = [folder / "env/bin/elyra-shm", *line.split()]
        return subprocess.run(command, cwd=work, capture_output=True, text=True)

    return run


def test_alone_every_command_has_its_help_and_a_use(alone):
    names = re.findall(r"^  (\w+) ", alone("--help").stdout.partition("Commands:")[2], re.M)
    assert set(names) == {line.split()[0] for line in USES}
    for name in names:
        assert alone(f"{name} --help").stdout.startswith(f"Usage: elyra-shm {name}"), name


@pytest.mark.parametrize("line", USES)
def test_alone_a_command_works_or_says_what_to_install(alone, line):
    result = alone(line)
    printed = result.stdout + result.stderr
    assert "Traceback" not in printed
    if USES[line]:
        assert result.returncode == 1
        assert USES[line] in printed
        assert line.startswith("doctor") or len(printed.splitlines()) == 1  # it prints a table
    elif "--kubeflow-host" in line:  # its exit status is its verdict on this machine
        assert "fs.inotify.max_user_watches" in result.stdout
    else:
        assert result.returncode == 0, printed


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
    if source:
        package = distribution(source)
    else:
        package = shutil.copytree(ROOT, tmp_path / "c", ignore=UNTRACKED)
    without_node = os.environ | {"PATH": str(folder / "bin")}
    install = ["pip", "install", "--python", folder, "--refresh-package=elyra-shm", package]
    uv(*install, env=without_node)

    def run(name, *args):
        return subprocess.check_output([folder / "bin" / name, *args], cwd=tmp_path, text=True)

    assert "1 GiB" in run("elyra-shm", "show", EXAMPLE)
    run("python", "-c", FIELD)
    assert (folder / "etc/jupyter/jupyter_server_config.d/elyra_shm.json").exists()
    for name in ("package.json", "install.json"):
        assert (folder / "share/jupyter/labextensions/elyra-shm" / name).exists() == has_bundle

    uv("pip", "uninstall", "--python", folder, "elyra-shm")
    left = [str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()]
    assert [name for name in left if "elyra" in name] == []
