"""The setting stop_hung_after, in real pods."""

import pytest

from tests.cluster.pods import OFFLINE, pod_for
from tests.support.parts import needs_torch
from tests.support.pipelines import node, pipeline
from tests.support.reports import stored_reports
from tests.support.workbench import Workbench, wait_for

SECONDS = 10
JOBS = {
    # With no batches, a worker that is refused its memory only prints that, and the loader waits.
    "loader": """
import torch
for _ in torch.utils.data.DataLoader([torch.zeros(25 << 20)], batch_size=None, num_workers=1): pass
""",
    "sleeper": f"""
import time
open("/dev/shm/data", "wb").write(bytes(20 << 20))
time.sleep({3 * SECONDS})
""",
}


@pytest.fixture(scope="module")
def pods(tmp_path_factory, cluster, s3):
    """The pods' names. They run side by side."""
    needs_torch()
    workbench = Workbench(tmp_path_factory.mktemp("hung"), s3)
    for name, job in JOBS.items():
        (workbench.root / f"{name}.py").write_text(job)
    document = pipeline(*(node(name, "64Mi", filename=f"{name}.py") for name in JOBS))
    _, without = workbench.cli_export(document, env=OFFLINE)
    left = cluster.start(pod_for(without, "loader"))
    setting = {"ELYRA_SHM_STOP_HUNG_AFTER": str(SECONDS)}
    _, exported = workbench.cli_export(document, env=OFFLINE | setting)
    yield {"left": left} | {name: cluster.start(pod_for(exported, name)) for name in JOBS}
    cluster.delete(left)


def report_of(s3, pod):
    reports = stored_reports(s3, "elyra-shm/test/id-loader/")
    return next(report for report in reports if report["attempt"] == pod)


def wait_for_line(cluster, pod, code):
    """The log, once it has the line. On a busy machine, PyTorch takes minutes to start."""
    wait_for(lambda: f"elyra-shm: {code}: " in cluster.log(pod), seconds=400)
    return cluster.log(pod)


def test_a_hung_loader_is_ended(cluster, s3, pods):
    wait_for_line(cluster, pods["loader"], "refused")
    state, log = cluster.finish(pods["loader"])
    assert state["exitCode"] == 143, log
    assert "elyra-shm: ending: " in log
    assert state["message"].startswith("elyra-shm: out-of-shm: ")
    assert "ended as hung" in state["message"]
    report = report_of(s3, pods["loader"])
    assert (report["outcome"], report["ended_as_hung"]) == ("out-of-shm", True)


def test_a_job_that_sleeps_with_room_to_spare_passes(cluster, pods):
    state, log = cluster.finish(pods["sleeper"])
    assert state["exitCode"] == 0, log
    assert "elyra-shm: ok: /dev/shm peaked at 20 MiB of 64 MiB" in log


def test_without_the_setting_it_is_left_alone(cluster, s3, pods):
    assert "refused an allocation of 100 MiB" in wait_for_line(cluster, pods["left"], "hung")
    seconds = report_of(s3, pods["left"])["seconds"]
    wait_for(lambda: report_of(s3, pods["left"])["seconds"] > seconds + 5)
    report = report_of(s3, pods["left"])
    assert (report["outcome"], report["stood_still"]) == ("out-of-shm", True)
    assert (report["exit_status"], report["ended_as_hung"]) == (None, False)
