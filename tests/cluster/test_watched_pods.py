"""Real pods run the exported command: what they log and store, and what `usage` makes of it.

No KFP backend runs here. Each pod's end, as the kubelet reports it, and its log go to the stand-in.
"""

import json
import re
import shutil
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
from tests.support.workbench import Workbench

MIB = 2**20

TAKES_SHM = """
import os, time
file = os.open("/dev/shm/data", os.O_CREAT | os.O_RDWR)
os.posix_fallocate(file, 0, 40 << 20)
time.sleep(3)
"""
FILLING_COMPONENT = """
name: Fill
implementation:
  container: {image: example/busybox, command: [sh, -c, dd if=/dev/zero of=/dev/shm/a bs=1M]}
"""
LARGE_LOADER = """
import shutil, time, torch
class Images(torch.utils.data.Dataset):
    def __len__(self): return 12
    def __getitem__(self, index): return torch.zeros(25 << 20), torch.tensor(index)
for batch in torch.utils.data.DataLoader(Images(), num_workers=2, prefetch_factor=4):
    # A slow first step, in which the queue fills if it has the room.
    while batch[1] == 0 and (shm := shutil.disk_usage("/dev/shm")).used < 900 << 20 < shm.total:
        time.sleep(0.1)
    time.sleep(0.2)
"""
JOBS = {
    "greedy": "import time; time.sleep(1); data = [b'x' * (50 << 20) for _ in range(30)]",
    "mistaken": f"{TAKES_SHM}\nraise KeyError('label')",
}


@pytest.fixture(scope="module")
def offline(tmp_path_factory, s3, running_api):
    """A JupyterLab whose exports need no internet in the pod."""
    workbench = Workbench(tmp_path_factory.mktemp("offline"), s3, running_api.url)
    workbench.env |= OFFLINE
    (workbench.home / "count.yaml").write_text(FILLING_COMPONENT)
    with workbench.serve() as server:
        yield server


@pytest.fixture(autouse=True)
def runtime(tmp_path, monkeypatch, s3, running_api):
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "data"))
    add_kfp_runtime(tmp_path, "dev", s3, api_endpoint=running_api.url)


@dataclass
class Ran:
    status: int | None
    log: str
    #: The pod's termination message.
    message: str = ""


def ended(cluster, name, run=None, label=None):
    """Wait for a pod, and tell the backend's run of it as Argo does, in workflow/controller."""
    state, log = cluster.finish(name)
    status, message = state["exitCode"], state.get("message", "")
    if run:
        said = ": ".join(filter(None, [f"main: {state['reason']} (exit code {status})", message]))
        run.set(label, *(("Failed", said) if status else ("Succeeded", "")), log)
    return Ran(status, log, message)


def last_run(path, name):
    output = ok("usage", path, "--node", name, "--json")
    [step] = json.loads(output[output.index("{\n") :])["steps"]
    return step["runs"][0]


def explained(ran, path):
    """The cause that `explain` reads in a step's log."""
    path.write_text(ran.log)
    return json.loads(ok("explain", "--json", path))["cause"]


@pytest.fixture
def submit(cluster, offline, running_api):
    """Submits a file, runs these of its steps in turn, and returns how the last one ran."""

    def submit(path, *labels):
        assert offline.submit(json.loads(path.read_text()), name=path.stem).ok
        run = running_api.runs[-1]
        for label in labels:
            pod = cluster.start(pod_for(run.compiled, label, run_id=run.id))
            ran = ended(cluster, pod, run, label)
        run.finish()
        return ran

    return submit


def test_the_example_with_no_size_is_explained_and_passes_after_one_write(offline, submit):
    needs_torch()
    shutil.copytree(ROOT / "examples" / "training", offline.root, dirs_exist_ok=True)
    path = offline.root / "training.pipeline"
    for nodes in ([], ["--node", "train", "--node", "report"]):
        ok("set", path, "", *nodes)
    assert submit(path, "prepare", "train").status == 1
    assert "train: /dev/shm was too small." in (explanation := ok("explain", path)), explanation
    ok("usage", path, "--write")
    assert quantities(path) == {"prepare": None, "train": "auto", "report": None}

    ran = submit(path, "prepare", "train")
    assert ran.status == 0, ran.log
    body = {"path": path.name, "pipeline": json.loads(path.read_text())}
    train = offline.request("POST", "elyra-shm/usage", json=body).json()["steps"][1]
    assert re.fullmatch(r"Last run used \d+ MiB, no cap\.", train["note"])
    assert train["fit"]["size"].endswith("Mi")


def test_a_loader_at_128mi_that_needs_900_passes_after_one_write(offline, submit, tmp_path):
    needs_torch()
    (offline.root / "large.py").write_text(LARGE_LOADER)
    path = save(offline.root / "large.pipeline", pipeline(node("a", "128Mi", filename="large.py")))
    ran = submit(path, "a")
    assert "elyra-shm: out-of-shm: " in ran.message, ran.log
    assert "Set its shared memory to auto" in ran.message
    assert explained(ran, tmp_path / "loader.log") == "out-of-shm"
    ok("usage", path, "--write")
    ran = submit(path, "a")
    assert (ran.status, ran.message) == (0, ""), ran.log
    assert last_run(path, "a")["peak_bytes"] >= 900 * MIB


def test_an_idle_request_is_told_and_the_step_passes_after_fit(offline, submit):
    (offline.root / "light.py").write_text("import time; data = b'x' * (500 << 20); time.sleep(1)")
    light = node("a", "auto", filename="light.py", memory=8, memory_limit=8)
    path = save(offline.root / "light.pipeline", pipeline(light))
    assert [submit(path, "a").status for _ in range(3)] == [0, 0, 0]
    assert "Idle RAM in all: 7 GB" in ok("usage", path)
    assert "RAM request 8 GB -> 1 GB" in ok("usage", path, "--write", "--fit", "--ram")
    assert submit(path, "a").status == 0


def test_a_custom_component_that_runs_out(offline, submit):
    path = save(offline.root / "custom.pipeline", pipeline(node("fill", op=offline.custom_op())))
    assert submit(path, "fill").status == 1
    assert "fill: /dev/shm was too small." in ok("explain", path)
    ok("usage", path, "--write")
    assert quantities(path) == {"fill": "auto"}


@pytest.fixture(scope="module")
def endings(cluster, offline, running_api):
    """A pipeline's file, and how each of its steps ran. They run side by side."""
    for name, job in JOBS.items():
        (offline.root / f"{name}.py").write_text(job)
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(TAKES_SHM)])
    notebook.metadata.kernelspec = {"name": "python3", "language": "python", "display_name": "3"}
    nbformat.write(notebook, offline.root / "notebook.ipynb")
    nodes = [node(name, "64Mi", filename=f"{name}.py", memory_limit=1) for name in JOBS]
    nodes += [node("notebook", "64Mi", op="execute-notebook-node", filename="notebook.ipynb")]
    nodes += [node("whole", "auto", memory_limit=1)]
    path = save(offline.root / "endings.pipeline", document := pipeline(*nodes))
    assert offline.submit(document, name=path.stem).ok
    run = running_api.runs[-1]
    pods = {name: pod_for(run.compiled, name, run_id=run.id) for name in [*JOBS, "notebook"]}
    # On cgroup v1 the kernel kills one process, so here the container has only one.
    pods["whole"] = pod_for(run.compiled, "whole", "exec dd if=/dev/zero of=/dev/shm/a bs=1M")
    started = {name: cluster.start(pod) for name, pod in pods.items()}
    ran = {name: ended(cluster, pod, run, name) for name, pod in started.items()}
    run.finish()
    return path, ran


def cause(path, name):
    [step] = json.loads(ok("explain", path, "--node", name, "--json"))["steps"]
    return step["cause"], step["certain"]


def test_a_step_over_its_ram_limit(endings, tmp_path):
    path, ran = endings
    assert ran["greedy"].status == 1
    assert ran["greedy"].message.startswith("elyra-shm: out-of-ram: "), ran["greedy"].log
    assert last_run(path, "greedy")["outcome"] == "out-of-ram"
    assert "raise its RAM limit to " in ok("usage", path, "--node", "greedy")
    assert explained(ran["greedy"], tmp_path / "greedy.log") == "out-of-ram"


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
    assert cause(path, "mistaken") == ("other", False)


def test_a_step_killed_whole(endings):
    path, ran = endings
    assert (ran["whole"].status, ran["whole"].log) == (137, "")
    assert cause(path, "whole") == ("out-of-ram", True)
    assert last_run(path, "whole")["outcome"] == "out-of-ram"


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
