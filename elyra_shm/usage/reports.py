"""The watcher's reports: where they are stored, and reading the newest ones of a step.

Anyone who can write to the bucket can write a report, so none is trusted.
"""

import functools
import json
import re
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, Protocol

import jsonschema

from elyra_shm.advice.evidence import Evidence
from elyra_shm.errors import quote
from elyra_shm.installed import schema
from elyra_shm.pod.outcome import REPORT_FORMAT, REPORT_VERSION, Outcome, is_full

MOST_RUNS = 5
MOST_BYTES = 65_536  # a report takes about 2 kB
_MOST_KEYS = 4 * MOST_RUNS  # some may be skipped
_LATE_SECONDS = 20


class BadReport(Exception):
    """An object that cannot be used as a report. Its message completes "It was skipped, as"."""


class Bucket(Protocol):
    """What the reader needs of object storage."""

    def first_keys(self, prefix: str, count: int) -> list[str]:
        """Return the first keys that start with the prefix, in order."""

    def read(self, key: str, count: int) -> tuple[bytes, float]:
        """Return an object's first bytes and its age in seconds, or raise BadReport."""


@dataclass(frozen=True)
class ClusterRun:
    """One attempt at a step on the cluster."""

    name: str
    started: str
    evidence: Evidence
    exit_status: int | None
    #: Whether its watcher is still reporting. A hung job is, though it has run out already.
    is_alive: bool
    stood_still: bool
    #: Whether its RAM was nearly at the limit in this report.
    ram_was_short: bool


def reports_folder(prefix: str | None, pipeline_file: str, node_id: str) -> str:
    """Return the folder of a node's reports, given its pipeline's object storage prefix.

    It goes by the file's name, since a pipeline can be given another name at each submission.

    >>> reports_folder("/team/", "training.pipeline", "4f2a")
    'team/elyra-shm/training/4f2a/'
    """
    names = (PurePosixPath(pipeline_file).stem, node_id)
    plain = (re.sub(r"[/\\\x00-\x1f\ud800-\udfff]|^\.*$", "_", name) for name in names)
    return f"{PurePosixPath((prefix or '').strip('/'), 'elyra-shm', *plain)}/"


def recent_runs(bucket: Bucket, folder: str) -> list[ClusterRun | str]:
    """Return a folder's newest runs, newest first, with a note in place of each skipped object."""
    found: list[ClusterRun | str] = []
    for key in bucket.first_keys(folder, _MOST_KEYS):
        if key == folder:  # storage consoles mark a folder with an empty object
            continue
        try:
            found.append(read_report(*bucket.read(key, MOST_BYTES + 1)))
        except BadReport as error:
            found.append(f"The report {quote(key.removeprefix(folder))} was skipped, as {error}.")
        if sum(isinstance(each, ClusterRun) for each in found) == MOST_RUNS:
            break
    return found


def read_report(data: bytes, age_seconds: float) -> ClusterRun:
    """Return the run that a report tells of, or raise BadReport."""
    report = _checked(data)
    whole = {
        name: int(value) for name, value in report.items() if name.endswith("_bytes") and value
    }
    # The watcher says when it will write again. One that is far behind was killed with its pod.
    due = report["next_seconds"]
    is_alive = due is not None and age_seconds <= 2 * (due - report["seconds"]) + _LATE_SECONDS
    outcome: Outcome = (
        "lost" if report["outcome"] == "running" and not is_alive else report["outcome"]
    )
    limit = whole.get("ram_limit_bytes")
    evidence = Evidence(
        outcome,
        room=whole.get("size_bytes", 0),
        peak=whole.get("peak_bytes", 0),
        asked=whole.get("refused_bytes", 0),
        ram_peak=whole.get("ram_peak_bytes", 0),
        ram_limit=limit,
        seconds=report["seconds"],
        curve=tuple(map(int, report["curve"])),
    )
    return ClusterRun(
        name=report["run"],
        started=report["started"],
        evidence=evidence,
        exit_status=report["exit_status"] and int(report["exit_status"]),
        is_alive=is_alive,
        stood_still=report["stood_still"],
        ram_was_short=is_full(report["ram_bytes"], limit or 0),
    )


def _checked(data: bytes) -> dict[str, Any]:
    """Return the known keys of a report that fits the schema."""
    if len(data) > MOST_BYTES:
        raise BadReport(f"it is larger than {MOST_BYTES // 1024} KiB")
    try:
        # NaN would pass every bound of the schema, so it is read as text.
        report = json.loads(data, parse_constant=str)
    except (ValueError, RecursionError):
        raise BadReport("it is cut short, or is not JSON") from None
    if not isinstance(report, dict) or report.get("format") != REPORT_FORMAT:
        raise BadReport("it is not one of elyra-shm's")
    if isinstance(version := report.get("version"), int) and version > REPORT_VERSION:
        raise BadReport("it is in a newer format. Upgrade elyra-shm")
    validator = _validator()
    try:
        error = next(validator.iter_errors(report), None)
    except RecursionError:  # from quoting a deeply nested value
        raise BadReport("it is nested too deeply") from None
    if error:
        raise BadReport(f"its {error.path[0]} is not valid" if error.path else "it lacks a field")
    return {name: report[name] for name in validator.schema["required"]}


@functools.cache
def _validator() -> Any:
    return jsonschema.Draft7Validator(schema("usage-report"))
