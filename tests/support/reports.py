"""The watcher's reports in the tests' S3: made-up ones, and real ones from running a step."""

import io
import json
import os
import subprocess
import sys
import time
import uuid
from pathlib import Path
from urllib.parse import urlparse

import minio
import yaml

from elyra_shm.cluster.digest import digests_of
from elyra_shm.cluster.folders import Folders
from elyra_shm.cluster.marks import mark_of
from elyra_shm.pod.reporter import report_key
from examples.sandbox import storage

MIB = 2**20
BUCKET = storage("")["cos_bucket"]
CREDENTIALS = {
    "AWS_ACCESS_KEY_ID": storage("")["cos_username"],
    "AWS_SECRET_ACCESS_KEY": storage("")["cos_password"],
}


def client(s3):
    """A client of an S3 that has the tests' bucket."""
    made = minio.Minio(urlparse(s3).netloc, *CREDENTIALS.values(), secure=False)
    if not made.bucket_exists(BUCKET):
        made.make_bucket(BUCKET)
    return made


def report(**fields):
    """A run that passed with 100 MiB of 1 GiB, but for these fields."""
    peak = fields.get("peak_bytes", 100 * MIB)
    return {
        "format": "elyra-shm-usage",
        "version": 1,
        "run": "run-1",
        "attempt": "pod-1",
        "started": "2026-03-01T10:00:00Z",
        "seconds": 60.0,
        "next_seconds": None,
        "outcome": "ok",
        "exit_status": 0,
        "size_bytes": 1024 * MIB,
        "peak_bytes": peak,
        "refused_bytes": 0,
        "stood_still": False,
        "ram_bytes": 20 * MIB,
        "ram_peak_bytes": 400 * MIB,
        "ram_limit_bytes": None,
        "oom_kills": 0,
        "curve": [0, peak // 2, peak, peak, 0],
    } | fields


def store_report(s3, pipeline_stem, node_id, *, prefix="", data=None, **fields):
    """Store a node's newest report: `report(**fields)`, or else these bytes.

    With no `mark` among the fields, it is stored as 0.2 and 0.3 did.
    """
    stored = report(**fields)
    folder = Folders(prefix, f"{pipeline_stem}.pipeline").reports(node_id, fields.get("mark", ""))
    data = json.dumps(stored).encode() if data is None else data
    key = report_key(folder, time.time(), stored["run"], stored["attempt"])
    client(s3).put_object(BUCKET, key, io.BytesIO(data), len(data))
    return key


def store_own_report(s3, path, node_id, **fields):
    """Store a report as the watcher of this file's node would now, in a run of its own."""
    digest = digests_of(json.loads(path.read_text()), path.parent)[node_id]
    labels = {"mark": mark_of(path), "digest": digest.job, "parameters": digest.parameters}
    return store_report(s3, path.stem, node_id, **{"run": str(uuid.uuid4())} | labels | fields)


def stored_reports(s3, folder):
    """The reports under a folder, newest first, as they are stored."""
    s3_client = client(s3)
    keys = [each.object_name for each in s3_client.list_objects(BUCKET, folder, recursive=True)]
    return [json.loads(s3_client.get_object(BUCKET, key).data) for key in keys]


def container_of(exported, name):
    """The container of a step in compiled KFP v2 YAML."""
    spec = next(yaml.safe_load_all(exported))
    [task] = [t for t in spec["root"]["dag"]["tasks"].values() if t["taskInfo"]["name"] == name]
    label = spec["components"][task["componentRef"]["name"]]["executorLabel"]
    return spec["deploymentSpec"]["executors"][label]["container"]


def run_step(exported, name, folder, python=sys.executable, run_id=None):
    """Run a step of compiled KFP v2 YAML, as `run_command` does."""
    return run_command(container_of(exported, name), folder, python, run_id=run_id)


def run_command(container, folder, python=sys.executable, runtime="kfp", run_id=None):
    """Run a container's command with no pod, and so in this machine's /dev/shm.

    The bootstrapper is Elyra's own. Two programs of the image are stand-ins: curl copies it from
    the installed Elyra, and pip does nothing.
    """
    programs = folder / "bin"
    programs.mkdir(parents=True)
    [bootstrapper] = Path(python).parents[1].glob(f"lib/*/*/elyra/{runtime}/bootstrapper.py")
    for program, script in {
        "curl": f"cp '{bootstrapper}' bootstrapper.py",
        "python3": f'[ "$2" = pip ] || exec \'{python}\' "$@"',
    }.items():
        (programs / program).write_text(f"#!/bin/sh\n{script}\n")
        (programs / program).chmod(0o755)
    run_id = run_id or str(uuid.uuid4())
    variables = {
        v["name"]: v["value"].replace("{{workflow.uid}}", run_id) for v in container["env"]
    }
    variables |= {"PATH": f"{programs}:{os.defpath}", "ELYRA_INSTALL_PACKAGES": "false"}
    variables |= {"ELYRA_WRITABLE_CONTAINER_DIR": str(folder)}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    command = container["command"] + container["args"]
    return subprocess.run(command, cwd=folder, env=variables, timeout=120, **streams)
