"""Each submit leaves a receipt, whose digests are those that a reader makes from the file."""

import copy
import json
import socket

import pytest
import yaml

from elyra_shm.cluster.bucket import Bucket
from elyra_shm.cluster.digest import digests_of
from elyra_shm.cluster.folders import Folders
from elyra_shm.cluster.marks import mark_of
from elyra_shm.cluster.receipts import as_json, own_receipts, receipt_of
from elyra_shm.runs.attempt import Given
from examples.sandbox import add_kfp_runtime, storage
from tests.support.pipelines import KEY, limits, node, pipeline, save, volume

SECRET_VALUE = "hunter2-hunter2"


@pytest.fixture(autouse=True)
def kfp_v2_only(kfp_v1):
    if kfp_v1:
        pytest.skip("only runs on KFP v2 are read")


def project(folder):
    """A pipeline with all that Elyra rewrites, merges or drops on its way to the cluster."""
    (folder / "src").mkdir(parents=True)
    for name in ("job.py", "src/fit.py", "src/util.py", "query.sql"):
        (folder / name).write_text(f"# {name}")
    variables = [{"env_var": " A ", "value": f" {SECRET_VALUE} "}, {"env_var": "B", "value": ""}]
    document = pipeline(
        node("load", "500M", runtime_image="", dependencies=["*"], outputs=["data.csv"]),
        node(
            "fit",
            after=["load"],
            filename="src/fit.py",
            dependencies=["*.py"],
            env_vars=variables,
            mounted_volumes=volume("/data", "own"),
            pipeline_parameters=["rate"],
            memory=1,
            memory_limit=4,
        ),
        runtime_image="example/default:1",
        cos_object_prefix="/team/",
        env_vars=[{"env_var": "B", "value": "1"}, {"env_var": "TOKEN", "value": "1"}],
        kubernetes_secrets=[{"env_var": "TOKEN", "name": "tokens", "key": "a"}],
        mounted_volumes=volume("/data", "shared") + volume("/more", "more"),
    )
    document["pipelines"][0]["app_data"]["properties"]["pipeline_parameters"] = [
        {"name": "rate", "default_value": {"type": "Float", "value": 2.0}},
        {"name": "unused", "default_value": {"type": "String", "value": "x"}},
    ]
    return document


def as_the_editor_sends(document, path):
    """The editor names the files of the outer nodes from the server's root, and we add the path."""
    document = copy.deepcopy(document)
    for each in document["pipelines"][0]["nodes"]:
        parameters = each["app_data"]["component_parameters"]
        if "filename" in parameters:
            parameters["filename"] = f"{path.parent}/{parameters['filename']}"
        if "memory" in parameters and "filename" not in parameters:
            parameters["memory"]["value"] = f"{path.parent}/{parameters['memory']['value']}"
    document["pipelines"][0]["app_data"]["elyra_shm"] = {"path": str(path)}
    return document


def receipts_of(path, document, s3, **settings):
    bucket = Bucket(storage(s3) | settings, "kfp")
    return own_receipts(bucket, Folders.of(document, path.name), mark_of(path), 5)


def digests_in(receipt):
    assert all(each.digest.job for each in receipt.nodes.values())
    return {key: each.digest for key, each in receipt.nodes.items()}


def test_from_the_editor(lab, api, s3):
    path = lab.root / "alice" / "edited.pipeline"
    document = project(path.parent)
    query = {"widget": "file", "value": "query.sql"}
    document["pipelines"][0]["nodes"].append(node("count", op=lab.custom_op(), memory=query))
    sent = as_the_editor_sends(document, path.relative_to(lab.root))
    reply = lab.submit(sent, name="edited")
    assert reply.ok, reply.text

    [receipt] = receipts_of(path, document, s3)
    assert receipt.run == reply.json()["run_id"]
    assert f"/pipelines/{receipt.folder}" == reply.json()["object_storage_path"]
    assert digests_in(receipt) == digests_of(document, path.parent, root=lab.root)
    load, fit, count = receipt.nodes.values()
    assert load.given == Given(477 * 2**20)
    assert fit.given == Given(64 * 2**20, 10**9, 4 * 10**9)
    assert [load.is_watched, fit.is_watched, count.is_watched] == [True, False, False]
    assert load.writes == ("data.csv", "job.log", "job-id-load.tar.gz")
    for private in (SECRET_VALUE, "alice", str(lab.root)):
        assert private.encode() not in as_json(receipt)

    # A value from the Run dialog, in a request that does not say which file it is from.
    app_data = sent["pipelines"][0]["app_data"]
    app_data["properties"]["pipeline_parameters"][0]["value"] = 0.5
    del app_data["elyra_shm"]
    run_id = lab.submit(sent, name="edited").json()["run_id"]
    other = receipt_of(Bucket(storage(s3), "kfp"), Folders.of(document, path.name), run_id)
    assert other.mark not in (receipt.mark, mark_of(lab.root / path.name))
    assert digests_in(other) == digests_of(document, path.parent, parameters={"rate": "0.5"})
    assert digests_in(other) != digests_in(receipt)


def test_in_a_supernode_the_digest_is_of_the_file_that_elyra_packs(lab, api, s3):
    """The editor does not rewrite the file names there, so Elyra looks in the server's root."""
    document = pipeline(inner=[node("inner", env_vars=[{"env_var": "A", "value": "1"}])])
    path = lab.root / "carol" / "grouped.pipeline"
    project(path.parent)
    sent = as_the_editor_sends(document, path.relative_to(lab.root))
    assert lab.submit(sent, name="grouped").ok
    [receipt] = receipts_of(path, document, s3)
    assert (
        digests_in(receipt) == digests_of(document, lab.root) != digests_of(document, path.parent)
    )


def test_from_the_command_line_with_a_supernode_and_no_catalog(workbench, api, s3):
    path = workbench.root / "bob" / "typed.pipeline"
    document = project(path.parent)
    grouped = pipeline(inner=[node("inner", "1Gi", dependencies=["src/*"])])["pipelines"]
    grouped[0]["nodes"][0]["inputs"][0]["links"] = node("", after=["fit"])["inputs"][0]["links"]
    document["pipelines"][0]["nodes"] += grouped[0]["nodes"]
    document["pipelines"].append(grouped[1])
    document["pipelines"][0]["app_data"]["properties"]["pipeline_defaults"][KEY] = "2Gi"
    save(path, document)
    (workbench.home / "data/metadata/component-catalogs/count.json").unlink()

    result = workbench.elyra("submit", "bob/typed.pipeline", "--runtime-config", "kfp")
    assert result.returncode == 0, result.stdout
    assert [limits(each) for each in api.uploads] == [
        {"load": "477Mi", "fit": "2Gi", "inner": "1Gi"}
    ]
    [receipt] = receipts_of(path, document, s3)
    assert digests_in(receipt) == digests_of(document, path.parent)
    assert receipt.nodes["id-inner"].given == Given(2**30)


def test_each_node_has_its_own_task_whatever_its_label(lab, api, s3):
    labels = ["学習", "count", "評価", "twin", "twin", "count-2"]
    nodes = []
    for index, label in enumerate(labels):
        nodes.append(
            node(index, op=lab.custom_op(), memory={"widget": "string", "value": f"{index}"})
        )
        nodes[-1]["app_data"]["ui_data"]["label"] = label
    document = pipeline(*nodes)
    document["pipelines"][0]["app_data"]["elyra_shm"] = {"path": "twins.pipeline"}
    # With no script or notebook, Elyra never makes the bucket.
    add_kfp_runtime(lab.workbench.home, "fresh", s3, api_endpoint=api.url, cos_bucket="fresh")
    try:
        assert lab.submit(document, runtime="fresh", name="twins").ok
    finally:
        (lab.workbench.home / "data/metadata/runtimes/fresh.json").unlink()

    [receipt] = receipts_of(lab.root / "twins.pipeline", document, s3, cos_bucket="fresh")
    tasks = next(yaml.safe_load_all(api.uploads[0]))["root"]["dag"]["tasks"]
    for key, each in receipt.nodes.items():
        given = tasks[each.task]["inputs"]["parameters"]["memory"]["runtimeValue"]["constant"]
        assert key == f"id-{given}"
    assert len(receipt.nodes) == len(labels)


def test_a_submit_goes_on_when_the_storage_is_silent(lab, api):
    document = pipeline(node("a", op=lab.custom_op(), memory={"widget": "string", "value": "x"}))
    with socket.create_server(("127.0.0.1", 0)) as silent:
        endpoint = f"http://127.0.0.1:{silent.getsockname()[1]}"
        add_kfp_runtime(lab.workbench.home, "mute", endpoint, api_endpoint=api.url)
        try:
            reply = lab.submit(document, runtime="mute")
        finally:
            (lab.workbench.home / "data/metadata/runtimes/mute.json").unlink()
    assert reply.ok, reply.text
    assert len(api.runs) == 1
    [warning] = json.loads(reply.headers["Elyra-Shm-Warnings"])
    assert "receipt" in warning
