"""How runs and their tasks are read, in the cases that no captured run has."""

import base64
import gzip
import json

import pytest

from elyra_shm.errors import Absent
from tests.support.kfp_api import KINDS
from tests.support.kfp_runs import compiled


def states(run):
    return {task.label: task.state for task in run.tasks}


@pytest.fixture(params=[*KINDS, "no ML Metadata", "no ML Metadata or v1", "no v1"])
def any_api(request, api, s3):
    if request.param in KINDS:
        api.become(request.param, s3)
    api.has_ml_metadata = "ML" not in request.param
    api.faults = {"v1beta1": 404} if "v1" in request.param else {}
    return api


@pytest.mark.parametrize("is_uploaded", [True, False])
def test_a_run_from_its_start_to_a_stop_and_a_retry(any_api, is_uploaded):
    backend = any_api.backend()
    run = any_api.add_run("test", compiled("a", "b", "c", "d"), is_uploaded=is_uploaded)
    assert set(states(backend.run(run.id)).values()) == {"pending"}

    run.set("a", "Succeeded")
    run.set("b", "Running")
    any_api.requests.clear()
    read = backend.run(run.id)
    assert states(read) == {"a": "ok", "b": "running", "c": "pending", "d": "pending"}
    assert (read.state, read.finished) == ("running", "")
    assert read.tasks[0].archive == "job-id-a.tar.gz"
    assert len(any_api.requests) <= 2

    backend.terminate(run.id)
    read = backend.run(run.id)
    assert states(read) == {"a": "ok", "b": "stopped", "c": "not-started", "d": "not-started"}
    assert (read.state, read.kfp_state) == ("stopped", "FAILED")

    run.reopen()
    assert states(backend.run(run.id))["b"] == "pending"
    run.set("b", "Failed")
    run.finish()
    read = backend.run(run.id)
    assert (read.state, states(read)["b"]) == ("failed", "failed")


def test_a_step_that_failed_before_the_stop_stays_failed(api):
    run = api.add_run("test", compiled("a", "b"))
    run.set("a", "Failed", "main: OOMKilled (exit code 1)")
    run.set("b", "Running")
    run.terminate()
    assert states(api.backend().run(run.id)) == {"a": "failed", "b": "stopped"}


def test_a_steps_own_deadline_is_no_stop(api):
    run = api.add_run("test", compiled("a"))
    run.set("a", "Failed", "Step exceeded its deadline")
    run.finish()
    assert states(api.backend().run(run.id)) == {"a": "failed"}


def test_the_workflow_of_an_ended_run_is_fetched_once(api):
    run = api.add_run("test", compiled("a"))
    run.set("a", "Succeeded")
    run.finish()
    backend = api.backend()
    assert backend.run(run.id) == backend.run(run.id)
    assert sum("v1beta1" in path for path in api.requests) == 1


def test_a_run_that_argo_refused_has_one_message(api):
    run = api.add_run("test", compiled("a", "b"))
    run.refuse("etcdserver: request is too large")
    read = api.backend().run(run.id)
    assert (read.state, read.message) == ("failed", run.status["message"])
    assert {(task.state, task.message) for task in read.tasks} == {("not-started", "")}


@pytest.mark.parametrize("kind", KINDS)
def test_a_task_is_its_last_attempt(api, s3, kind):
    api.become(kind, s3)
    run = api.add_run("test", compiled("a"))
    for _ in range(11):  # so that "(10)" is not taken to come before "(9)"
        run.set("a", "Failed", "main: Error (exit code 1)", log=None, retry=True)
    run.set("a", "Running", retry=True)
    [task] = api.backend().run(run.id).tasks
    assert (task.state, task.pod, task.message) == ("running", run.pod("a"), "")
    assert task.log_address.endswith("/executor-logs-11")


def test_new_tasks_stand_in_for_offloaded_nodes_and_nothing_else_does(api):
    run = api.add_run("test", compiled("a", "b"))
    run.set("a", "Cached")
    run.set("b", "Failed", "exit status 1")
    run.finish()
    run.status = {"offloadNodeStatusVersion": "fnv:1", "nodes": None}
    read = api.backend().run(run.id)
    assert (states(read), len(read.notes)) == ({"a": "unknown", "b": "unknown"}, 1)

    api.has_ml_metadata = False
    read = api.backend().run(run.id)
    assert states(read) == {"a": "cached", "b": "failed"}
    assert (read.tasks[1].pod, read.tasks[1].message) == (run.pod("b"), "exit status 1")


def test_what_cannot_be_read_is_unknown(api):
    run = api.add_run("test", compiled("a"))
    run.set("a", "Hibernating")
    assert states(api.backend().run(run.id)) == {"a": "unknown"}
    run.status = {"compressedNodes": "bm90IGd6aXA="}
    assert states(api.backend().run(run.id)) == {"a": "unknown"}
    run.status = {"nodes": {}}
    run.finish()
    assert states(api.backend().run(run.id)) == {"a": "unknown"}


def argo_node(name, phase, kind="Pod", template="impl", message=""):
    node = {"id": f"wf-{abs(hash(name))}", "name": f"wf(0).root(0).{name}", "message": message}
    return node | {"phase": phase, "type": kind, "templateName": f"system-container-{template}"}


def with_nodes(run, *nodes):
    """As Argo stores the nodes of a large workflow."""
    packed = gzip.compress(json.dumps({node["id"]: node for node in nodes}).encode())
    run.status = {"compressedNodes": base64.b64encode(packed).decode()}


def test_a_step_with_no_pod_of_its_own(api):
    run = api.add_run("test", compiled("driver failed", "driver waits", "quota", "backoff"))
    with_nodes(
        run,
        argo_node("run-a-file-1-driver(0)", "Failed", template="driver", message="bad size"),
        argo_node("run-a-file-2-driver(0)", "Pending", template="driver", message="no node"),
        argo_node("run-a-file-3(0).executor", "Error", "Retry", message="over quota"),
        argo_node("run-a-file-4(0).executor", "Running", "Retry"),
        argo_node("run-a-file-4(0).executor(0)", "Failed"),
    )
    *stuck, retried = api.backend().run(run.id).tasks
    expected = [("failed", "bad size"), ("pending", "no node"), ("failed", "over quota")]
    assert [(task.state, task.message) for task in stuck] == expected
    assert (retried.state, retried.pod) == ("pending", "")


def test_the_loops_and_inner_pipelines_of_an_sdk_run(api, tmp_path):
    from kfp import compiler, dsl

    @dsl.container_component
    def fit():
        return dsl.ContainerSpec(image="example/python", command=["true"])

    @dsl.container_component
    def truck_driver():
        return dsl.ContainerSpec(image="example/python", command=["true"])

    @dsl.pipeline
    def inner():
        fit()

    @dsl.pipeline
    def outer(flag: bool = False):
        fit()
        inner()
        truck_driver()
        with dsl.ParallelFor([1, 2]):
            inner()
        with dsl.If(flag == True):  # noqa: E712
            truck_driver()

    compiler.Compiler().compile(outer, str(tmp_path / "outer.yaml"))
    run = api.add_run("test", (tmp_path / "outer.yaml").read_text())
    loop = "for-loop-2(0).iteration-iterations({0}:{0})(0).iteration-item(0).inner-2(0)"
    with_nodes(
        run,
        argo_node("fit(0).executor(0)", "Succeeded"),
        argo_node("inner(0).fit(0).executor", "Skipped", "Skipped"),
        argo_node("truck-driver-driver(0)", "Succeeded", template="driver"),
        argo_node("truck-driver(0).executor(0)", "Succeeded"),
        argo_node(f"{loop.format(0)}.fit(0).executor(0)", "Succeeded"),
        argo_node(f"{loop.format(1)}.fit(0).executor(0)", "Failed"),
        argo_node("condition-3", "Skipped", "Skipped", template="dag"),
    )
    run.finish()
    assert {task.key: task.state for task in api.backend().run(run.id).tasks} == {
        "fit": "ok",
        "inner.fit": "cached",
        "truck-driver": "ok",
        "for-loop-2.inner-2.fit[0]": "ok",
        "for-loop-2.inner-2.fit[1]": "failed",
        "condition-3.truck-driver-2": "not-started",
    }


def test_an_experiments_runs_come_newest_first(api):
    api.become("multi-user")
    ids = [api.add_run(name, compiled("a")).id for name in ("test", "other", "test", "test")]
    assert [run.id for run in api.backend().runs_in("test", most=2)] == [ids[3], ids[2]]
    assert api.backend().runs_in("unheard of") == []
    with pytest.raises(Absent):
        api.backend().run("../healthz")
