"""Real pods run the exported command: what they log and store, and what `usage` makes of it."""

import json
import shutil
import uuid
from dataclasses import dataclass

import nbformat
import pytest

from examples.sandbox import add_kfp_runtime
from tests.cluster.pods import OFFLINE, OFFLINE_AIRFLOW, pod_for, pod_for_airflow
from tests.support.airflow import add_airflow
from tests.support.cli import ok, quantities
from tests.support.environments import ROOT
from tests.support.parts import needs_torch
from tests.support.pipelines import node, pipeline, save
from tests.support.workbench import Workbench, wait_for

MIB = 2**20

TAKES_SHM = """
import os, time
file = os.open("/dev/shm/data", os.O_CREAT | os.O_RDWR)
os.posix_fallocate(file, 0, 40 << 20)
time.sleep(3)
"""
JOBS = {
    # With no batches, a worker that is refused its memory only prints that, and the loader waits.
    "hung": """
import torch
for _ in torch.utils.data.DataLoader([torch.zeros(25 << 20)], batch_size=None, num_workers=1): pass
""",
    "killed": "import time; data = b'x' * (840 << 20); time.sleep(600)",
    "greedy": "import time; time.sleep(1); data = [b'x' * (50 << 20) for _ in range(30)]",
    "mistaken": f"{TAKES_SHM}\nraise KeyError('label')",
}


@pytest.fixture(scope="module")
def offline(tmp_path_factory, s3):
    """A JupyterLab whose exports need no internet in the pod."""
    workbench = Workbench(tmp_path_factory.mktemp("offline"), s3)
    workbench.env |= OFFLINE
    with workbench.serve() as server:
        yield server


@pytest.fixture(autouse=True)
def runtime(tmp_path, monkeypatch, s3):
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "data"))
    add_kfp_runtime(tmp_path, "dev", s3)


@dataclass
class Ran:
    status: int | None
    log: str
    #: The pod's termination message.
    message: str = ""


def ended(cluster, name):
    state, log = cluster.finish(name)
    return Ran(state["exitCode"], log, state.get("message", ""))


def last_run(path, name):
    [step] = json.loads(ok("usage", path, "--node", name, "--json"))["steps"]
    return step["runs"][0]


def explained(ran, path):
    """The cause that `explain` reads in a step's log."""
    path.write_text(ran.log)
    return json.loads(ok("explain", "--json", path))["cause"]


@pytest.fixture
def example(cluster, offline):
    """The example's file, and a function that exports it anew and runs it up to `train`."""
    needs_torch()
    shutil.copytree(ROOT / "examples" / "training", offline.root, dirs_exist_ok=True)
    path = (offline.root / "training.pipeline").rename(offline.root / f"{uuid.uuid4()}.pipeline")

    def train():
        exported = offline.export(json.loads(path.read_text()), name=path.stem)
        state, log = cluster.run(pod_for(exported, "prepare"))
        assert state["exitCode"] == 0, log
        return ended(cluster, cluster.start(pod_for(exported, "train")))

    return path, train


def test_the_example_fails_at_128mi_and_passes_after_at_most_two_writes(example, tmp_path):
    path, train = example
    ok("set", path, "128Mi", "--node", "train")
    ran = train()
    assert ran.status == 1
    assert ran.message.startswith("elyra-shm: out-of-shm: "), ran.log
    assert last_run(path, "train")["outcome"] == "out-of-shm"
    assert last_run(path, "train")["size_bytes"] == 128 * MIB
    assert explained(ran, tmp_path / "loader.log") == "out-of-shm"
    for _ in range(2):
        print(ok("usage", path, "--node", "train", "--write"))
        if (ran := train()).status == 0:
            break
    assert ran.status == 0, ran.log
    assert last_run(path, "train")["outcome"] == "ok"


def test_one_run_with_auto_gives_a_size_that_passes(example):
    path, train = example
    ok("set", path, "auto", "--node", "train")
    assert train().status == 0
    print(ok("usage", path, "--node", "train", "--write"))
    assert quantities(path)["train"].endswith("Mi")
    ran = train()
    assert ran.status == 0, ran.log
    assert ran.message == ""


@pytest.fixture(scope="module")
def endings(cluster, offline):
    """A pipeline's file, and how each of its steps ran. They run side by side."""
    needs_torch()
    for name, job in JOBS.items():
        (offline.root / f"{name}.py").write_text(job)
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(TAKES_SHM)])
    notebook.metadata.kernelspec = {"name": "python3", "language": "python", "display_name": "3"}
    nbformat.write(notebook, offline.root / "notebook.ipynb")
    nodes = [node(name, "64Mi", filename=f"{name}.py", memory_limit=1) for name in JOBS]
    nodes += [node("notebook", "64Mi", op="execute-notebook-node", filename="notebook.ipynb")]
    path = save(offline.root / "endings.pipeline", document := pipeline(*nodes))
    exported = offline.export(document, name=path.stem)
    pods = {name: cluster.start(pod_for(exported, name)) for name in [*JOBS, "notebook"]}

    ran = {name: ended(cluster, pods[name]) for name in ("greedy", "mistaken", "notebook")}
    # On cgroup v2 the kernel would kill all of a container's processes. Here the kubelet does.
    for name, words in {"killed": "RAM is nearly used up", "hung": "stood still"}.items():
        wait_for(lambda name=name, words=words: words in cluster.log(pods[name]), seconds=180)
        ran[name] = Ran(None, cluster.log(pods[name]))
        cluster.delete(pods[name])
    return path, ran


def test_a_step_over_its_ram_limit(endings, tmp_path):
    path, ran = endings
    assert ran["greedy"].status == 1
    assert ran["greedy"].message.startswith("elyra-shm: out-of-ram: "), ran["greedy"].log
    assert last_run(path, "greedy")["outcome"] == "out-of-ram"
    assert "RAM limit of 1 GB is too low" in ok("usage", path, "--node", "greedy")
    assert explained(ran["greedy"], tmp_path / "greedy.log") == "out-of-ram"


def test_a_hung_loader(endings, tmp_path):
    path, ran = endings
    assert "refused an allocation of 100 MiB" in ran["hung"].log
    assert "It has probably hung" in ran["hung"].log
    assert last_run(path, "hung")["outcome"] == "out-of-shm"
    assert explained(ran["hung"], tmp_path / "hung.log") == "out-of-shm"


def test_a_notebook(endings):
    path, ran = endings
    assert ran["notebook"].status == 0, ran["notebook"].log
    assert last_run(path, "notebook")["outcome"] == "ok"
    assert last_run(path, "notebook")["peak_bytes"] // MIB == 40


def test_a_failure_for_another_cause(endings, tmp_path):
    path, ran = endings
    assert ran["mistaken"].status == 1
    assert "no shortage was seen" in ran["mistaken"].message
    assert last_run(path, "mistaken")["outcome"] == "failed"
    assert explained(ran["mistaken"], tmp_path / "mistaken.log") == "other"


def test_a_step_killed_whole(endings, tmp_path):
    path, ran = endings
    wait_for(lambda: last_run(path, "killed")["outcome"] != "running")
    assert last_run(path, "killed")["outcome"] == "lost"
    assert "probably killed for lack of RAM" in ok("usage", path, "--node", "killed")
    assert explained(ran["killed"], tmp_path / "killed.log") == "out-of-ram"


def test_airflows_command(cluster, workbench, s3, monkeypatch):
    add_airflow(workbench, s3)
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(workbench.home / "data"))
    (workbench.root / "job.py").write_text(TAKES_SHM)
    document = pipeline(node("task", "96Mi"), runtime_type="APACHE_AIRFLOW")
    options = {"runtime": "airflow", "suffix": "py", "env": OFFLINE_AIRFLOW}
    _, dag = workbench.cli_export(document, **options)
    ran = ended(cluster, cluster.start(pod_for_airflow(dag)))
    assert ran.status == 0, ran.log
    assert "elyra-shm: ok: /dev/shm peaked at 40 MiB of 96 MiB" in ran.log
    assert last_run(workbench.root / "test.pipeline", "task")["run"] == "test-20260301T100000"
