"""The facts that are read from what real backends answered."""

import pytest

from elyra_shm.cluster.step_logs import read_log
from elyra_shm.runs.attempt import Given
from tests.support.kfp_captured import NAMES, replay

# By label, a step's state, or for one that failed, the code of its log's cause.
ENDINGS = {
    "prepare": "ok",
    "train": "ok",
    "auto": "ok",
    "unsized loader": "shm-full",
    "too small": "shm-full",
    "greedy": "oom-killed",
    "typo": "exception",
    "after typo": "not-started",
    "R-D notebook": "exception",
}
WAITING = ("huge", "no image", "no claim", "no secret", "gpu")
RIGHT = {
    "kfp-endings": ("failed", ENDINGS),
    "odh-endings": ("failed", ENDINGS),
    "kfp-multi-user": ("failed", {"prepare": "ok", "fit": "exception", "report": "not-started"}),
    "kfp-waiting": ("running", dict.fromkeys(WAITING, "pending")),
    "kfp-stopped": ("stopped", dict.fromkeys(WAITING, "stopped")),
    "kfp-twins": ("failed", {"Fill shared memory": "shm-full", "Fill shared memory_1": "ok"}),
    "kfp-evicted": ("failed", {"dec": "evicted-for-shm", "bin": "ok"}),
    "kfp-cached": ("failed", {"prepare": "cached", "fit": "exception", "report": "not-started"}),
    "kfp-partial": ("ok", {"fit": "ok", "report": "ok"}),
}


def tasks_of(replayed):
    return {task.label: task for task in replayed.cluster.backend.run(replayed.run.id).tasks}


@pytest.mark.parametrize("name", NAMES)
def test_states_and_causes(name, api, s3, tmp_path):
    replayed = replay(name, api, s3, tmp_path)
    backend, bucket = replayed.cluster.backend, replayed.cluster.bucket
    run = backend.run(replayed.run.id)
    assert len(api.requests) == 2

    found = {task.label: task.state for task in run.tasks}
    for task in run.tasks:
        if task.state == "failed":
            found[task.label] = read_log(backend, bucket, run, task).cause.code
    assert (run.state, found) == RIGHT[name]
    assert (run.message, run.notes) == ("", ())
    assert bool(run.finished) == (run.state != "running")
    [listed] = backend.runs_in(replayed.run.experiment)
    assert (listed.id, listed.state, listed.tasks) == (run.id, run.state, ())

    # The v2 routes alone tell less, and nothing wrong.
    api.faults = {"v1beta1": 404}
    coarser = {"cached": "ok", "pending": "running"}
    expected = [(task.key, coarser.get(task.state, task.state), task.given) for task in run.tasks]
    alone = api.backend().run(run.id)
    assert [(task.key, task.state, task.given) for task in alone.tasks] == expected
    assert len(alone.notes) == (run.state == "failed")


@pytest.mark.parametrize("name", ["kfp-endings", "odh-endings"])
def test_what_a_task_was_submitted_with(name, api, s3, tmp_path):
    tasks = tasks_of(replay(name, api, s3, tmp_path))
    assert tasks["train"].given == Given(2**30, ram_request=10**9, ram_limit=3 * 10**9)
    assert tasks["auto"].given == Given(None, ram_limit=10**9)
    assert tasks["typo"].given == Given(64 * 2**20)
    notebook = tasks["R-D notebook"]
    assert notebook.archive == "R&D-endings-n8.tar.gz"
    assert notebook.node_file == "/home/jovyan/R&D.ipynb"
    assert notebook.folder.partition("-")[0] + ".pipeline" == notebook.pipeline_file


def test_each_waiting_step_has_its_own_reason(api, s3, tmp_path):
    tasks = tasks_of(replay("kfp-waiting", api, s3, tmp_path))
    reasons = ("Insufficient memory", "ErrImagePull", '"datasets"', '"hub"', "nvidia.com/gpu")
    for label, reason in zip(WAITING, reasons, strict=True):
        assert reason in tasks[label].message


@pytest.mark.parametrize("lacking", ["state_history", "activeDeadlineSeconds"])
def test_either_sign_of_a_stop_is_enough(lacking, api, s3, tmp_path):
    replayed = replay("kfp-stopped", api, s3, tmp_path)
    replayed.run.v2_reply.pop(lacking, None)
    replayed.run.workflow["spec"].pop(lacking, None)
    assert {task.state for task in tasks_of(replayed).values()} == {"stopped"}
