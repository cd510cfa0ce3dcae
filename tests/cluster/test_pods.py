"""Real pods from exported YAML."""

import json
import os
import shutil

import pytest

from tests.cluster.pods import OFFLINE, pod_for
from tests.support.environments import ROOT
from tests.support.parts import needs_torch
from tests.support.pipelines import KEY, node, pipeline
from tests.support.size_table import SIZES
from tests.support.workbench import STOCK

MIB = 2**20


def test_the_api_server_accepts_every_quantity_we_emit(cluster, lab):
    exported = lab.export(pipeline(*(node(f"n{i}", stored=s) for i, (s, _) in enumerate(SIZES))))
    for index in range(len(SIZES)):
        reply = cluster.create(pod_for(exported, f"n{index}", "true"), dry_run=True)
        assert reply.ok, reply.text
    as_typed = pod_for(exported.replace("512M\n", "512mb\n"), "n5", "true")
    assert not cluster.create(as_typed, dry_run=True).ok


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        ("512mb", 512_000_000),
        ("1,5 GiB", 1536 * MIB),
        ("off", 64 * MIB),
    ],
)
def test_dev_shm_has_the_size_typed(cluster, lab, size, expected):
    exported = lab.export(pipeline(node("step", size), default="3Gi"))
    _, output = cluster.run(pod_for(exported, "step", "df -Pk /dev/shm"))
    assert 0 <= int(output.splitlines()[1].split()[1]) * 1024 - expected < 4096  # whole pages


def test_auto_shows_the_machines_memory_and_the_ram_limit_stops_it(cluster, lab):
    exported = lab.export(pipeline(node("step", "auto", memory_limit=1)))
    command = "df -Pk /dev/shm; dd if=/dev/zero of=/dev/shm/fill bs=1M count=1500"
    state, output = cluster.run(pod_for(exported, "step", command))
    machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    assert int(output.splitlines()[1].split()[1]) * 1024 > 0.9 * machine
    assert state["exitCode"] == 137


def test_what_above_memory_limit_warns_of(cluster, lab):
    document = pipeline(node("over", "2Gi", memory_limit=1), node("under", "500M", memory_limit=1))
    assert lab.issues(document) == [("over", "above-memory-limit", "warning")]
    exported, fill = lab.export(document), "dd if=/dev/zero of=/dev/shm/fill bs=1M"
    state, _ = cluster.run(pod_for(exported, "over", fill))
    assert state["exitCode"] == 137
    state, output = cluster.run(pod_for(exported, "under", fill))
    assert state["exitCode"] == 1
    assert "No space left" in output


def test_the_examples_loader_fails_with_stock_elyra_and_passes_with_us(cluster, workbench):
    needs_torch()
    shutil.copytree(ROOT / "examples" / "training", workbench.root, dirs_exist_ok=True)
    document = json.loads((workbench.root / "training.pipeline").read_text())
    # One pipeline for both, in the form that stock Elyra accepts: a number of GB.
    primary = document["pipelines"][0]
    del primary["app_data"]["properties"]["pipeline_defaults"][KEY]
    for each in primary["nodes"]:
        each["app_data"]["component_parameters"][KEY] = {"size": 1}

    def train(prelude):
        _, exported = workbench.cli_export(document, prelude=prelude, env=OFFLINE)
        state, output = cluster.run(pod_for(exported, "prepare"))
        assert state["exitCode"] == 0, output
        state, output = cluster.run(pod_for(exported, "train"))
        return state["exitCode"], output

    code, output = train(STOCK)
    assert code == 1
    assert "unable to allocate shared memory" in output, output
    code, output = train("")
    assert code == 0, output
    assert "trained: loss" in output
