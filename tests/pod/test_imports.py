"""The watcher finds minio wherever the bootstrapper does, and runs none of the step's files."""

import subprocess
from pathlib import Path

import pytest

from tests.support.watched import IMAGE_PYTHON, Step, with_bucket

pytestmark = pytest.mark.usefixtures("linux")

WHERE_IS_MINIO = "import minio, os; print(os.path.dirname(minio.__path__[0]))"


def ask_python(code):
    return subprocess.check_output([IMAGE_PYTHON, "-c", code], text=True).strip()


@pytest.fixture(scope="module")
def user_site():
    """The user's site-packages, below their base."""
    return ask_python("import sys; print('lib/python%d.%d/site-packages' % sys.version_info[:2])")


@pytest.mark.parametrize(
    "variables",
    [
        {"PYTHONPATH": ".:src"},
        {"PYTHONPATH": ":/nowhere"},
        {"PYTHONPATH": "{step}/:{step}/src/..:{step}/../link:{step}/src"},
        {"PYTHONUSERBASE": "{step}", "PYTHONSTARTUP": "queue.py", "PYTHONINSPECT": "1"},
    ],
    ids=["relative", "empty", "absolute", "others"],
)
def test_none_of_the_steps_files_is_run(tmp_path, s3, user_site, variables):
    # Of the standard library, of minio's needs, of those that it only tries, and Python's hooks.
    names = ["json.py", "queue.py", "email.py", "certifi.py", "minio/__init__.py", "brotli.py"]
    names += ["elyra_shm/__init__.py", "sitecustomize.py", "usercustomize.py", "extra.pth"]
    trap = f"import os; os.mkdir({str(tmp_path / 'ran')!r})"
    files = {f"{folder}/{name}": trap for folder in (".", "src", user_site) for name in names}
    step = Step(tmp_path, "import os; os._exit(0)", with_bucket(s3), files=files)
    (tmp_path / "link").symlink_to(step.folder)
    step.env |= {name: value.format(step=step.folder) for name, value in variables.items()}
    step.use_python(with_user_site(tmp_path, Path(ask_python(WHERE_IS_MINIO))))
    step.run()
    assert not (tmp_path / "ran").exists()
    assert [report["outcome"] for report in step.reports()] == ["ok"]


def with_user_site(folder, packages=None):
    """A Python that, like an image's, looks in the user's site-packages. It has these packages."""
    venv = [IMAGE_PYTHON, "-m", "venv", "--without-pip", "--system-site-packages", folder / "env"]
    subprocess.run(venv, check=True)
    if packages:
        [own] = folder.glob("env/lib/*/site-packages")
        (own / "packages.pth").write_text(str(packages))
    return folder / "env" / "bin" / "python"


@pytest.mark.parametrize("place", ["elsewhere", "as on CRI-O", "home", "home is the step's folder"])
def test_minio_is_found(tmp_path, s3, user_site, place):
    step = Step(tmp_path, "import minio", with_bucket(s3))
    step.use_python(with_user_site(tmp_path))
    variable, value, below = {
        "elsewhere": ("PYTHONPATH", tmp_path / "packages", ""),
        "as on CRI-O": ("PYTHONPATH", step.folder / "python3", ""),
        "home": ("HOME", tmp_path, f".local/{user_site}"),
        "home is the step's folder": ("HOME", step.folder, f".local/{user_site}"),
    }[place]
    step.env[variable] = str(value)
    (value / below).mkdir(parents=True)
    for package in Path(ask_python(WHERE_IS_MINIO)).iterdir():
        (value / below / package.name).symlink_to(package)
    step.run()
    assert [report["outcome"] for report in step.reports()] == ["ok"]
