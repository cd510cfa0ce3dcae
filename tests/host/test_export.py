"""A size reaches the exported and the uploaded pipeline, through a real JupyterLab server."""

import io
import os
import re
import socket
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from minio import Minio

from examples.sandbox import add_kfp_runtime
from tests.support.pipelines import KEY, limits, node, pipeline, volume
from tests.support.size_table import INVALID, ROUNDED, SIZES, UNSET
from tests.support.workbench import STOCK, our_issues

TABLE = [*SIZES, *((stored, "7Gi") for stored in UNSET)]
TABLE_LIMITS = {f"n{index}": ROUNDED.get(size, size) for index, (_, size) in enumerate(TABLE)}


def table_pipeline():
    nodes = [node(f"n{index}", stored=stored) for index, (stored, _) in enumerate(TABLE)]
    return pipeline(*nodes, default="7Gi")


def test_size_table_is_exported(lab):
    assert limits(lab.export(table_pipeline())) == TABLE_LIMITS


def test_size_table_is_uploaded(lab, api):
    reply = lab.submit(table_pipeline())
    assert reply.ok, reply.text
    assert [limits(upload) for upload in api.uploads] == [TABLE_LIMITS]


def test_exported_python_compiles_with_neither_elyra_nor_us(lab):
    source = lab.export(table_pipeline(), suffix="py")
    assert "512mb" not in source
    assert 'medium="Memory"' in source  # formatted, as Elyra's own is
    (lab.root / "alone.py").write_text(source)
    start = "import runpy, sys; sys.modules.update(elyra=None, elyra_shm=None); "
    start += "runpy.run_path('alone.py', run_name='__main__')"
    result = lab.workbench.run([lab.workbench.python, "-c", start])
    assert result.returncode == 0, result.stdout
    assert limits((lab.root / "alone.yaml").read_text()) == TABLE_LIMITS


@pytest.mark.parametrize(
    ("default", "limit"), [("2Gi", "2Gi"), ({"size": "auto"}, "auto"), ({}, None)]
)
def test_pipeline_default(lab, default, limit):
    document = pipeline(node("heir"), node("own", "1G"), node("out", "off"), **{KEY: default})
    assert limits(lab.export(document)) == {"heir": limit, "own": "954Mi", "out": None}


def test_nodes_that_share_a_custom_component_keep_their_own_sizes(lab):
    common = {"op": lab.custom_op(), "memory": {"widget": "string", "value": "x"}}
    nodes = [node("a", "1Gi", **common), node("b", 2, **common), node("c", "off", **common)]
    exported = lab.export(pipeline(*nodes, node("d", **common), default="3G"))
    assert limits(exported) == {"a": "1Gi", "b": "1908Mi", "c": None, "d": "2862Mi"}


def test_nodes_inside_a_supernode(lab):
    inner = [node("own", "1Gi", mounted_volumes=volume()), node("heir"), node("out", "off")]
    exported = lab.export(pipeline(node("top"), inner=inner, default="2Gi"))
    assert limits(exported) == {"top": "2Gi", "own": "1Gi", "heir": "2Gi", "out": None}


def test_a_data_volume_wins_over_an_inherited_size(lab):
    document = pipeline(node("a", mounted_volumes=volume()), default="1Gi")
    exported = lab.export(document)
    assert limits(exported) == {"a": None}
    assert "scratch" in exported
    assert lab.issues(document) == [("a", "mount-conflict", "hint")]


def test_a_size_beside_a_claim_at_dev_shm_goes_ahead_with_a_warning(workbench, api):
    document = pipeline(node("both", 10, mounted_volumes=volume()), node("heir"), default=10)
    exported, text = workbench.cli_export(document)
    submitted = workbench.cli("submit", document, "--runtime-config", "kfp")
    for result, output in ((exported, text), (submitted, *api.uploads)):
        assert result.returncode == 0, result.stdout
        assert re.search(r"\[Warning\]\[both\].*'scratch'.*\[mount-conflict\]", result.stdout)
        assert limits(output) == {"both": None, "heir": "9537Mi"}
        assert output.count("mountPath: /dev/shm") == 2


def test_ids_that_differ_only_in_punctuation(lab):
    exported = lab.export(pipeline(node("a-b", "1Gi"), node("a_b", "2Gi"), node("a b")))
    assert limits(exported) == {"a-b": "1Gi", "a_b": "2Gi", "a b": None}


def test_labels_that_elyra_changes_or_empties(lab):
    nodes = [node(f"n{index}", f"{index + 1}Gi") for index in range(4)]
    for each, label in zip(nodes, ["训练", "评估", "a/b", "a.b"], strict=True):
        each["app_data"]["ui_data"]["label"] = label
    assert sorted(limits(lab.export(pipeline(*nodes))).values()) == ["1Gi", "2Gi", "3Gi", "4Gi"]


@pytest.mark.parametrize("suffix", ["yaml", "py"])
def test_a_pipeline_parameter_may_have_any_name(lab, suffix):
    names = ["kfp", "empty_dir_mount", "k8s", "locals", "kubernetes"]
    document = pipeline(node("a", "1Gi", pipeline_parameters=names))
    document["pipelines"][0]["app_data"]["properties"]["pipeline_parameters"] = [
        {"name": name, "default_value": {"type": "Integer", "value": 3}} for name in names
    ]
    assert "1Gi" in lab.export(document, suffix=suffix)


def test_a_components_own_input_may_have_our_name(lab):
    stored = {"widget": "string", "value": "large"}
    document = pipeline(node("a", op=lab.custom_op(), stored=stored))
    assert lab.issues(document) == []


def test_a_claim_cannot_clash_with_our_volume_name(lab):
    exported = lab.export(pipeline(node("a", "1Gi", mounted_volumes=volume("/data", "elyra-shm"))))
    assert limits(exported) == {"a": "1Gi"}
    assert "elyra-shm-2" in exported


def test_every_bad_node_is_named_and_nothing_is_written_or_uploaded(lab, api, s3):
    lab.export(pipeline(node("makes-the-bucket")))
    objects = requests.get(f"{s3}/pipelines?prefix=test-").text
    bad = [node(f"n{index}", stored=stored) for index, stored in enumerate(INVALID)]
    document = pipeline(*bad, node("fine", 1), node("heir"), inner=[node("in", "x")], default=[])
    expected = [(f"n{index}", "invalid-size", "error") for index in range(len(INVALID))]
    expected += [("heir", "invalid-size", "error"), ("in", "invalid-size", "error")]

    reply, exported = lab.try_export(document)
    assert reply.status_code == 400
    assert our_issues(reply) == expected
    assert exported is None
    reply = lab.submit(document)
    assert reply.status_code == 400
    assert our_issues(reply) == expected
    assert api.uploads == []
    assert requests.get(f"{s3}/pipelines?prefix=test-").text == objects


def test_exports_at_once_each_get_their_own_pipeline(lab):
    def export(number):
        nodes = [node(f"p{number}-{index}", f"{number}Gi") for index in range(4)]
        return limits(lab.export(pipeline(*nodes), name=f"p{number}"))

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(export, range(1, 13)))
    assert results == [{f"p{n}-{index}": f"{n}Gi" for index in range(4)} for n in range(1, 13)]


def test_an_export_leaves_no_passing_file_for_another_to_trip_over(lab):
    folder = lab.root / "packed"
    folder.mkdir()
    (folder / "out.yaml").write_text("old")
    os.utime(folder, ns=(0, 0))  # any file that comes or goes changes this
    lab.export(pipeline(node("a", "1Gi")), output=folder / "out.yaml")
    assert folder.stat().st_mtime_ns == 0


def test_exports_at_once_each_upload_their_own_files(lab, s3):
    def export(number):
        folder = lab.root / f"own-{number}"
        folder.mkdir()
        (folder / "job.py").write_text(f"print({number})\n" + "#" * 3_000_000)
        document = pipeline(node("same-id", filename=f"own-{number}/job.py"))
        [folder] = set(re.findall(rf"own{number}-\d+", lab.export(document, name=f"own{number}")))
        stored = Minio(s3.removeprefix("http://"), access_key="a", secret_key="b", secure=False)
        archive = stored.get_object("pipelines", f"{folder}/job-id-same-id.tar.gz").read()
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            return files.extractfile("job.py").readline()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(export, range(8))) == [b"print(%d)\n" % n for n in range(8)]


def test_exports_that_hang_on_s3_stop_neither_another_export_nor_the_note(lab):
    document = pipeline(node("a", "1Gi"))
    with ThreadPoolExecutor(40) as pool, socket.create_server(("127.0.0.1", 0)) as silent:
        add_kfp_runtime(lab.workbench.home, "silent", f"http://127.0.0.1:{silent.getsockname()[1]}")
        silent.settimeout(60)

        def hang(count):
            waiting = [
                pool.submit(lab.try_export, document, runtime="silent") for _ in range(count)
            ]
            return waiting, [silent.accept()[0] for _ in waiting]

        [first], connections = hang(1)
        assert limits(lab.export(document)) == {"a": "1Gi"}
        connections += hang(min(32, os.cpu_count() + 4) - 1)[1]  # all of the server's threads
        request = {"path": "a.pipeline", "pipeline": document}
        assert lab.request("POST", "elyra-shm/check", json=request).ok
        assert not first.done()
        for connection in connections:
            connection.close()


def test_without_a_size_the_export_is_stock_elyras(workbench):
    variables = [{"env_var": "A", "value": "tab\there  é"}]
    document = pipeline(
        node("a", stored={}, memory=2, cpu=1, env_vars=variables, mounted_volumes=volume("/data")),
        node("b", after=["a"], gpu=1, pipeline_parameters=["epochs"]),
    )
    document["pipelines"][0]["app_data"]["properties"]["pipeline_parameters"] = [
        {"name": "epochs", "default_value": {"type": "Integer", "value": 3}, "required": False}
    ]
    comment = 'two  \n\n\n\tlines \r\nif __name__ == "__main__":\n  '
    document["pipelines"][0]["app_data"]["ui_data"]["comments"] = [
        {"content": comment, "associated_id_refs": [{"node_ref": "id-a"}]}
    ]

    def exported(**options):
        result, text = workbench.cli_export(document, **options)
        assert text, result.stdout
        # What differs between any two exports: the time, and hashes of text that holds it.
        return re.sub(r"test-\d{10}|\d{4}-\d\d-\d\dT[\d:.]+|\b[0-9a-f]{64}\b", "", text)

    ours, stock = exported(), exported(prelude=STOCK)
    assert "epochs" in ours
    assert ours == stock
