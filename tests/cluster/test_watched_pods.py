"""Real pods run the exported command: what they log and store, and what we make of it.

No KFP backend runs here. Each pod's end, as the kubelet reports it, and its log go to the stand-in.
"""

import json
import shutil
from dataclasses import dataclass

import pytest

from examples.sandbox import add_kfp_runtime
from tests.cluster.pods import OFFLINE, OFFLINE_AIRFLOW, pod_for, pod_for_airflow, write_notebook
from tests.support.airflow import add_airflow
from tests.support.cli import ok, quantities
from tests.support.environments import ROOT
from tests.support.parts import needs_torch
from tests.support.pipelines import node, pipeline, save
from tests.support.workbench import Workbench

MIB = 2**20
GB = 10**9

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
JOBS = {
    "greedy": "import time; time.sleep(1); data = [b'x' * (50 << 20) for _ in range(30)]",
    "mistaken": f"{TAKES_SHM}\nraise KeyError('label')",
    "light": "import time; data = b'x' * (500 << 20); time.sleep(1)",
    "cache": """
import contextlib, time
with open("/dev/shm/cache", "wb", buffering=0) as cache, contextlib.suppress(OSError):
    while True:
        cache.write(bytes(1 << 20))
time.sleep(1)
""",
    "loader": """
import shutil, time, torch
class Images(torch.utils.data.Dataset):
    def __len__(self): return 12
    def __getitem__(self, index): return torch.zeros(25 << 20), torch.tensor(index)
def is_filling():
    shm = shutil.disk_usage("/dev/shm")
    return shm.used < 900 << 20 < shm.total
for batch in torch.utils.data.DataLoader(Images(), num_workers=2, prefetch_factor=4):
    # A slow first step, in which the queue fills if it has the room.
    while batch[1] == 0 and is_filling():
        time.sleep(0.1)
    time.sleep(0.2)
""",
}


@dataclass
class Ran:
    status: int
    log: str
    #: The pod's termination message.
    message: str


class Editor:
    """Submits files as the editor does, and runs their steps as real pods."""

    def __init__(self, server, api, cluster):
        self.server = server
        self.root = server.root
        self._api = api
        self._cluster = cluster

    def save(self, name, *nodes):
        return save(self.root / f"{name}.pipeline", pipeline(*nodes))

    def submit(self, path):
        document = json.loads(path.read_text())
        document["pipelines"][0]["app_data"]["elyra_shm"] = {"path": path.name}
        reply = self.server.submit(document, name=path.stem)
        assert reply.ok, reply.text
        return self._api.runs[-1]

    def start(self, run, label, command=None):
        return self._cluster.start(pod_for(run.compiled, label, command, run_id=run.id))

    def finish(self, run, label, pod):
        """Wait for a pod, and tell the run of it as Argo does, in workflow/controller."""
        state, log = self._cluster.finish(pod)
        ran = Ran(state["exitCode"], log, state.get("message", ""))
        if ran.status == 0:
            run.set(label, "Succeeded", "", log)
        else:
            said = filter(None, [f"main: {state['reason']} (exit code {ran.status})", ran.message])
            run.set(label, "Failed", ": ".join(said), log)
        return ran

    def run_in_turn(self, path, *labels):
        """Submit a file, run these of its steps, and return how the last one ran."""
        run = self.submit(path)
        for label in labels:
            ran = self.finish(run, label, self.start(run, label))
        run.finish()
        return ran

    def run_side_by_side(self, *paths):
        """Submit files that have one step each, and return how those ran."""
        runs = [self.submit(path) for path in paths]
        pods = [self.start(run, "step") for run in runs]
        results = [self.finish(run, "step", pod) for run, pod in zip(runs, pods, strict=True)]
        for run in runs:
            run.finish()
        return results

    def last_run_cells(self, path):
        body = {"path": path.name, "pipeline": json.loads(path.read_text())}
        assert self.server.request("POST", "elyra-shm/runs", json=body).ok
        rows = self.server.request("POST", "elyra-shm/check", json=body).json()["rows"]
        return {row["name"]: row["last_run"] for row in rows}


@pytest.fixture(scope="module")
def editor(tmp_path_factory, s3, running_api, cluster):
    """Its exports need no internet in the pod."""
    workbench = Workbench(tmp_path_factory.mktemp("offline"), s3, running_api.url)
    workbench.env |= OFFLINE
    (workbench.home / "count.yaml").write_text(FILLING_COMPONENT)
    for name, job in JOBS.items():
        (workbench.root / f"{name}.py").write_text(job)
    with workbench.serve() as server:
        yield Editor(server, running_api, cluster)


@pytest.fixture(autouse=True)
def runtime(tmp_path, monkeypatch, s3, running_api):
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "data"))
    add_kfp_runtime(tmp_path, "dev", s3, api_endpoint=running_api.url)


def about(command, path, name):
    """What `usage` or `explain` says of a step."""
    output = ok(command, path, "--node", name, "--json")
    [step] = json.loads(output[output.index("{\n") :])["steps"]
    return step


def last_run(path, name):
    return about("usage", path, name)["runs"][0]


def cause(path, name):
    step = about("explain", path, name)
    return step["cause"], step["certain"]


def cause_in_log(ran, path):
    path.write_text(ran.log)
    return json.loads(ok("explain", "--json", path))["cause"]


def test_the_example_with_no_size_is_explained_and_passes_after_one_write(editor):
    needs_torch()
    shutil.copytree(ROOT / "examples" / "training", editor.root, dirs_exist_ok=True)
    path = editor.root / "training.pipeline"
    for nodes in ([], ["--node", "train", "--node", "report"]):
        ok("set", path, "", *nodes)
    assert editor.run_in_turn(path, "prepare", "train").status == 1
    assert cause(path, "train") == ("out-of-shm", True)
    assert editor.last_run_cells(path)["train"]["state"] == "out-of-shm"
    ok("usage", path, "--write")
    assert quantities(path) == {"prepare": None, "train": "auto", "report": None}

    ran = editor.run_in_turn(path, "prepare", "train")
    assert ran.status == 0, ran.log
    cell = editor.last_run_cells(path)["train"]
    assert cell["state"] == "ok"
    assert f"{round(last_run(path, 'train')['peak_bytes'] / MIB)} MiB" in cell["label"]


def test_advice_cures_a_shortage_frees_idle_ram_and_breaks_no_step(editor, tmp_path):
    needs_torch()
    loader = editor.save("loader", node("step", "128Mi", filename="loader.py"))
    cache = editor.save("cache", node("step", "640Mi", filename="cache.py", memory_limit=1))
    light = editor.save(
        "light", node("step", "auto", filename="light.py", memory=8, memory_limit=8)
    )
    short, *passed = editor.run_side_by_side(loader, cache, light)
    # Fit needs three passes. In turn, as the node may not have room for two such requests.
    passed += [editor.run_in_turn(light, "step") for _ in range(2)]
    assert short.message.startswith("elyra-shm: out-of-shm: "), short.log
    assert cause_in_log(short, tmp_path / "loader.log") == "out-of-shm"
    assert [ran.status for ran in passed] == [0, 0, 0, 0]
    assert last_run(cache, "step")["peak_bytes"] == 640 * MIB

    ok("usage", loader, "--write")
    ok("usage", cache, "--write")
    ok("usage", light, "--write", "--fit", "--ram")
    assert [quantities(path)["step"] for path in (loader, cache, light)] == [
        "auto",
        "640Mi",
        "auto",
    ]
    fitted = about("usage", light, "step")
    assert (fitted["ram_request_bytes"], fitted["ram_limit_bytes"]) == (1 * GB, 8 * GB)

    for ran in editor.run_side_by_side(loader, cache, light):
        assert (ran.status, ran.message) == (0, ""), ran.log
    assert last_run(loader, "step")["peak_bytes"] >= 900 * MIB


@pytest.fixture(scope="module")
def endings(editor):
    """A pipeline's file, and how each of its steps ran. They run side by side."""
    write_notebook(editor.root / "notebook.ipynb", TAKES_SHM)
    path = editor.save(
        "endings",
        node("greedy", "64Mi", filename="greedy.py", memory_limit=1),
        node("mistaken", "64Mi", filename="mistaken.py", memory_limit=1),
        node("notebook", "64Mi", op="execute-notebook-node", filename="notebook.ipynb"),
        node("whole", "auto", memory_limit=1),
        node("custom", op=editor.server.custom_op()),
    )
    run = editor.submit(path)
    pods = {name: editor.start(run, name) for name in ("greedy", "mistaken", "notebook", "custom")}
    # On cgroup v1 the kernel kills one process, so here the container has only one.
    pods["whole"] = editor.start(run, "whole", "exec dd if=/dev/zero of=/dev/shm/a bs=1M")
    ran = {name: editor.finish(run, name, pod) for name, pod in pods.items()}
    run.finish()
    return path, ran


def test_a_step_over_its_ram_limit(endings, tmp_path):
    path, ran = endings
    assert ran["greedy"].status == 1
    assert ran["greedy"].message.startswith("elyra-shm: out-of-ram: "), ran["greedy"].log
    assert last_run(path, "greedy")["outcome"] == "out-of-ram"
    assert about("usage", path, "greedy")["recommended_ram_bytes"] > 1 * GB
    assert cause_in_log(ran["greedy"], tmp_path / "greedy.log") == "out-of-ram"


def test_a_notebook(endings):
    path, ran = endings
    assert ran["notebook"].status == 0, ran["notebook"].log
    assert last_run(path, "notebook")["outcome"] == "ok"
    assert last_run(path, "notebook")["peak_bytes"] // MIB == 40


def test_a_failure_for_another_cause(endings, tmp_path):
    path, ran = endings
    assert ran["mistaken"].status == 1
    assert ran["mistaken"].message.startswith("elyra-shm: failed: ")
    assert last_run(path, "mistaken")["outcome"] == "failed"
    assert cause_in_log(ran["mistaken"], tmp_path / "mistaken.log") == "other"
    assert about("explain", path, "mistaken")["cause"] == "other"


def test_a_step_killed_whole(endings):
    path, ran = endings
    assert (ran["whole"].status, ran["whole"].log) == (137, "")
    assert cause(path, "whole") == ("out-of-ram", True)
    assert last_run(path, "whole")["outcome"] == "out-of-ram"


def test_a_custom_component_that_runs_out(endings):
    path, ran = endings
    assert ran["custom"].status == 1
    assert about("explain", path, "custom")["cause"] == "out-of-shm"
    ok("usage", path, "--node", "custom", "--write")
    assert quantities(path)["custom"] == "auto"


def test_airflows_command(cluster, workbench, s3, monkeypatch):
    add_airflow(workbench, s3)
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(workbench.home / "data"))
    job = f"{TAKES_SHM}\nassert os.environ['JOBLIB_TEMP_FOLDER'] == '/tmp'"
    (workbench.root / "job.py").write_text(job)
    document = pipeline(node("task", "96Mi"), runtime_type="APACHE_AIRFLOW")
    options = {"runtime": "airflow", "suffix": "py", "env": OFFLINE_AIRFLOW}
    _, dag = workbench.cli_export(document, **options)
    state, log = cluster.run(pod_for_airflow(dag))
    assert state["exitCode"] == 0, log
    reported = last_run(workbench.root / "test.pipeline", "task")
    assert reported["run"] == "test-20260301T100000"
    assert (reported["peak_bytes"], reported["size_bytes"]) == (40 * MIB, 96 * MIB)
