"""`elyra-shm run --fix` on a training pipeline, with the real bootstrapper, MinIO and real pods.

No KFP backend runs here. The stand-in is told how each pod ended.
"""

import json

import nbformat

from tests.cluster.pods import OFFLINE
from tests.support.cli import COMMAND, quantities
from tests.support.kfp_play import play
from tests.support.minio_server import minio_server
from tests.support.parts import needs_torch
from tests.support.pipelines import node, pipeline, save
from tests.support.workbench import Workbench

PREPARE = "open('data.txt', 'w').write('8')"
# Each batch is larger than the 64 MiB that a step with no size has.
LOADER = """
import torch
count = int(open("data.txt").read())
class Images(torch.utils.data.Dataset):
    def __len__(self): return count
    def __getitem__(self, index): return torch.ones(20 << 20)
batches = torch.utils.data.DataLoader(Images(), num_workers=3)
open("batches.txt", "w").write(str(sum(1 for _ in batches)))
"""
GLOO = """
import os, time, torch, torch.distributed as dist, torch.multiprocessing as mp
os.environ["GLOO_SOCKET_IFNAME"] = "lo"
def train(rank):
    dist.init_process_group("gloo", init_method="file:///tmp/meet", rank=rank, world_size=2)
    weights = torch.ones(640_000_000, dtype=torch.uint8)
    total = torch.tensor(rank + int(weights[-1]))
    dist.all_reduce(total)
    time.sleep(2)
    if rank == 0:
        open("total.txt", "w").write(str(int(total)))
mp.start_processes(train, nprocs=2, start_method="fork")
"""
REPORT = "assert (open('batches.txt').read(), open('total.txt').read()) == ('8', '3')"


def write_notebook(path, code):
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    cells = [nbformat.v4.new_code_cell(code)]
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), path)


def test_one_command_passes_in_two_runs(cluster, api, tmp_path):
    needs_torch()
    api.on_submit = lambda run: play(run, cluster=cluster)
    document = pipeline(
        node("prepare", op="execute-notebook-node", filename="prepare.ipynb", outputs=["data.txt"]),
        node("load", filename="load.py", after=["prepare"], outputs=["batches.txt"]),
        node("train", filename="train.py", after=["load"], outputs=["total.txt"], memory_limit=1),
        node("report", op="execute-notebook-node", filename="report.ipynb", after=["train"]),
    )
    with minio_server(tmp_path) as s3:
        workbench = Workbench(tmp_path, s3, api.url)
        root = workbench.root
        write_notebook(root / "prepare.ipynb", PREPARE)
        (root / "load.py").write_text(LOADER)
        (root / "train.py").write_text(GLOO)
        write_notebook(root / "report.ipynb", REPORT)
        path = save(root / "training.pipeline", document)
        command = [*COMMAND, "run", path.name, "--fix", "--timeout", "400", "--json"]
        result = workbench.run(command, OFFLINE)

    assert result.returncode == 0, result.stdout
    report = json.loads(result.stdout[result.stdout.rindex("\n{\n") :])
    first, _ = report["runs"]
    assert [(step["name"], step["state"]) for step in first["steps"]] == [
        ("train", "out-of-ram"),
        ("report", "not-started"),
    ]
    assert api.runs[1].labels == ["report", "train"]
    assert api.versions == {"training": 1}
    assert quantities(path)["load"] == "auto"

    steps = {step["name"]: step for step in report["steps"]}
    assert [step["state"] for step in steps.values()] == ["kept", "kept", "ok", "ok"]
    assert steps["load"]["runs"][0]["peak_bytes"] > 64 * 2**20
    assert steps["train"]["ram_limit_bytes"] == 2 * 10**9
    assert 1.3e9 < steps["train"]["runs"][0]["ram_peak_bytes"] < 2e9
