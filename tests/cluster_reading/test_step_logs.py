"""Where a step's log is found, and what is said when it is nowhere."""

import threading
import time
from dataclasses import replace

import pytest

from elyra_shm.cluster import step_logs
from elyra_shm.cluster.bucket import Bucket
from elyra_shm.cluster.step_logs import read_log
from elyra_shm.errors import UserError
from examples.sandbox import storage
from tests.support.kfp_api import KINDS
from tests.support.kfp_captured import replay
from tests.support.kfp_runs import compiled

TYPO = """Traceback (most recent call last):
  File "/tmp/job.py", line 2, in <module>
NameError: name 'epocs' is not defined
"""


@pytest.fixture
def read(api, s3):
    """Reads the log of a run's only step."""

    def read(stand_in):
        backend = api.backend()
        run = backend.run(stand_in.id)
        return read_log(backend, Bucket(storage(s3), "dev"), run, run.tasks[0])

    return read


def failed(api, log, message="main: Error (exit code 1)"):
    run = api.add_run("test", compiled("a"))
    run.set("a", "Failed", message, log)
    run.finish()
    return run


@pytest.mark.parametrize("kind", KINDS)
def test_each_backend_gives_the_last_attempts_log_or_its_link(api, s3, read, kind):
    api.become(kind, s3)
    run = api.add_run("test", compiled("a"))
    run.set("a", "Failed", log="Bus error (core dumped)\n")
    run.set("a", "Failed", log=TYPO, retry=True)
    assert read(run).cause.code == "exception"

    run.set("a", "Failed", log=None, retry=True)
    with pytest.raises(UserError, match=run.id):
        read(run)


def test_the_pods_message_is_weighed_with_the_log(api, read):
    assert (
        read(failed(api, "epoch 1\n", "main: OOMKilled (exit code 1)")).cause.code == "oom-killed"
    )


@pytest.mark.parametrize("status", [404, 200])
def test_behind_kubeflows_ui_server(api, read, status):
    api.faults = {"v1alpha1": status}
    assert read(failed(api, TYPO)).cause.code == "exception"
    with pytest.raises(UserError) as raised:
        read(failed(api, None))
    assert "(500)" not in str(raised.value)


@pytest.mark.parametrize("kind", ["single-user", "open-data-hub"])
def test_the_end_of_a_long_log_keeps_its_line_numbers(api, s3, read, monkeypatch, kind):
    monkeypatch.setattr(step_logs, "_TAIL_BYTES", 2**16)
    api.become(kind, s3)
    cause = read(failed(api, "a line of progress\n" * 20_000 + TYPO)).cause
    assert cause.evidence[-1].number == 20_003


def test_a_log_that_drips_is_given_up_and_leaves_no_thread(api, read, monkeypatch):
    monkeypatch.setattr(step_logs, "LOG_SECONDS", 0.3)

    def drip():
        while True:
            yield b"."
            time.sleep(0.02)

    before = set(threading.enumerate())
    run = failed(api, drip)
    with pytest.raises(UserError, match=run.id):
        read(run)
    for thread in set(threading.enumerate()) - before:
        thread.join(20)  # the stand-in's own ends when it finds that we have hung up
        assert not thread.is_alive()


def test_only_the_runtimes_own_bucket_is_asked_and_then_the_notebook(api, s3, tmp_path):
    replayed = replay("odh-endings", api, s3, tmp_path)
    backend, bucket = replayed.cluster.backend, replayed.cluster.bucket
    run = backend.run(replayed.run.id)
    tasks = {
        task.label: replace(task, log_address=task.log_address.replace(bucket.name, "mlpipeline"))
        for task in run.tasks
    }
    with pytest.raises(UserError):
        read_log(backend, bucket, run, tasks["typo"])

    notebook = tasks["R-D notebook"]
    cause = read_log(backend, bucket, run, notebook).cause
    assert (cause.code, cause.evidence[-1].cell) == ("exception", 2)

    # The notebook in the folder may be another step's, an earlier attempt's, or a clone's.
    for other_run, other_task in [
        (replace(run, tasks=(notebook, replace(notebook, key="twin"))), notebook),
        (run, replace(notebook, started=run.finished)),
        (replace(run, finished=run.created), notebook),
    ]:
        with pytest.raises(UserError):
            read_log(backend, bucket, other_run, other_task)
