"""Receipts are found by mark and by run, and none is trusted."""

import json
import time
import uuid
from dataclasses import replace
from pathlib import Path

import pytest

from elyra_shm.cluster.bucket import Bucket
from elyra_shm.cluster.folders import Folders
from elyra_shm.cluster.receipts import (
    as_json,
    from_json,
    other_receipts,
    own_receipts,
    receipt_of,
    runs_with_receipts,
    write_receipt,
)
from elyra_shm.runs.attempt import Given
from examples.sandbox import storage
from tests.support.reports import client

RELEASED = (Path(__file__).parents[1] / "released/0.4.0/receipt.json").read_bytes()
RECEIPT = from_json(RELEASED)


@pytest.fixture
def place(s3):
    client(s3)
    return Bucket(storage(s3), "kfp"), Folders(uuid.uuid4().hex, "a.pipeline")


def store(place, mark, run):
    write_receipt(*place, replace(RECEIPT, mark=mark, run=run), 10)
    time.sleep(0.002)  # keys count milliseconds


def runs(receipts):
    return [each.run for each in receipts]


def test_a_released_receipt_is_read_whole():
    assert json.loads(as_json(RECEIPT)) == json.loads(RELEASED)
    kept, fit, _ = RECEIPT.nodes.values()
    assert (kept.task, kept.writes[0]) == ("", "data.csv")
    assert kept.kept_from not in (None, RECEIPT.run)
    assert (fit.task, fit.given) == ("run-a-file-2", Given(2**30, None, 4 * 10**9))


def test_other_files_runs_never_crowd_out_our_own(place):
    for mark, run in [("aa", "old"), ("aa", "new"), ("ff", "f1"), ("aaff", "b1"), ("ff", "f2")]:
        store(place, mark, run)
    assert runs(own_receipts(*place, "aa", 5)) == ["new", "old"]
    assert runs(own_receipts(*place, "aa", 1)) == ["new"]
    assert runs(other_receipts(*place, "aa", 5)) == ["f2", "b1", "f1"]
    assert receipt_of(*place, "b1").mark == "aaff"
    assert receipt_of(*place, "b") is None
    assert list(runs_with_receipts(*place).items())[:2] == [("f2", "ff"), ("b1", "aaff")]


def test_what_is_not_a_receipt_of_its_key_is_passed_over(place):
    bucket, folders = place
    store(place, "aa", "good")
    stored = json.loads(RELEASED) | {"mark": "aa", "run": "bad"}
    node = next(iter(stored["nodes"].values()))
    changes = [
        {"version": 2},
        {"mark": "ff"},
        {"run": "another"},
        {"nodes": []},
        {"nodes": {"a": node | {"size_bytes": 10**400}}},
        {"nodes": {"a": node | {"kept_from": "\x1b[2J"}}},
        {"nodes": {"a": node | {"writes": [1]}}},
    ]
    contents = [json.dumps(stored | change).encode() for change in changes]
    for index, content in enumerate([*contents, b"", b"\xff", b"[" * 100_000, b"null"]):
        bucket.write_json(f"{folders.receipts('aa')}{index:013}_bad.json", content, 10)
    bucket.write_json(f"{folders.receipts('aa')}notes.txt", b"", 10)
    assert runs(own_receipts(*place, "aa", 5)) == ["good"]
    assert from_json(json.dumps(stored | {"added_later": 1}).encode()).run == "bad"
