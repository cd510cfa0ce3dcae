"""An output too large for one S3 copy is kept within real MinIO. It takes 11 GB of disk."""

import io
import shutil

import psutil
import pytest
from minio.commonconfig import ComposeSource

from elyra_shm.cluster.bucket import Bucket
from elyra_shm.cluster.kept import copy_kept_outputs, read_earlier
from elyra_shm.runs.attempt import Given, Run, Task
from elyra_shm.runs.plan import Candidate, make_plan
from elyra_shm.runs.receipt import Digest, NodeReceipt, Receipt
from elyra_shm.runs.state import State
from examples.sandbox import storage
from tests.support.minio_server import minio_server
from tests.support.parts import missing
from tests.support.reports import BUCKET, client

MIB = 2**20
PIECE = bytes(range(256)) * (MIB // 4)
PIECES = 81  # 64 MiB over the 5 GiB that one copy can take


@pytest.fixture
def minio(confined, tmp_path):
    if shutil.disk_usage(tmp_path).free < 4 * PIECES * len(PIECE):
        missing("too little disk: it needs 22 GB free")
    try:
        with minio_server(tmp_path) as url:
            yield url
    finally:
        shutil.rmtree(tmp_path / "objects", ignore_errors=True)


def test_it_is_copied_whole_and_does_not_pass_through_this_process(minio):
    s3 = client(minio)
    s3.put_object(BUCKET, "piece", io.BytesIO(PIECE), len(PIECE))
    s3.put_object(BUCKET, "end", io.BytesIO(b"end"), 3)
    sources = [ComposeSource(BUCKET, name) for name in ["piece"] * PIECES + ["end"]]
    s3.compose_object(BUCKET, "old/model.bin", sources)

    bucket = Bucket(storage(minio), "kfp")
    digest = Digest("a1")
    receipt = Receipt("ab", "run", "", "old", {"fit": NodeReceipt("task", digest, Given(None))})
    run = Run("run", "FAILED", State.FAILED, "", tasks=(Task("task", "fit", State.OK),))
    step = Candidate("fit", "fit", digest, outputs=("model.bin",))
    plan = make_plan([step], read_earlier(bucket, receipt, run))
    before = psutil.net_io_counters(pernic=True)["lo"].bytes_recv
    copy_kept_outputs(bucket, plan, "new")
    # The tests have a network namespace of their own.
    assert psutil.net_io_counters(pernic=True)["lo"].bytes_recv - before < MIB

    size = PIECES * len(PIECE) + 3
    assert [(each.key, each.size) for each in bucket.listing("new/", 9)] == [
        ("new/model.bin", size)
    ]
    assert bucket.read("new/model.bin", 9, offset=size - 5)[0] == b"\xfe\xffend"
