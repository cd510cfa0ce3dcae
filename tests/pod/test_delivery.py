"""What we add to a step's archive and command, and the commands that we leave alone."""

import gzip
import os
import subprocess
import tarfile

import pytest

from elyra_shm.host.delivery import add_watcher
from elyra_shm.host.shell import airflow_command, kfp_command
from tests.support.watched import AIRFLOW_COMMAND, ARCHIVE, COMPONENT, Step, script_of

BOTH_RUNTIMES = pytest.mark.parametrize("airflow", [False, True], ids=["kfp", "airflow"])


@pytest.mark.parametrize(
    "definition",
    [
        COMPONENT.replace("bootstrapper.py", "-m elyra.start"),
        COMPONENT.replace("[sh, -c]", "[python3, -c]"),
        COMPONENT.replace("--cos-dependencies-archive", "--files"),
        COMPONENT + '\n      sh -c "echo done"\n',
        COMPONENT.replace("'job.py'", "'two\nlines.py'"),
    ],
)
def test_an_unknown_component_is_left_alone(definition):
    assert kfp_command(definition) is None


@pytest.mark.parametrize(
    "command",
    [
        AIRFLOW_COMMAND.replace("bootstrapper.py", "-m elyra.start"),
        AIRFLOW_COMMAND + "|| echo failed",
        AIRFLOW_COMMAND.replace("job.py", "ada's.py"),
    ],
)
def test_an_unknown_airflow_command_is_left_alone(command):
    assert airflow_command(command) is None


def test_what_users_quote_stays_as_it_is():
    arguments = "--inputs 'a;b && c#.csv' "
    command = airflow_command(AIRFLOW_COMMAND + arguments)
    assert arguments in command.text(has_mount=True, is_watched=True)


@pytest.mark.parametrize(
    ("split", "stock"), [(kfp_command, COMPONENT), (airflow_command, AIRFLOW_COMMAND)]
)
def test_the_bytes_that_we_add_even_for_the_longest_name_of_a_file(split, stock):
    stock = stock.replace(ARCHIVE, "a" * 255)
    command = split(stock)
    assert command.text(has_mount=False, is_watched=False) == stock
    assert len(command.text(has_mount=True, is_watched=False)) - len(stock) <= 130
    assert len(command.text(has_mount=True, is_watched=True)) - len(stock) <= 1000


def test_tar_sees_only_the_nodes_files(tmp_path):
    (tmp_path / "data.bin").write_bytes(os.urandom(100_000))
    archive = tmp_path / "job.tar.gz"
    with tarfile.open(archive, "w:gz") as tar:
        tar.add(tmp_path / "data.bin", "data.bin")
    stock = gzip.decompress(archive.read_bytes())
    add_watcher(archive, endpoint="http://s3.example", bucket="b", folder="f/")
    assert gzip.decompress(archive.read_bytes()).startswith(stock)
    listed = subprocess.run(["tar", "-ztf", archive], capture_output=True, text=True, check=True)
    assert (listed.stdout, listed.stderr) == ("data.bin\n", "")


@BOTH_RUNTIMES
@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, "/tmp"),
        ({"TMPDIR": "{folder}/two words"}, "{folder}/two words"),
        ({"TMPDIR": "/proc"}, "/tmp"),
        ({"JOBLIB_TEMP_FOLDER": "/dev/shm"}, "/dev/shm"),
    ],
    ids=["plain", "own temporary folder", "one that cannot be written", "own choice"],
)
def test_joblibs_folder(tmp_path, airflow, variables, expected):
    (tmp_path / "two words").mkdir()
    step = Step(tmp_path, "import os; print(os.environ['JOBLIB_TEMP_FOLDER'])")
    step.script = script_of(airflow=airflow, has_mount=True)
    step.env |= {name: value.format(folder=tmp_path) for name, value in variables.items()}
    ending = step.run()
    assert (ending.stdout.strip(), ending.stderr) == (expected.format(folder=tmp_path), "")
