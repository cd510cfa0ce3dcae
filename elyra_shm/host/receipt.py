"""Writing down what a submit started. The submit goes on, whatever becomes of that."""

from dataclasses import replace
from datetime import datetime, timezone
from typing import Any

from elyra_shm.cluster.bucket import NoBucket
from elyra_shm.cluster.kept import candidates_of
from elyra_shm.cluster.receipts import write_receipt
from elyra_shm.deadline import within
from elyra_shm.errors import UserError
from elyra_shm.host.export import Export
from elyra_shm.host.origin import digests_of_pipeline, origin_of
from elyra_shm.host.submission import Submission
from elyra_shm.runs.attempt import Given
from elyra_shm.runs.receipt import Digest, NodeReceipt, Receipt
from elyra_shm.size import CONTAINER_DEFAULT
from elyra_shm.step import mounts_are_off

_PATIENCE_SECONDS = 4


def leave_receipt(submission: Submission, response: Any) -> None:
    """Store the receipt of the run in Elyra's response, or warn within a few seconds."""
    try:
        within(_PATIENCE_SECONDS, lambda: _store(submission, response.run_id))
    except Exception as error:  # the run has started, so an error here would only mislead
        why = str(error) if isinstance(error, UserError) else f"({type(error).__name__})"
        submission.export.warn(
            "The run has started, but its receipt was not stored, so elyra-shm may not find the "
            f"run and cannot go on from it. {why}"
        )


def this_second() -> str:
    """Return the time, as a receipt has it."""
    return datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def _store(submission: Submission, run_id: str) -> None:
    from elyra.util.cos import CosClient

    receipt = _receipt(submission, run_id)
    folders = submission.export.folders
    try:
        write_receipt(submission.bucket, folders, receipt, _PATIENCE_SECONDS)
    except NoBucket:
        CosClient(submission.export.runtime)  # makes it, as Elyra does for a script or a notebook
        write_receipt(submission.bucket, folders, receipt, _PATIENCE_SECONDS)


def _receipt(submission: Submission, run_id: str) -> Receipt:
    export = submission.export
    digests = _digests_as_packed(export)
    origin = origin_of(export.pipeline)
    candidates = candidates_of(origin.document, digests) if origin else []
    writes = {each.id: each.writes for each in candidates}
    nodes = {}
    for key in export.steps:
        node = NodeReceipt(
            task=export.task_keys.get(key, ""),
            digest=digests[key],
            given=_given(export, key),
            is_watched=key in export.watched,
            writes=writes.get(key, ()),
        )
        if kept := submission.kept.get(key):
            node = replace(
                node,
                task="",
                is_watched=False,
                kept_from=kept.kept_from,
                kept_since=kept.kept_since,
            )
        nodes[key] = node
    return Receipt(export.mark, run_id, this_second(), submission.run_folder, nodes)


def _digests_as_packed(export: Export) -> dict[str, Digest]:
    """Return the digests, but none for a node whose files were saved while Elyra packed them."""
    digests = dict(export.digests)
    for key, now in digests_of_pipeline(export.pipeline).items():
        if now != digests[key]:
            problem = "its files, or those of a step before it, changed during the submit"
            digests[key] = Digest(None, now.parameters, problem=problem)
    return digests


def _given(export: Export, key: str) -> Given:
    step = export.steps[key]
    room: int | None = CONTAINER_DEFAULT
    if mount := export.mounts.get(key):
        room = mount.size_limit.bytes
    elif step.volume_at_shm or mounts_are_off(step, export.settings):
        room = None  # a claim, or the cluster, decides
    return Given(room, step.ram_request, step.ram_limit)
