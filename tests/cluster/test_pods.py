"""Real pods from exported YAML."""

import json
import os
import shutil

from tests.cluster.pods import OFFLINE, pod_for
from tests.support.environments import ROOT
from tests.support.parts import needs_torch
from tests.support.pipelines import KEY, node, pipeline
from tests.support.size_table import SIZES
from tests.support.workbench import STOCK, wait_for

MIB = 2**20
FILL = "dd if=/dev/zero of=/dev/shm/fill bs=1M"


def test_the_api_server_accepts_every_quantity_we_emit(cluster, lab):
    exported = lab.export(pipeline(*(node(f"n{i}", stored=s) for i, (s, _) in enumerate(SIZES))))
    for index in range(len(SIZES)):
        reply = cluster.create(pod_for(exported, f"n{index}", "true"), dry_run=True)
        assert reply.ok, reply.text
    as_typed = pod_for(exported.replace("512M\n", "512mb\n"), "n5", "true")
    assert not cluster.create(as_typed, dry_run=True).ok


def room_of(df_output):
    return int(df_output.splitlines()[1].split()[1]) * 1024


def test_dev_shm_has_the_size_typed(cluster, lab):
    expected = {"512mb": 512_000_000, "1,5 GiB": 1536 * MIB, "off": 64 * MIB}
    nodes = [node(f"n{index}", size) for index, size in enumerate(expected)]
    exported = lab.export(pipeline(*nodes, default="3Gi"))
    pods = [cluster.start(pod_for(exported, f"n{i}", "df -Pk /dev/shm")) for i in range(len(nodes))]
    assert [room_of(cluster.finish(pod)[1]) for pod in pods] == list(expected.values())


def test_the_ram_limit_stops_auto_and_what_above_memory_limit_warns_of(cluster, lab):
    document = pipeline(node("auto", "auto", memory_limit=1), node("over", "2Gi", memory_limit=1))
    assert lab.issues(document) == [("over", "above-memory-limit", "warning")]
    exported = lab.export(document)
    command = f"df -Pk /dev/shm; {FILL} count=1500"
    pods = [cluster.start(pod_for(exported, name, command)) for name in ("auto", "over")]
    (auto, output), (over, _) = map(cluster.finish, pods)
    assert (auto["exitCode"], over["exitCode"]) == (137, 137)
    assert room_of(output) > 0.9 * os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def test_a_pod_that_fills_a_size_of_no_whole_pages_is_not_evicted(cluster, lab):
    exported = lab.export(pipeline(node("step", "500mb", memory_limit=1)))
    command = f"{FILL}; sleep 600"
    ours = cluster.start(pod_for(exported, "step", command))
    wait_for(lambda: "No space left" in cluster.log(ours))
    # The kubelet has looked at both by the time that it evicts this later one.
    as_typed = cluster.start(pod_for(exported.replace("477Mi", "500M"), "step", command))
    wait_for(lambda: cluster.status(as_typed).get("reason") == "Evicted", seconds=120)
    phase = cluster.status(ours)["phase"]
    cluster.delete(ours)
    cluster.delete(as_typed)
    assert phase == "Running"


def test_the_examples_loader_fails_with_stock_elyra_and_passes_with_us(cluster, workbench):
    needs_torch()
    shutil.copytree(ROOT / "examples" / "training", workbench.root, dirs_exist_ok=True)
    document = json.loads((workbench.root / "training.pipeline").read_text())
    # One pipeline for both, in the form that stock Elyra accepts: a number of GB.
    primary = document["pipelines"][0]
    del primary["app_data"]["properties"]["pipeline_defaults"][KEY]
    for each in primary["nodes"]:
        each["app_data"]["component_parameters"][KEY] = {"size": 1}

    def run_all(name):
        pods = [cluster.start(pod_for(exported, name)) for exported in exports]
        return [cluster.finish(pod) for pod in pods]

    exports = [workbench.cli_export(document, prelude=p, env=OFFLINE)[1] for p in (STOCK, "")]
    for state, output in run_all("prepare"):
        assert state["exitCode"] == 0, output
    (stock, stock_output), (ours, our_output) = run_all("train")
    assert stock["exitCode"] == 1
    assert "unable to allocate shared memory" in stock_output, stock_output
    assert ours["exitCode"] == 0, our_output
    assert "trained: loss" in our_output
