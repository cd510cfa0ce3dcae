"""The setting stop_hung_after, in real pods."""

import pytest

from tests.cluster.pods import OFFLINE, pod_for, write_notebook
from tests.support.parts import needs_torch
from tests.support.pipelines import node, pipeline
from tests.support.reports import MIB, stored_reports
from tests.support.workbench import Workbench, wait_for

SECONDS = 10
# With no batches, a worker that is refused its memory only prints that, and the loader waits.
LOADER = """
import torch
for _ in torch.utils.data.DataLoader([torch.zeros(25 << 20)], batch_size=None, num_workers=1): pass
"""
WRITER = f"""
import time
open("/dev/shm/data", "wb").write(bytes(60 << 20))
for second in range({3 * SECONDS}):
    print(second, file=open("progress", "w"))
    time.sleep(1)
"""


@pytest.fixture(scope="module")
def pods(tmp_path_factory, cluster, s3):
    """The pods' names. They run side by side. The loaders have only their hint, and no size."""
    needs_torch()
    workbench = Workbench(tmp_path_factory.mktemp("hung"), s3)
    (workbench.root / "loader.py").write_text(LOADER)
    (workbench.root / "writer.py").write_text(WRITER)
    write_notebook(workbench.root / "loader.ipynb", LOADER)
    document = pipeline(
        node("script", filename="loader.py"),
        node("notebook", op="execute-notebook-node", filename="loader.ipynb"),
        node("writer", "64Mi", filename="writer.py"),
    )
    _, without = workbench.cli_export(document, env=OFFLINE)
    started = {"script": cluster.start(pod_for(without, "script"))}
    setting = {"ELYRA_SHM_STOP_HUNG_AFTER": str(SECONDS)}
    _, exported = workbench.cli_export(document, env=OFFLINE | setting)
    for name in ("notebook", "writer"):
        started[name] = cluster.start(pod_for(exported, name))
    yield started
    cluster.delete(started["script"])


def report_of(s3, name):
    [report] = stored_reports(s3, f"elyra-shm/test/id-{name}/")
    return report


def wait_for_line(cluster, pod, code):
    """Wait until the log has the line. On a busy machine, PyTorch takes minutes to start."""
    wait_for(lambda: f"elyra-shm: {code}: " in cluster.log(pod), seconds=400)


def test_a_hung_loader_is_ended(cluster, s3, pods):
    wait_for_line(cluster, pods["notebook"], "refused")
    state, log = cluster.finish(pods["notebook"])
    assert state["exitCode"] == 143, log
    assert "elyra-shm: ending: " in log
    assert state["message"].startswith("elyra-shm: out-of-shm: ")
    assert "stop_hung_after" in state["message"]
    report = report_of(s3, "notebook")
    assert (report["outcome"], report["ended_as_hung"]) == ("out-of-shm", True)


def test_a_job_that_writes_each_second_with_little_room_left_passes(cluster, s3, pods):
    state, log = cluster.finish(pods["writer"])
    assert state["exitCode"] == 0, log
    report = report_of(s3, "writer")
    assert (report["peak_bytes"], report["size_bytes"]) == (60 * MIB, 64 * MIB)
    assert report["ram_limit_bytes"] is None  # the kubelet gives all pods together one


def test_without_the_setting_it_is_left_alone(cluster, s3, pods):
    wait_for_line(cluster, pods["script"], "hung")
    seconds = report_of(s3, "script")["seconds"]
    wait_for(lambda: report_of(s3, "script")["seconds"] > seconds + 5)
    report = report_of(s3, "script")
    assert (report["refused_bytes"] // MIB, report["stood_still"]) == (100, True)
    assert (report["exit_status"], report["ended_as_hung"]) == (None, False)
