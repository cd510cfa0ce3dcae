"""Reading the run to go on from, and copying the outputs that are kept from it."""

import math
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from graphlib import CycleError
from pathlib import Path

from elyra_shm.cluster.bucket import CONNECTIONS, Bucket, NoBucket, Stored
from elyra_shm.cluster.cluster import Cluster
from elyra_shm.cluster.digest import digests_of, steps_before, volumes_of
from elyra_shm.cluster.folders import Folders
from elyra_shm.cluster.marks import mark_of
from elyra_shm.cluster.receipts import own_receipts, receipt_of
from elyra_shm.cluster.reports import newest_reports, report_keys, run_in
from elyra_shm.errors import Absent, UserError, quote
from elyra_shm.formats.given_parameters import with_parameters
from elyra_shm.formats.nodes import Node, defaults_of, nodes_of
from elyra_shm.formats.shapes import Json, texts
from elyra_shm.runs.attempt import Attempt, Run, Task, timestamp_of
from elyra_shm.runs.outputs import archive_name, log_names
from elyra_shm.runs.plan import Candidate, Earlier, Listed, Plan, make_plan
from elyra_shm.runs.receipt import Digest, Receipt
from elyra_shm.runs.state import State
from elyra_shm.runs.verdict import verdict_of
from elyra_shm.runs.whose import Report

MOST_OBJECTS = 20_000
_CLOCK_SKEW_SECONDS = 60  # between the backend and the storage


class NothingToResume(UserError):
    """There is no run to go on from. Its message is a sentence that says why."""


def plan_for(
    cluster: Cluster,
    path: Path,
    document: Json,
    *,
    run_id: str | None = None,
    parameters: Mapping[str, str] | None = None,
    start_from: str | None = None,
) -> Plan:
    """Return the plan for going on from a run, by default the file's own newest.

    `parameters` are as typed. `start_from` is a node's id. Raises NothingToResume, or UserError.
    """
    document = with_parameters(document, parameters or {})
    earlier = find_earlier(cluster, Folders.of(document, path.name), mark_of(path), run_id)
    return plan_of(document, digests_of(document, path.parent), earlier, start_from)


def find_earlier(cluster: Cluster, folders: Folders, mark: str, run_id: str | None) -> Earlier:
    """Read this run, or else the newest that has the mark. Raises NothingToResume, or UserError."""
    receipt = _find_receipt(cluster.bucket, folders, mark, run_id)
    if receipt is None and run_id:
        raise NothingToResume(
            f"The bucket has no receipt of run {quote(run_id)} for a file named "
            f"{quote(folders.file_name)}."
        )
    if receipt is None:
        raise NothingToResume(
            "This file has no run of its own to go on from; --run ID names another."
        )
    try:
        run = cluster.backend.run(receipt.run)
    except Absent:
        raise NothingToResume(f"The KFP backend does not have run {quote(receipt.run)}.") from None
    if not run.finished and run.state is not State.STOPPED:
        raise UserError(
            f"Run {quote(run.id)} is still under way. Follow it with --attach, or stop it first."
        )
    return read_earlier(cluster.bucket, receipt, run, _last_reports(cluster, folders, receipt))


def plan_of(
    document: Json, digests: Mapping[str, Digest], earlier: Earlier, start_from: str | None = None
) -> Plan:
    """Return the plan for a document that has these digests. It reads nothing."""
    try:
        return make_plan(candidates_of(document, digests), earlier, start_from)
    except CycleError:
        raise UserError("The pipeline's links form a circle. Remove one of them.") from None


def candidates_of(document: Json, digests: Mapping[str, Digest]) -> list[Candidate]:
    """Return what a plan, or a receipt, needs to know of each node."""
    parents = steps_before(document)
    defaults = defaults_of(document)
    return [
        _candidate(node, digests[node.id], parents[node.id], defaults)
        for node in nodes_of(document)
        if node.id in digests
    ]


def read_earlier(
    bucket: Bucket,
    receipt: Receipt,
    run: Run,
    reports: Mapping[str, Sequence[Report]] | None = None,
) -> Earlier:
    """Return how a run's steps stand, and what its folder holds. `reports` are by node id."""
    by_task = {task.key: task for task in run.tasks}
    states = {}
    for key, node in receipt.nodes.items():
        # A notebook passes even if its !command ran out of memory, and only its report shows that.
        uses = (each.use for each in (reports or {}).get(key, ()) if each.run == run.id)
        task = by_task.get(node.task, Task(node.task, "", State.UNKNOWN))
        use = next(uses, None) if task.state is State.OK else None
        states[key] = verdict_of(Attempt(use, task, kept_from=node.kept_from)).state
    prefix = f"{receipt.folder}/"
    listing = bucket.listing(prefix, MOST_OBJECTS) if receipt.folder else []
    latest = _end_of(run) + _CLOCK_SKEW_SECONDS
    objects = {
        each.key.removeprefix(prefix): Listed(each.size, each.etag, each.modified > latest)
        for each in listing
    }
    return Earlier(receipt, states, objects, is_listed_whole=len(listing) < MOST_OBJECTS)


def copy_kept_outputs(bucket: Bucket, plan: Plan, folder: str) -> None:
    """Have the storage copy the kept steps' outputs into a new folder, or raise UserError."""
    earlier_folder = plan.earlier.receipt.folder

    def copy(name: str) -> None:
        listed = plan.earlier.objects[name]
        source = Stored(f"{earlier_folder}/{name}", listed.size, listed.etag, modified=0)
        bucket.copy(source, f"{folder}/{name}")

    names = [name for decision in plan.kept.values() for name in decision.copies]
    with ThreadPoolExecutor(CONNECTIONS) as pool:
        list(pool.map(copy, names))


def _last_reports(
    cluster: Cluster, folders: Folders, receipt: Receipt
) -> dict[str, Sequence[Report]]:
    """Return, by node id, the last report of each step that was watched in a run."""

    def read(node_id: str) -> Sequence[Report]:
        keys = report_keys(cluster.bucket, folders.reports(node_id, receipt.mark))
        in_run = [key for key in keys if run_in(key) == receipt.run]
        return newest_reports(cluster.bucket, in_run[:1]).reports

    watched = [key for key, node in receipt.nodes.items() if node.is_watched]
    with ThreadPoolExecutor(CONNECTIONS) as pool:
        return dict(zip(watched, pool.map(read, watched), strict=True))


def _find_receipt(bucket: Bucket, folders: Folders, mark: str, run: str | None) -> Receipt | None:
    try:
        if run:
            return receipt_of(bucket, folders, run)
        return next(iter(own_receipts(bucket, folders, mark, most=1)), None)
    except NoBucket:
        return None


def _candidate(node: Node, digest: Digest, parents: list[str], defaults: Json) -> Candidate:
    if not node.is_generic:
        return Candidate(node.id, node.name, digest, tuple(parents), is_custom=True)
    volumes = volumes_of(node, defaults)
    outputs = (each.strip() for each in texts(node.parameters, "outputs"))
    return Candidate(
        id=node.id,
        name=node.name,
        digest=digest,
        parents=tuple(parents),
        writable_volumes=tuple(path for path in volumes if not volumes[path].get("read_only")),
        outputs=tuple(filter(None, outputs)),
        logs=log_names(node.filename),
        archive=archive_name(node.filename, node.id),
    )


def _end_of(run: Run) -> float:
    """Return when a run ended, in seconds since 1970. For one under way, that is never."""
    ended = timestamp_of(run.finished)
    return math.inf if ended is None else ended
