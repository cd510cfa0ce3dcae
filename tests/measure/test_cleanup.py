import signal
import subprocess
import uuid
from pathlib import Path

import pytest

from tests.support.cli import COMMAND
from tests.support.jobs import report, running
from tests.support.workbench import wait_for

# A grandchild that leaves its session and its parent, and ignores SIGTERM.
STUBBORN = """
import os, signal, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
open("/dev/shm/" + os.path.basename(__file__), "w")
if os.fork() == 0:
    os.setsid()
    os.fork() and os._exit(0)
    open(__file__ + ".started", "w")
    time.sleep(300)
time.sleep(float(sys.argv[1]))
"""


@pytest.fixture
def job(script):
    mounts = Path("/proc/mounts").read_text()
    job = script(STUBBORN, f"{uuid.uuid4().hex}.py")
    yield job
    assert Path(f"{job}.started").exists()
    assert running(job.name) == []
    assert Path("/proc/mounts").read_text() == mounts
    assert not Path("/dev/shm", job.name).exists()


def test_after_a_normal_end(job):
    found = report(job, "0.3")
    assert found["outcome"] == "ok"
    assert "outlived" in found["doubts"][0]


def test_a_process_that_outlives_the_job_a_little_is_waited_for(script):
    found = report("--", "sh", "-c", "(sleep 0.5; fallocate -l 100M /dev/shm/late) &")
    assert found["peak_bytes"] == 100 << 20
    assert found["doubts"] == []


def test_after_a_time_out(job):
    found = report(job, "300", "--timeout", "1")
    assert (found["outcome"], found["recommended_bytes"]) == ("hung", None)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "killed"])
def test_after_an_interruption(job, how):
    process = subprocess.Popen(
        [*COMMAND, "measure", job, "300"],
        stderr=subprocess.PIPE,
        # A background job ignores Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_for(Path(f"{job}.started").exists)
    process.send_signal(how)
    assert b"Traceback" not in process.communicate(timeout=30)[1]
    if how == signal.SIGKILL:
        wait_for(lambda: not running(job.name), seconds=10)
