"""However the watcher fails, the step ends as it does without it."""

import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.parts import needs_namespaces, program
from tests.support.watched import Step, with_bucket
from tests.support.workbench import wait_for

pytestmark = pytest.mark.usefixtures("linux")

# It shows all that it inherits, and lasts long enough for a watcher to start and fail.
JOB = """
import os, signal, sys, time
time.sleep(0.4)
print(sys.stdin.readline(), sorted(os.listdir("/proc/self/fd")), os.getpgrp() == os.getsid(0))
print([signal.getsignal(n) == signal.SIG_IGN for n in range(1, 16)])
print(sorted(set(os.environ) - {"_", "SHLVL", "OLDPWD"}))
print("a warning", file=sys.stderr)
open("model.txt", "w")
sys.exit(3)
"""
HANGS = "import signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN); time.sleep(600)"
KILLED = "import os; os.kill(os.getpid(), 9)"
FAULTS = {
    "hangs": {"watcher": HANGS},
    "hangs under bash": {"watcher": HANGS, "shell": "bash"},
    "hangs on Airflow": {"watcher": HANGS, "airflow": True},
    "S3 never answers": {},
    "missing": {"watcher": ""},
    "missing on Airflow": {"watcher": "", "airflow": True},
    "cannot be compiled": {"watcher": "def ("},
    "raises": {"watcher": "print('noise'); raise OSError('noise')"},
    "killed": {"watcher": KILLED},
    "killed under bash": {"watcher": KILLED, "shell": "bash"},
}


@pytest.fixture(scope="module")
def unwatched(tmp_path_factory):
    ending = Step(tmp_path_factory.mktemp("unwatched"), JOB).run()
    assert ending.status == 3, ending.stderr
    return ending.result()


@pytest.mark.parametrize("airflow", [False, True])
def test_a_working_watcher_adds_only_its_line(tmp_path, s3, unwatched, airflow):
    ending = Step(tmp_path, JOB, with_bucket(s3), airflow=airflow).run()
    assert ending.result() == unwatched
    assert ending.said[0].startswith("elyra-shm: failed: ")


@pytest.fixture(scope="module")
def endings(tmp_path_factory, s3):
    """How the job ends with each fault. They run side by side, as most of it is waiting."""
    with socket.create_server(("127.0.0.1", 0)) as silent:

        def run(fault):
            options = FAULTS[fault] | {"s3": s3}
            if fault == "S3 never answers":
                options["s3"] = f"http://127.0.0.1:{silent.getsockname()[1]}"
            shell = options.pop("shell", "sh")
            return Step(folders[fault], JOB, **options).run(shell)

        folders = {fault: tmp_path_factory.mktemp("fault") for fault in FAULTS}
        with ThreadPoolExecutor(6) as threads:
            return dict(zip(FAULTS, threads.map(run, FAULTS), strict=True))


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_changes_nothing_and_costs_under_ten_seconds(endings, unwatched, fault):
    assert endings[fault].result() == unwatched
    assert endings[fault].seconds_after_job < 10


@pytest.mark.parametrize("fault", ["S3 is down", "no bucket", "no credentials", "no minio"])
def test_a_report_that_cannot_be_stored_costs_one_line(tmp_path, s3, fault, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        down = f"http://127.0.0.1:{closed.getsockname()[1]}"
        if fault == "no bucket":
            monkeypatch.setattr("tests.support.watched.BUCKET", "no-such-bucket")
        step = Step(tmp_path, "print('done')", down if fault == "S3 is down" else s3)
        if fault == "no credentials":
            del step.env["AWS_SECRET_ACCESS_KEY"]
        if fault == "no minio":
            (tmp_path / "minio.py").write_text("raise ImportError")
            step.env["PYTHONPATH"] = str(tmp_path)
        ending = step.run()
    assert ending.status == 0
    assert ending.stderr == ""
    assert ending.said[-1].startswith("elyra-shm: the report was not stored (")


def test_a_folder_that_turns_read_only_changes_nothing(tmp_path, s3):
    needs_namespaces()
    # A mount, as root could write whatever the folder's mode.
    job = """
import os, time
time.sleep(0.5)
os.system("mount -o remount,bind,ro .")
print(os.access(".", os.W_OK))
"""
    own_mount = 'mount --bind . . && cd "$PWD" && exec sh "$@"'
    step = Step(tmp_path, job, with_bucket(s3))
    ending = step.run("unshare", "-Urm", "sh", "-c", own_mount, "sh")
    assert ending.stdout == "False\n"
    assert ending.status == 0
    assert ending.stderr == ""
    assert ending.seconds_after_job < 10


def test_no_file_comes_or_goes_under_a_job_that_lists_its_folder(tmp_path, s3):
    job = """
import os, sys
before = list(os.walk("."))
sys.stdin.readline()
print(before == list(os.walk(".")))
"""
    step = Step(tmp_path, job, with_bucket(s3))
    process = step.start()
    wait_for(step.reports)
    assert step.finish(process).stdout == "True\n"


def test_git_sees_none_of_our_files(tmp_path, s3):
    git = program("git", fix="install it")
    job = f"import os; os.system('{git} init -q && {git} add -A && {git} ls-files')"
    assert Step(tmp_path, job, s3).run().stdout == "bootstrapper.py\njob.py\njob.tar.gz\n"


SAVES_ON_SIGNAL = """
import signal, sys, time
for number in (signal.SIGINT, signal.SIGTERM):
    signal.signal(number, lambda *_: sys.exit(print("saved")))
open("started", "w")
time.sleep(60)
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_the_group_reaches_the_job(tmp_path, s3, number):
    # Argo signals the whole process group.
    step = Step(tmp_path, SAVES_ON_SIGNAL, with_bucket(s3))
    process = step.start()
    wait_for(lambda: (step.folder / "started").exists() and step.reports())
    os.killpg(process.pid, number)
    ending = step.finish(process)
    assert ending.stdout == "saved\n"
    assert ending.seconds_after_job < 10
    assert [report["outcome"] for report in step.reports()] == ["lost"]


def test_nothing_holds_the_output_if_the_shell_dies_before_the_watcher_comes(tmp_path, s3):
    step = Step(tmp_path, "import time; open('started', 'w'); time.sleep(1)", s3, watcher="")
    process = step.start()
    wait_for((step.folder / "started").exists)
    process.kill()
    assert step.finish(process).seconds_after_job < 10
