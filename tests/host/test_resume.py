"""A submit from the Run dialog that leaves out the steps that passed."""

import json

import pytest
import yaml

from elyra_shm.cluster.bucket import Bucket
from elyra_shm.cluster.folders import Folders
from elyra_shm.cluster.receipts import receipt_of
from elyra_shm.host.partial import without_tasks
from examples.sandbox import storage
from tests.support.kfp_play import Ending, play
from tests.support.pipelines import limits, node, pipeline

PASSED = Ending(0, "")
FAILED = Ending(1, "")


@pytest.fixture(autouse=True)
def kfp_v2_only(kfp_v1):
    if kfp_v1:
        pytest.skip("only runs on KFP v2 are read")


def chain(resume, size="auto", rate=1):
    document = pipeline(
        node("load", outputs=["data.csv"], pipeline_parameters=["rate"]),
        node("fit", size, after=["load"], memory_limit=4),
        node("report", after=["fit"]),
    )
    app_data = document["pipelines"][0]["app_data"]
    app_data["properties"]["pipeline_parameters"] = [
        {"name": "rate", "default_value": {"type": "Integer", "value": 1}, "value": rate}
    ]
    app_data["elyra_shm"] = {"path": "chain.pipeline", "resume": resume}
    return document


def test_a_task_still_waits_for_one_that_runs_before_a_kept_one():
    after = {"fetch": [], "clean": ["fetch"], "split": ["clean"], "fit": ["split"]}
    tasks = {key: {"dependentTasks": parents} for key, parents in after.items()}
    partial = without_tasks(yaml.safe_dump({"root": {"dag": {"tasks": tasks}}}), {"clean", "split"})
    left = yaml.safe_load(partial)["root"]["dag"]["tasks"]
    assert left == {"fetch": {}, "fit": {"dependentTasks": ["fetch"]}}


def test_only_what_did_not_pass_runs(lab, api, s3):
    bucket = Bucket(storage(s3), "kfp")

    def submit(*args, **kwargs):
        return lab.submit(chain(*args, **kwargs), name="chain")

    def receipt(run):
        return receipt_of(bucket, Folders("", "chain.pipeline"), run.id)

    def labels(run):
        return sorted(task["taskInfo"]["name"] for task in run.tasks.values())

    assert submit("").ok
    [first] = api.runs
    bucket.write_json(f"{receipt(first).folder}/data.csv", b"rows", 10)
    play(first, instead={"load": PASSED, "fit": FAILED})
    first_folder = bucket.listing(f"{receipt(first).folder}/", 99)

    reply = submit(first.id, "1Gi")
    assert reply.ok, reply.text
    second = api.runs[1]
    assert reply.json()["run_id"] == second.id
    assert (second.version, second.experiment, len(api.uploads)) == (None, first.experiment, 1)
    assert labels(second) == ["fit", "report"]
    waits = [task.get("dependentTasks") for task in second.tasks.values()]
    assert waits == [None, ["run-a-file-2"]]
    assert limits("\n---\n".join(map(json.dumps, [second.spec, second.platform])))["fit"] == "1Gi"
    assert bucket.read(f"{receipt(second).folder}/data.csv", 9)[0] == b"rows"
    assert bucket.listing(f"{receipt(first).folder}/", 99) == first_folder
    nodes = receipt(second).nodes.values()
    assert [(each.task, each.kept_from, each.kept_since) for each in nodes] == [
        ("", first.id, receipt(first).submitted),
        ("run-a-file-2", None, ""),
        ("run-a-file-3", None, ""),
    ]

    play(second, instead={"fit": PASSED, "report": PASSED})
    assert not submit(second.id).ok  # nothing is left to run
    assert len(api.runs) == 2

    # The dialog has another value for a parameter, or the run has no receipt.
    for reply in (submit(second.id, rate=2), submit("gone")):
        assert len(json.loads(reply.headers["Elyra-Shm-Warnings"])) == 1
    assert [labels(run) for run in api.runs[2:]] == [["fit", "load", "report"]] * 2
    assert len(api.uploads) == 3
