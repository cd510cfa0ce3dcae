"""The commands that get the watcher, and those that we leave alone."""

import os
import subprocess
import tarfile

import pytest

from elyra_shm.settings import InvalidSetting, load_settings
from elyra_shm.usage.delivery import (
    add_watcher,
    watched_command,
    watched_component,
    would_upload_watcher,
)
from tests.support.environments import ROOT
from tests.support.watched import AIRFLOW_COMMAND, COMPONENT


@pytest.mark.parametrize(
    "definition",
    [
        COMPONENT.replace("bootstrapper.py", "-m elyra.start"),
        COMPONENT.replace("[sh, -c]", "[python3, -c]"),
        COMPONENT + '\n      sh -c "echo done"\n',
        COMPONENT.replace("'job.py'", "'two\nlines.py'"),
    ],
)
def test_an_unknown_component_is_left_alone(definition):
    assert watched_component(definition, "id") is None


@pytest.mark.parametrize(
    "command",
    [
        AIRFLOW_COMMAND.replace("bootstrapper.py", "-m elyra.start"),
        AIRFLOW_COMMAND + "|| echo failed",
        AIRFLOW_COMMAND.replace("job.py", "ada's.py"),
    ],
)
def test_an_unknown_airflow_command_is_left_alone(command):
    assert watched_command(command, "id") is None


def test_what_users_quote_stays_as_it_is():
    arguments = "--inputs 'a;b && c#.csv' "
    assert f"{arguments.strip()}; " in watched_command(AIRFLOW_COMMAND + arguments, "id")


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        *((each, True) for each in (".", "./", " .* ", "./.e*/*.py")),
        *((each, False) for each in ("*", "*.*", "./*", "", ".cache", "out/.*", "../x", "/")),
    ],
)
def test_outputs_that_would_take_in_the_watcher(output, expected):
    assert would_upload_watcher(["model.pt", output], "id") is expected


def test_admins_are_shown_exactly_the_lines_that_are_added():
    added = set(watched_component(COMPONENT, "id").splitlines()) - set(COMPONENT.splitlines())
    shown = (ROOT / "docs" / "admins.md").read_text().splitlines()
    assert len(added) == 10
    assert [line for line in added if line.strip() not in shown] == []


def test_the_archive_keeps_the_nodes_files(tmp_path):
    (tmp_path / "data.bin").write_bytes(data := os.urandom(100_000))
    with tarfile.open(archive := tmp_path / "job.tar.gz", "w:gz") as tar:
        tar.add(tmp_path / "data.bin", "data.bin")
    add_watcher(archive, "id", endpoint="http://s3.example", bucket="b", folder="f/")
    (out := tmp_path / "out").mkdir()
    unpacked = subprocess.run(["tar", "-zxf", archive], cwd=out, capture_output=True, check=True)
    assert unpacked.stderr == b""
    assert (out / "data.bin").read_bytes() == data
    assert {"step.json", "watcher.py"} < {path.name for path in out.glob(".*/*")}


@pytest.mark.parametrize(("typed", "seconds"), [("600", 600), ("90 s", 90), ("off", None)])
def test_stop_hung_after_is_off_or_seconds(monkeypatch, typed, seconds):
    assert load_settings().stop_hung_after is None
    monkeypatch.setenv("ELYRA_SHM_STOP_HUNG_AFTER", typed)
    assert load_settings().stop_hung_after == seconds


@pytest.mark.parametrize("typed", ["10m", "-5", "0.1", "true", "nan"])
def test_any_other_stop_hung_after_is_refused(monkeypatch, typed):
    monkeypatch.setenv("ELYRA_SHM_STOP_HUNG_AFTER", typed)
    with pytest.raises(InvalidSetting, match=r"ELYRA_SHM_STOP_HUNG_AFTER: .* neither seconds"):
        load_settings()
