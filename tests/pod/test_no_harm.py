"""However the watcher fails, the step ends as it does without it."""

import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.parts import needs_namespaces
from tests.support.watched import ARCHIVE, Step, with_bucket
from tests.support.workbench import wait_for

pytestmark = pytest.mark.usefixtures("linux")

# It shows all that it inherits, and lasts long enough for a watcher to start and fail.
JOB = """
import os, signal, sys, time
time.sleep(0.4)
print(sys.stdin.readline(), sorted(os.listdir("/proc/self/fd")), os.getpgrp() == os.getsid(0))
print([signal.getsignal(n) == signal.SIG_IGN for n in range(1, 16)])
print(sorted(set(os.environ) - {"_", "SHLVL", "OLDPWD"}))
print(sorted(os.listdir()))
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
    assert ending.codes == ["failed"]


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
def test_a_fault_changes_nothing(endings, unwatched, fault):
    assert endings[fault].result() == unwatched


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        ("S3 is down", "MaxRetryError"),
        ("no bucket", "S3Error"),
        ("no credentials", "PermissionError"),
        ("no minio", "ImportError"),
    ],
)
def test_a_report_that_cannot_be_stored_costs_one_line(tmp_path, s3, fault, error, monkeypatch):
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
    assert len(ending.said) == 2
    assert error in ending.said[-1]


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
    assert ending.codes == ["ok"]


def test_a_job_may_empty_its_folder(tmp_path, s3):
    job = "import os, sys; sys.stdin.readline(); os.system('rm -r *'); sys.exit(3)"
    step = Step(tmp_path, job, with_bucket(s3))
    process = step.start()
    wait_for(step.reports)
    assert step.finish(process).files == []
    assert [report["exit_status"] for report in step.reports()] == [3]


def test_the_archive_that_an_earlier_run_left_on_a_volume_is_not_run(tmp_path, s3):
    earlier = Step(tmp_path / "earlier", "", with_bucket(s3))
    step = Step(tmp_path / "now", "", s3)
    stale = earlier.archive.rename(step.folder / ARCHIVE)
    os.utime(stale, (0, 0))
    step.script = step.script.replace("true &&", "sleep 1 &&")  # as pip takes its time
    step.run()
    assert (len(earlier.reports()), len(step.reports())) == (0, 1)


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
    assert [report["outcome"] for report in step.reports()] == ["lost"]


def test_nothing_holds_the_output_if_the_shell_dies_before_the_archive_comes(tmp_path, s3):
    step = Step(tmp_path, "", s3)
    step.script = step.script.replace("true &&", "touch started; sleep 1; false &&")
    process = step.start()
    wait_for((step.folder / "started").exists)
    process.kill()
    assert step.finish(process).said == []


def test_a_step_that_fails_before_the_archive_comes_keeps_its_status(tmp_path, s3):
    step = Step(tmp_path, "", s3)
    step.script = step.script.replace("true &&", "exit 7 &&")
    ending = step.run()
    assert (ending.status, ending.stderr, ending.said) == (7, "", [])
