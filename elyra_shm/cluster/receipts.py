"""Receipts in the bucket. Anyone who can write there can write one, so none is trusted."""

import json
import re
import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache

import jsonschema

from elyra_shm.cluster.bucket import Bucket
from elyra_shm.cluster.folders import Folders
from elyra_shm.errors import Absent
from elyra_shm.formats.shapes import Json
from elyra_shm.installed import schema
from elyra_shm.runs.attempt import Given
from elyra_shm.runs.receipt import Digest, NodeReceipt, Receipt

FORMAT = "elyra-shm-receipt"
VERSION = 1
MOST_BYTES = 8 * 2**20  # a node takes about 500, and 2,000 with many dependencies

_MOST_OWN_KEYS = 1000  # one page of a listing
_MOST_KEYS = 10_000
_MOST_SKIPPED = 15
# S3 lists keys in order, so counting the milliseconds down puts the newest first.
_COUNTDOWN_FROM = 10**13
_KEY_END = re.compile(r"(?P<mark>[0-9a-f]+)/(?P<countdown>[0-9]{13})_(?P<run>[\w.-]+)\.json")


@dataclass(frozen=True, order=True)
class _Listed:
    """A receipt, as its key tells of it. The newest sorts first."""

    countdown: str
    mark: str
    run: str
    key: str


def write_receipt(bucket: Bucket, folders: Folders, receipt: Receipt, seconds: float) -> None:
    """Store a receipt, or raise UserError within this many seconds."""
    countdown = _COUNTDOWN_FROM - int(time.time() * 1000)
    key = f"{folders.receipts(receipt.mark)}{countdown:013}_{receipt.run}.json"
    bucket.write_json(key, as_json(receipt), seconds)


def own_receipts(bucket: Bucket, folders: Folders, mark: str, most: int) -> list[Receipt]:
    """Return the newest receipts that have this mark, newest first."""
    return _read(bucket, _listed(bucket, folders, mark), most)


def other_receipts(bucket: Bucket, folders: Folders, mark: str, most: int) -> list[Receipt]:
    """Return the newest receipts of other files of the same name, newest first."""
    others = [each for each in _listed(bucket, folders) if each.mark != mark]
    return _read(bucket, others, most)


def receipt_of(bucket: Bucket, folders: Folders, run_id: str) -> Receipt | None:
    """Return a run's receipt, whatever its mark."""
    found = _read(bucket, [each for each in _listed(bucket, folders) if each.run == run_id], 1)
    return found[0] if found else None


def runs_with_receipts(bucket: Bucket, folders: Folders) -> dict[str, str]:
    """Return the mark of each run that has a receipt, newest first. No receipt is read."""
    return {each.run: each.mark for each in _listed(bucket, folders)}


def as_json(receipt: Receipt) -> bytes:
    """Return a receipt as schemas/receipt.json describes it."""
    stored = {
        "format": FORMAT,
        "version": VERSION,
        "mark": receipt.mark,
        "run": receipt.run,
        "submitted": receipt.submitted,
        "folder": receipt.folder,
        "nodes": {key: _stored_node(node) for key, node in receipt.nodes.items()},
    }
    return json.dumps(stored, separators=(",", ":")).encode()


@lru_cache(maxsize=32)  # checking a large one is slow, and those who wait for a run ask again
def from_json(content: bytes) -> Receipt | None:
    """Return the receipt that an object holds, or None if it is none that we can read."""
    try:
        stored = json.loads(content)
        if not _validator().is_valid(stored):
            return None
    except (ValueError, RecursionError):
        return None
    nodes = {key: _node(node) for key, node in stored["nodes"].items()}
    return Receipt(stored["mark"], stored["run"], stored["submitted"], stored["folder"], nodes)


def _listed(bucket: Bucket, folders: Folders, mark: str = "") -> list[_Listed]:
    found = []
    for stored in bucket.listing(folders.receipts(mark), _MOST_OWN_KEYS if mark else _MOST_KEYS):
        if parts := _KEY_END.fullmatch(stored.key.removeprefix(folders.receipts())):
            found.append(_Listed(parts["countdown"], parts["mark"], parts["run"], stored.key))
    return sorted(found)


def _read(bucket: Bucket, listed: Iterable[_Listed], most: int) -> list[Receipt]:
    """Return the first receipts that can be read, and that are what their keys say."""
    found: list[Receipt] = []
    skipped = 0
    for each in listed:
        if len(found) >= most or skipped > _MOST_SKIPPED:
            break
        receipt = _fetch(bucket, each.key)
        if receipt and receipt.mark == each.mark and receipt.run == each.run:
            found.append(receipt)
        else:
            skipped += 1
    return found


def _fetch(bucket: Bucket, key: str) -> Receipt | None:
    try:
        content, _ = bucket.read(key, MOST_BYTES)
    except Absent:
        return None
    return from_json(content)


@cache
def _validator() -> jsonschema.Draft7Validator:
    return jsonschema.Draft7Validator(schema("receipt"))


def _stored_node(node: NodeReceipt) -> Json:
    return {
        "task": node.task,
        "digest": node.digest.job,
        "digest_problem": node.digest.problem,
        "parameters": node.digest.parameters,
        "parts": dict(node.digest.parts),
        "size_bytes": node.given.room,
        "ram_request_bytes": node.given.ram_request,
        "ram_limit_bytes": node.given.ram_limit,
        "watched": node.is_watched,
        "kept_from": node.kept_from,
        "kept_since": node.kept_since,
        "writes": node.writes,
    }


def _node(stored: Json) -> NodeReceipt:
    digest = Digest(
        job=stored["digest"],
        parameters=stored["parameters"],
        parts=stored["parts"],
        problem=stored["digest_problem"],
    )
    given = Given(stored["size_bytes"], stored["ram_request_bytes"], stored["ram_limit_bytes"])
    return NodeReceipt(
        task=stored["task"],
        digest=digest,
        given=given,
        is_watched=stored["watched"],
        kept_from=stored["kept_from"],
        kept_since=stored["kept_since"],
        writes=tuple(stored["writes"]),
    )
