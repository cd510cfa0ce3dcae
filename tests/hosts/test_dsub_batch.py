"""Real dsub builds the Google Batch request, with sockets off and no credentials."""

import re
import subprocess

import pytest

from tests.support import cli
from tests.support.environments import add_us, environment

OFFLINE = """
import socket, ssl
def refuse(*args, **kwargs):
    raise SystemExit("dsub used the network")
socket.socket.connect = socket.socket.connect_ex = socket.getaddrinfo = refuse
from dsub.lib import dsub_util
from dsub.commands import dsub
dsub_util.get_storage_service = dsub.get_credentials = lambda *args, **kwargs: None
"""
JOB = ["--project", "p", "--logging", "gs://b/logs", "--image", "user/image", "--dry-run"]
JOB += ["--regions", "us-central1", "--command", "echo -h --shm-size"]
GPU = ["--accelerator-type", "nvidia-tesla-t4", "--accelerator-count", "1"]


@pytest.fixture(scope="module")
def dsub():
    python = add_us(environment("dsub", "dsub==0.5.6"))

    def dsub(*args, start=cli.COMMAND[-1], verb=("dsub",), **env):
        command = [python, "-c", OFFLINE + start, *verb, *args]
        return subprocess.run(command, capture_output=True, text=True, env=env | {"USER": "ada"})

    return dsub


def options(result):
    """Of the six runnables."""
    assert result.returncode == 0, result.stderr
    runnables = (result.stdout + result.stderr).split("runnables {")[1:]
    return ["".join(re.findall(r'^ *options: "(.*)"', each, re.M)) for each in runnables]


def test_only_the_users_container_gets_the_size_and_keeps_its_gpus(dsub):
    found = options(dsub(*JOB, "--shm-size", "12gb", *GPU))
    assert found == ["", "", "", f"--gpus all --shm-size={12 * 2**30}", "", ""]


def test_the_variable_and_the_flag_that_beats_it(dsub):
    assert options(dsub(*JOB, DSUB_BATCH_SHM_SIZE="134217728"))[3] == "--shm-size=134217728"
    assert options(dsub("--shm-size=off", *JOB, DSUB_BATCH_SHM_SIZE="1g"))[3] == ""


@pytest.mark.parametrize("arguments", [JOB, ["--no-such-flag"]], ids=["dry-run", "bad-flag"])
def test_all_else_is_dsubs(dsub, arguments):
    def seen(result):
        streams = (result.stdout + result.stderr).replace(' options: "--shm-size=1073741824"', "")
        lines = (re.sub(r"\d+", "", line).strip() for line in streams.splitlines())
        return result.returncode, sorted(filter(None, lines))

    stock = dsub(*arguments, start="import sys; dsub.main('dsub', sys.argv[1:])", verb=())
    assert seen(dsub("--shm-size", "1g", *arguments)) == seen(stock)


def test_refusals(dsub):
    refusals = {
        "bytes": dsub("--shm-size", "12", *JOB),
        "test-fails": dsub("--shm-size=1g", *JOB, "--provider", "test-fails"),
        "above-site-max": dsub("--shm-size=2g", *JOB, ELYRA_SHM_MAX="1Gi"),
    }
    for word, result in refusals.items():
        assert result.returncode != 0
        assert word in result.stderr
        assert "Traceback" not in result.stderr
    assert "[dsub]" in cli.refusal("dsub", "--shm-size=1g")
