"""The same jobs in real pods, as stock Elyra exports them and as we do with `auto`.

No pod has root or can write to its root file system, and only joblib's has a /tmp to write to.
"""

import io
import re
import tarfile
from collections import Counter

import pytest

from tests.cluster.pods import OFFLINE, pod_for, with_tmp
from tests.support.pipelines import node, pipeline
from tests.support.reports import BUCKET, client, container_of
from tests.support.workbench import STOCK, Workbench

# Each waits, so that the watcher is at work beside it.
JOBS = {
    "lists": """
import os, time
before = sorted(os.listdir())
time.sleep(2)
print(before, sorted(os.listdir()), os.listdir("/dev/shm"))
open(".hidden", "w").write("an output")
""",
    "globs": """
import pathlib, time
time.sleep(2)
print([sorted(map(str, pathlib.Path().rglob(pattern))) for pattern in ("*.json", "*.py")])
raise SystemExit(3)
""",
    "archives": """
import tarfile, time
time.sleep(2)
with tarfile.open("folder.tar", "w") as archive:
    archive.add(".")
""",
    "parameter": """
import os, signal, time
time.sleep(2)
print(os.environ["word"], sorted(os.environ.keys() - {"JOBLIB_TEMP_FOLDER"}))
print(os.listdir("/proc/self/fd"), [signal.getsignal(n) == signal.SIG_IGN for n in range(1, 65)])
import joblib, numpy
[path] = joblib.Parallel(2)([joblib.delayed(lambda array: array.filename)(numpy.ones(10**6))])
print("joblib took", path.split("/")[1])
""",
    "parallel": """
import joblib, numpy
array = numpy.ones(550 * 10**6, "uint8")
print(joblib.Parallel(2)(joblib.delayed(numpy.sum)(array) for _ in range(2)))
""",
}
PROPERTIES = {
    "lists": {"outputs": [".*"]},
    "globs": {"dependencies": ["settings.json"]},
    "archives": {"outputs": ["folder.tar"]},
    "parameter": {"pipeline_parameters": ["word"]},
    "parallel": {"memory_limit": 1},
}
# Times, the time of the export in its folder's name, and the bytes of the node's archive.
_MAY_DIFFER = re.compile(
    r'\d\d:\d\d:\d\d(\.\d+)?|\d+\.\d+ secs|(?<=test-)\d{10}|(?<=\.tar\.gz HTTP/1\.1" 200) \d+'
)


def export(workbench, prelude, **size):
    nodes = [node(name, filename=f"{name}.py", **PROPERTIES[name]) for name in JOBS]
    document = pipeline(*nodes, **size)
    document["pipelines"][0]["app_data"]["properties"]["pipeline_parameters"] = [
        {"name": "word", "default_value": {"type": "String", "value": "two words"}}
    ]
    result, exported = workbench.cli_export(document, prelude=prelude, env=OFFLINE)
    assert exported, result.stdout
    return exported


def comparable(log):
    """The log's lines, without ours and curl's progress. Its two streams mix in any order."""
    lines = [line for line in log.splitlines() if not re.search("^elyra-shm: |--:--:--", line)]
    return Counter(_MAY_DIFFER.sub("", line) for line in lines)


def stored(s3, exported):
    """What a run's folder in the bucket holds, by name. Of an archive, the names that are in it."""
    [folder] = re.findall(r"--cos-directory '(.*?)'", container_of(exported, "lists")["args"][0])
    storage = client(s3)
    found = {}
    for entry in storage.list_objects(BUCKET, f"{folder}/", recursive=True):
        content = storage.get_object(BUCKET, entry.object_name).data
        if entry.object_name.endswith((".tar", ".tar.gz")):
            with tarfile.open(fileobj=io.BytesIO(content)) as archive:
                content = archive.getnames()
        found[entry.object_name.removeprefix(f"{folder}/")] = content
    return found


@pytest.fixture(scope="module")
def exports(tmp_path_factory, s3):
    workbench = Workbench(tmp_path_factory.mktemp("beside"), s3)
    (workbench.root / "settings.json").write_text("{}")
    for name, job in JOBS.items():
        (workbench.root / f"{name}.py").write_text(job)
    return {"stock": export(workbench, STOCK), "ours": export(workbench, "", default="auto")}


def test_jobs_run_as_under_stock_elyra(cluster, s3, exports, tmp_path_factory):
    pods = {}
    for side, exported in exports.items():
        for name in JOBS:
            tmp = tmp_path_factory.mktemp("disk") if name == "parallel" else None
            pods[side, name] = cluster.start(with_tmp(pod_for(exported, name), tmp))
    statuses = {}
    logs = {}
    for key, pod in pods.items():
        state, logs[key] = cluster.finish(pod)
        statuses[key] = state["exitCode"]

    for name in JOBS:
        status = 1 if name == "globs" else 0
        assert statuses["stock", name] == status, logs["stock", name]
        assert statuses["ours", name] == status, logs["ours", name]
        assert comparable(logs["ours", name]) == comparable(logs["stock", name])
        assert "elyra-shm: " in logs["ours", name]
    outputs = stored(s3, exports["ours"])
    assert outputs == stored(s3, exports["stock"])
    assert outputs[".hidden"] == b"an output"
    assert "./archives.py" in outputs["folder.tar"]
    assert outputs["parameter.log"].startswith(b"two words")
    assert outputs["parameter.log"].endswith(b"joblib took step\n")
