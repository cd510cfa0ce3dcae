"""Real pods from exported YAML. No KFP backend runs here: `pod_for` stands in for its driver."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.cluster.kubernetes import IMAGE, NODE
from tests.support.environments import ROOT
from tests.support.parts import needs_torch
from tests.support.pipelines import KEY, node, pipeline
from tests.support.size_table import SIZES
from tests.support.workbench import STOCK

MIB = 2**20


def pod_for(exported, name, command, host_paths=()):
    """The step's emptyDirs and memory, with a local image and command."""
    spec, platform = yaml.safe_load_all(exported)
    [task] = [t for t in spec["root"]["dag"]["tasks"].values() if t["taskInfo"]["name"] == name]
    label = spec["components"][task["componentRef"]["name"]]["executorLabel"]
    stated = spec["deploymentSpec"]["executors"][label]["container"].get("resources", {})
    resources = {
        f"{kind.lower()}s": {"memory": stated[f"resourceMemory{kind}"]}
        for kind in ("Request", "Limit")
        if f"resourceMemory{kind}" in stated
    }
    volumes, mounts = [], []
    settings = platform["platforms"]["kubernetes"]["deploymentSpec"]["executors"][label]
    for each in settings.get("emptyDirMounts", []):
        volume_name = each.pop("volumeName")
        mounts.append({"name": volume_name, "mountPath": each.pop("mountPath")})
        volumes.append({"name": volume_name, "emptyDir": each})
    for index, path in enumerate(map(str, host_paths)):
        mounts.append({"name": f"host-{index}", "mountPath": path, "readOnly": True})
        volumes.append({"name": f"host-{index}", "hostPath": {"path": path}})
    container = {"name": "main", "image": IMAGE, "imagePullPolicy": "Never"}
    container |= {"command": ["/bin/sh", "-c", command], "resources": resources}
    placement = {"nodeName": NODE, "hostNetwork": True, "restartPolicy": "Never"}
    return {
        "metadata": {"generateName": "step-"},
        "spec": {"containers": [container | {"volumeMounts": mounts}], "volumes": volumes}
        | placement,
    }


def test_the_api_server_accepts_every_quantity_we_emit(cluster, lab):
    exported = lab.export(pipeline(*(node(f"n{i}", stored=s) for i, (s, _) in enumerate(SIZES))))
    for index in range(len(SIZES)):
        reply = cluster.create(pod_for(exported, f"n{index}", "true"), dry_run=True)
        assert reply.ok, reply.text
    as_typed = pod_for(exported.replace("512M\n", "512mb\n"), "n5", "true")
    assert not cluster.create(as_typed, dry_run=True).ok


@pytest.mark.parametrize(
    ("size", "ram", "expected"),
    [
        ("512mb", {}, 512_000_000),
        ("1,5 GiB", {}, 1536 * MIB),
        ("auto", {"memory_limit": 2}, 2_000_000_000),
        ("off", {}, 64 * MIB),
    ],
)
def test_dev_shm_has_the_size_typed(cluster, lab, size, ram, expected):
    exported = lab.export(pipeline(node("step", size, **ram), default="3Gi"))
    _, output = cluster.run(pod_for(exported, "step", "df -Pk /dev/shm"))
    assert 0 <= int(output.splitlines()[1].split()[1]) * 1024 - expected < 4096  # whole pages


def test_what_above_memory_limit_warns_of(cluster, lab):
    document = pipeline(node("over", "2Gi", memory_limit=1), node("under", "500M", memory_limit=1))
    assert lab.issues(document) == [("over", "above-memory-limit", "warning")]
    exported, fill = lab.export(document), "dd if=/dev/zero of=/dev/shm/fill bs=1M"
    state, _ = cluster.run(pod_for(exported, "over", fill))
    assert state["exitCode"] == 137
    state, output = cluster.run(pod_for(exported, "under", fill))
    assert (state["exitCode"], "No space left" in output) == (1, True)


def test_the_examples_loader_fails_with_stock_elyra_and_passes_with_us(cluster, workbench):
    needs_torch()
    shutil.copytree(ROOT / "examples" / "training", workbench.root, dirs_exist_ok=True)
    subprocess.run([sys.executable, "prepare.py"], cwd=workbench.root, check=True)
    document = json.loads((workbench.root / "training.pipeline").read_text())
    # One pipeline for both, in the form that stock Elyra accepts: a number of GB.
    primary = document["pipelines"][0]
    del primary["app_data"]["properties"]["pipeline_defaults"][KEY]
    for each in primary["nodes"]:
        each["app_data"]["component_parameters"][KEY] = {"size": 1}
    command = f"cp -r {workbench.root} /tmp/job && cd /tmp/job && {sys.executable} train.py"
    python = {Path("/usr"), Path(sys.prefix), Path(sys.base_prefix), workbench.root}

    def train(prelude):
        _, exported = workbench.cli_export(document, prelude=prelude)
        state, output = cluster.run(pod_for(exported, "train", command, python))
        return state["exitCode"], output

    code, output = train(STOCK)
    assert (code, "unable to allocate shared memory" in output) == (1, True), output
    code, output = train("")
    assert (code, "trained: loss" in output) == (0, True), output
