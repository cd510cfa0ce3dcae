"""The exported DAG, loaded by real Airflow, and the pods that it makes."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.support.airflow import add_airflow
from tests.support.environments import add_us, environment
from tests.support.pipelines import KEY, node, pipeline, volume
from tests.support.reports import run_command, stored_reports
from tests.support.workbench import STOCK, Workbench

PROVIDER = "apache-airflow-providers-cncf-kubernetes"
AIRFLOWS = {"2.10.5": "10.10.0", "3.3.2": "12.0.0"}
OTHERS = {
    "mounted_volumes": volume("/data", "shm"),
    "kubernetes_pod_labels": [{"key": "team", "value": "vision"}],
    "kubernetes_pod_annotations": [{"key": "note", "value": 'it\'s "quoted"'}],
    "kubernetes_tolerations": [{"key": "gpu", "operator": "Exists", "effect": "NoSchedule"}],
}


def airflow_pipeline(*nodes, **options):
    return pipeline(*nodes, runtime_type="APACHE_AIRFLOW", **options)


@pytest.fixture(scope="module")
def server(tmp_path_factory, s3):
    workbench = Workbench(tmp_path_factory.mktemp("airflow"), s3)
    add_airflow(workbench, s3)
    with workbench.serve() as server:
        yield server


@pytest.fixture(scope="module")
def dag(server):
    custom = {"op": server.custom_op("APACHE_AIRFLOW")}
    nodes = [node("script", "512mb", **OTHERS), node("auto", "auto"), node("off", "off")]
    nodes += [node("custom", "1,5 GB", **custom, **OTHERS), node("custom_off", "off", **custom)]
    nodes += [node("custom_heir", **custom)]
    document = airflow_pipeline(*nodes, inner=[node("inner")], default="2Gi")
    assert ("custom", "not-applied", "hint") in server.issues(document, "airflow")
    return server.export(document, runtime="airflow", suffix="py")


def shm_of(pod):
    volumes = {each["name"]: each for each in pod["spec"].get("volumes", [])}
    assert len(volumes) == len(pod["spec"].get("volumes", []))
    mounts = pod["spec"]["containers"][0].get("volumeMounts", [])
    return [volumes[m["name"]]["emptyDir"] for m in mounts if m["mountPath"] == "/dev/shm"]


@pytest.mark.parametrize("version", AIRFLOWS)
def test_pods(dag, server, s3, version, tmp_path):
    requirements = (f"apache-airflow=={version}", f"{PROVIDER}=={AIRFLOWS[version]}")
    python = environment(f"airflow-{version}", *requirements)
    (tmp_path / "dag.py").write_text(dag)
    result = subprocess.run(
        [python, Path(__file__).with_name("airflow_pods.py"), tmp_path / "dag.py"],
        env=os.environ | {"AIRFLOW_HOME": str(tmp_path), "PYTHONPATH": str(server.workbench.home)},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    pods = json.loads(result.stdout.splitlines()[-1])

    sized = {"script": "512M", "custom": "1431Mi", "custom_heir": "2Gi", "inner": "2Gi"}
    expected = {name: [{"medium": "Memory", "sizeLimit": size}] for name, size in sized.items()}
    expected |= {"auto": [{"medium": "Memory"}], "off": [], "custom_off": []}
    assert {name: shm_of(pod) for name, pod in pods.items()} == expected
    for pod in (pods["script"], pods["custom"]):
        assert pod["metadata"]["labels"]["team"] == "vision"
        assert pod["metadata"]["annotations"]["note"] == 'it\'s "quoted"'
        assert pod["spec"]["tolerations"][0]["key"] == "gpu"
        assert pod["spec"]["volumes"][0]["persistentVolumeClaim"]["claimName"] == "shm"
        assert pod["spec"]["containers"][0]["volumeMounts"][0]["mountPath"] == "/data"

    watched = {name for name, pod in pods.items() if "_shm_pid" in str(pod)}
    assert watched == {"script", "auto", "inner"}
    container = pods["script"]["spec"]["containers"][0]
    result = run_command(container, tmp_path / "pod", runtime="airflow")
    assert result.returncode == 0, result.stdout
    newest = stored_reports(s3, "elyra-shm/test/id-script/")[0]
    assert newest["run"] == "test-20260301T100000"
    assert newest["outcome"] == "ok"


def test_without_a_size_the_dag_is_stock_elyras(server):
    document = airflow_pipeline(node("a", stored={}, **OTHERS))
    ours, stock = (
        server.workbench.cli_export(document, runtime="airflow", suffix="py", prelude=prelude)[1]
        for prelude in ("", STOCK)
    )
    assert re.sub(r"test-\d+", "", ours) == re.sub(r"test-\d+", "", stock)


def test_a_dag_that_lacks_a_mount_is_refused(server):
    unmounted = """
import jinja2, re
_render = jinja2.Template.render
jinja2.Template.render = lambda *a, **k: re.sub(r"volume_mounts=.*", "", _render(*a, **k))
"""
    document = airflow_pipeline(node("train", 1))
    result, dag = server.workbench.cli_export(
        document, runtime="airflow", suffix="py", prelude=unmounted
    )
    assert (result.returncode, dag) == (1, None)
    assert "'train'" in result.stdout


def test_elyra_3_exports_an_unsized_operator_as_it_does_alone(tmp_path, s3):
    workbench = Workbench(tmp_path, s3, python=add_us(environment("elyra-3", "elyra==3.15.0")))
    add_airflow(workbench, s3)
    with workbench.serve() as server:
        document = airflow_pipeline(node("a", stored={}, op=server.custom_op("APACHE_AIRFLOW")))
        assert KEY not in server.export(document, runtime="airflow", suffix="py")


def test_elyra_3_refuses_a_size_for_airflow(tmp_path, s3):
    workbench = Workbench(tmp_path, s3, python=add_us(environment("elyra-3", "elyra==3.15.0")))
    add_airflow(workbench, s3)
    document = airflow_pipeline(node("a", 1))
    result, exported = workbench.cli_export(document, runtime="airflow", suffix="py")
    assert exported is None
    assert "[not-applied]" in result.stdout
