"""`explain` and `usage` on a pipeline that real Elyra submitted to the stand-in backend."""

import base64
import gzip
import json
import uuid

import kfp_server_api
import pytest

from elyra_shm.explain.workflow import state_of, tasks_in_workflow
from examples.sandbox import add_kfp_runtime
from tests.support.airflow import add_airflow
from tests.support.cli import ok, quantities, refusal
from tests.support.kfp_runs import now
from tests.support.log_lines import CERTAIN
from tests.support.pipelines import node, pipeline, save
from tests.support.reports import store_report

FULL = f"password=hunter2\n{CERTAIN['pytorch'][0]}\n"
FAILED = "main: Error (exit code 1)"


@pytest.fixture(scope="module")
def compiled(lab):
    """A document, and its YAML."""
    custom = node("count", op=lab.custom_op(), memory={"widget": "string", "value": "x"})
    sized = node("sized", "1Gi", memory_limit=2, after=["train"])
    document = pipeline(node("train"), sized, custom, node("last", after=["sized"]))
    return document, lab.export(document)


@pytest.fixture
def path(compiled, tmp_path, monkeypatch, s3, api):
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "data"))
    add_kfp_runtime(tmp_path, "dev", s3, api_endpoint=api.url)
    return save(tmp_path / f"Train-{uuid.uuid4().hex[:6]}.pipeline", compiled[0])


@pytest.fixture
def run(path, compiled, api):
    """A run in which `train` ran out."""
    made = api.add_run(path.stem, compiled[1])
    made.set("train", "Failed", FAILED, FULL)
    made.finish()
    return made


def printed(*args):
    output = ok(*args, "--json")
    return json.JSONDecoder().raw_decode(output, output.index("{\n"))[0]


def by_name(*args):
    return {step["name"]: step for step in printed(*args)["steps"]}


def states(path):
    return {name: step["state"] for name, step in by_name("usage", path).items()}


def test_an_unsized_step_is_named_with_its_cause_and_cured(path, run, api):
    output = ok("explain", path)
    assert "train: /dev/shm was too small.\n  line 2: unable to allocate" in output
    assert f"elyra-shm set {path} auto --node train" in output
    assert "sized: It did not start" in output
    assert "hunter2" not in output
    assert len(api.requests) <= 6
    assert sum(each.endswith("/log") for each in api.requests) == 1

    api.requests.clear()
    report = printed("explain", path, "--node", "train", "--run", run.id)
    assert api.requests == ["/", f"/pipeline/apis/v2beta1/runs/{run.id}"]  # Elyra's login asks /
    assert (report["run"], report["state"]) == (run.id, "FAILED")
    [step] = report["steps"]
    assert (step["id"], step["cause"], step["certain"]) == ("id-train", "out-of-shm", True)

    ok("usage", path, "--write")
    assert quantities(path)["train"] == "auto"
    assert "save and run again" in ok("usage", path, "--node", "train")


def test_each_way_to_stand(path, run, s3):
    run.set("train", "Cached")
    run.set("sized", "Failed", "OOMKilled (exit code 137)")
    run.set("count", "Failed", FAILED, FULL)
    run.set("count", "Failed", FAILED, "KeyError: 'label'", retry=True)
    store_report(s3, path.stem, "id-sized", run=run.id, outcome="lost", exit_status=None)
    store_report(s3, path.stem, "id-last", run="an-older-one")
    assert states(path) == {
        "train": "cached",
        "sized": "out-of-ram",
        "count": "failed",
        "last": "not-started",
    }
    steps = by_name("explain", path)
    assert steps["sized"]["evidence"] == [{"line": 0, "text": "OOMKilled (exit code 137)"}]
    assert steps["count"]["cause"] == "other"
    assert "Last run" not in ok("usage", path, "--node", "last")


def test_a_run_under_way(path, compiled, api, s3):
    store_report(s3, path.stem, "id-train", run="an-older-one")
    run = api.add_run(path.stem, compiled[1])
    run.set("train", "Running")
    run.set("count", "Pending", 'pods "c" is forbidden: exceeded quota: team')
    assert set(states(path).values()) == {"running", "pending"}
    assert "count: It has not started yet. This is not about the size" in ok("explain", path)
    assert not any(each.endswith("/log") for each in api.requests)


def test_an_unwatched_step_that_was_killed_gets_more_ram_than_it_had(path, run):
    run.set("sized", "Failed", "main: OOMKilled (exit code 137)")
    assert "raise its RAM limit to 4 GB" in ok("explain", path, "--node", "sized")


def test_an_eviction_is_cured_by_the_request(path, run):
    run.set("sized", "Failed", "The node was low on resource: memory.", None)
    output = ok("usage", path, "--node", "sized")
    assert "Raise the step's RAM request" in output
    assert "raise its RAM limit" not in output


def test_the_wrong_run_is_never_blamed(path, run, compiled, api):
    others = [
        api.add_run(f"{path.stem}-big", compiled[1]),
        api.add_run(path.stem, compiled[1].replace("job-id-", "job-other-")),
    ]
    for other in others:
        other.created = now(60)
    assert printed("explain", path)["run"] == run.id
    assert "are not this pipeline's" in refusal("explain", path, "--run", others[1].id)
    assert "has no run 'gone'" in refusal("explain", path, "--run", "gone")
    api.runs.clear()
    assert "has no run of it" in refusal("explain", path)


def test_a_run_with_another_name_is_found_by_its_description(path, run, compiled, api, lab):
    document = json.loads(path.read_text())
    app_data = {"name": "Try 2", "source": path.name, "runtime_config": "kfp"}
    document["pipelines"][0]["app_data"].update(app_data)
    run.created = now(-60)
    assert lab.request("POST", "elyra/pipeline/schedule", json=document).ok
    assert printed("explain", path)["run"] == api.runs[-1].id != run.id


def test_or_else_by_its_report(path, run, s3):
    run.experiment = "another name"
    store_report(s3, path.stem, "id-sized", run=run.id)
    assert printed("explain", path)["run"] == run.id


@pytest.mark.parametrize(
    ("faults", "note", "state"),
    [
        ({"v1beta1": 404}, "no v1 routes", "failed"),
        ({"v1alpha1": 404}, None, "out-of-shm"),
        ({"v1alpha1": 404, "k8s": 404}, "its pod is gone", "failed"),
        ({"v1alpha1": 500}, "was not read", "failed"),
        ({"v2beta1/pipelines": 400}, None, "out-of-shm"),
        ({"apis": 401}, "refused its login", None),
        ({"apis": None}, "gave no answer in 3 s", None),
    ],
)
def test_a_missing_part_costs_only_itself(path, run, api, s3, monkeypatch, faults, note, state):
    if None in faults.values():
        monkeypatch.setattr("elyra_shm.host.backend._ANSWER_SECONDS", 3)
    store_report(s3, path.stem, "id-sized", run=run.id)
    api.faults = faults
    output = ok("usage", path)
    notes = [line for line in output.splitlines() if line.startswith("note: ")]
    assert [note in each for each in notes] == [True] * bool(note)
    assert "1 run" in next(line for line in output.splitlines() if line.startswith("sized"))
    assert states(path)["train"] == state


def test_a_pod_that_is_gone_still_has_its_message(path, run):
    run.set("train", "Failed", f"{FAILED}: elyra-shm: out-of-shm: /dev/shm peaked", None)
    output = ok("explain", path)
    assert "its pod is gone" in output
    assert "train: Probably /dev/shm was too small" in output
    assert "  pod status: main: Error" in output
    assert not by_name("usage", path)["train"]["certain"]


def test_a_refused_login_with_no_namespace_and_airflow(path, api, s3, workbench, monkeypatch):
    runtime = path.parent / "data/metadata/runtimes/dev.json"
    runtime.write_text(runtime.read_text().replace('"user_namespace": "sandbox", ', ""))
    api.faults = {"apis": 403}
    [line] = refusal("explain", path).splitlines()
    assert "refused its login" in line
    add_airflow(workbench, s3)
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(workbench.home / "data"))
    save(path, pipeline(node("a"), runtime_type="APACHE_AIRFLOW"))
    assert "Only Kubeflow Pipelines v2" in ok("usage", path, "--runtime-config", "airflow")


def test_only_the_tail_of_a_log_is_kept_and_an_endless_one_is_given_up(path, run, monkeypatch):
    block = b"step\n" * 2**18
    run.set("train", "Failed", FAILED, lambda: [b"OOMKilled\n", *[block] * 4, FULL.encode()])
    [line] = by_name("explain", path)["train"]["evidence"]
    assert line["line"] == 2**20 + 3
    monkeypatch.setattr("elyra_shm.explain.runs._MOST_LOG_BYTES", 2**22)
    run.set("train", "Failed", "again", lambda: iter(lambda: block, None), retry=True)
    run.finished = now(9)
    assert "was given up after 4 MiB" in ok("explain", path)


def test_a_large_workflows_nodes_are_compressed(run):
    workflow = run.workflow()
    packed = base64.b64encode(gzip.compress(json.dumps(workflow["status"]["nodes"]).encode()))
    compressed = workflow | {"status": {"compressedNodes": packed.decode()}}
    assert tasks_in_workflow(compressed, True) == tasks_in_workflow(workflow, True)
    assert "failed" in [task.state for task in tasks_in_workflow(compressed, True)]


def test_an_exit_hook_under_a_task_is_not_the_task(run):
    workflow = run.workflow()
    nodes = workflow["status"]["nodes"]
    [task] = [each for each in nodes.values() if each["type"] == "DAG"]
    for name, kind in ((".onExit", "DAG"), (".onExit.close-driver", "Pod")):
        hook = {"name": task["name"] + name, "type": kind, "phase": "Succeeded"}
        nodes[name] = hook | {"startedAt": now(9)}
    assert tasks_in_workflow(workflow, True) == tasks_in_workflow(run.workflow(), True)


@pytest.mark.parametrize("kind", ["Skipped", "Pod"])  # as Argo writes it, and as KFP's tests do
def test_a_skipped_executor_was_cached(kind):
    assert state_of([{"type": kind, "phase": "Skipped"}], True) == ("cached", None)


def test_the_stand_ins_run_has_only_keys_that_kfps_model_has(run):
    client = kfp_server_api.ApiClient()
    model = client.deserialize(type("Reply", (), {"data": json.dumps(run.v2())}), "V2beta1Run")
    again = client.sanitize_for_serialization(model)
    assert json.loads(json.dumps(again).replace("+00:00", "Z")) == run.v2()
