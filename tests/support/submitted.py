"""Runs of a file on the stand-in backend, with receipts, and without the time that Elyra takes."""

import json
import math

from elyra_shm.cluster.bucket import Bucket
from elyra_shm.cluster.digest import digests_of
from elyra_shm.cluster.folders import Folders
from elyra_shm.cluster.marks import mark_of
from elyra_shm.cluster.receipts import write_receipt
from elyra_shm.formats.nodes import steps_of
from elyra_shm.runs.attempt import Given
from elyra_shm.runs.new_values import room_of
from elyra_shm.runs.receipt import NodeReceipt, Receipt
from elyra_shm.settings import SharedMemory
from examples.sandbox import storage
from tests.support.cli import run_apart
from tests.support.kfp_runs import compiled, now


def submit(api, bucket, path):
    """Start a run of a file whose nodes run job.py, and write its receipt."""
    document = json.loads(path.read_text())
    steps = steps_of(document)
    started = api.add_run(path.stem, compiled(*(step.id.removeprefix("id-") for step in steps)))
    digests = digests_of(document, path.parent)
    nodes = {
        step.id: NodeReceipt(f"run-a-file-{number}", digests[step.id], _given(step))
        for number, step in enumerate(steps, 1)
    }
    receipt = Receipt(mark_of(path), started.id, now(), "folder", nodes)
    write_receipt(bucket, Folders.of(document, path.name), receipt, 10)
    return started


def bucket_of(s3):
    return Bucket(storage(s3), "dev")


def printed(*args):
    """What a command prints with --json."""
    return json.loads(run_apart(*args, "--json").stdout)


def by_name(*args):
    return {step["name"]: step for step in printed(*args)["steps"]}


def states(command, *args):
    return {name: step["state"] for name, step in by_name(command, *args).items()}


def _given(step):
    room = room_of(step, SharedMemory())
    return Given(None if room == math.inf else room, step.ram_request, step.ram_limit)
