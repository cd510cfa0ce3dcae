"""The watcher's reports: where they are stored, and reading the newest ones of a step.

Anyone who can write to the bucket can write a report, so none is trusted.
"""

import functools
import json
import re
import time
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, Protocol

import jsonschema

from elyra_shm.advice.evidence import Evidence
from elyra_shm.errors import quote
from elyra_shm.installed import schema
from elyra_shm.pod.outcome import REPORT_FORMAT, REPORT_VERSION, Outcome, is_full
from elyra_shm.pod.reporter import report_key

MOST_RUNS = 5
MOST_BYTES = 65_536  # a report takes about 2 kB
_MOST_KEYS = 1000  # one page of a listing
_MOST_SKIPPED = 15
_CLOCK_SKEW_SECONDS = 900  # S3 refuses a client whose clock is further off
_LATE_SECONDS = 20
_COUNTDOWN = re.compile(r"\d{13}_")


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
    #: Whether its watcher is still reporting. A hung job's is, though it has run out already.
    is_alive: bool = False
    is_hung: bool = False
    #: Whether its RAM was nearly at the limit in this report.
    ram_was_short: bool = False
    #: Of the node as it ran, and the name of its file. 0.2 stored neither, nor `no_cap`.
    digest: str | None = None
    file: str | None = None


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
    # Storage consoles mark a folder with an empty object.
    keys = [key for key in bucket.first_keys(folder, _MOST_KEYS) if key != folder]
    newest = report_key(folder, time.time() + _CLOCK_SKEW_SECONDS, "", "")
    future = {key for key in keys if key < newest and _COUNTDOWN.match(key, len(folder))}
    for key in [key for key in keys if key not in future][: MOST_RUNS + _MOST_SKIPPED]:
        try:
            found.append(read_report(*bucket.read(key, MOST_BYTES + 1)))
        except BadReport as error:
            found.append(f"The report {quote(key.removeprefix(folder))} was skipped, as {error}.")
        if sum(isinstance(each, ClusterRun) for each in found) == MOST_RUNS:
            break
    note = f"Reports that are dated in the future were skipped: {len(future)}."
    return found + [note] * bool(future)


def read_report(data: bytes, age_seconds: float) -> ClusterRun:
    """Return the run that a report tells of, or raise BadReport."""
    report = _checked(data)
    count = {key: int(value or 0) for key, value in report.items() if key.endswith("_bytes")}
    if report["started"] > time.strftime(
        "%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + _CLOCK_SKEW_SECONDS)
    ):
        raise BadReport("it is dated in the future")
    if max([count["peak_bytes"], *report["curve"]]) > count["size_bytes"] > 0:
        raise BadReport("its peak is above its size")
    # The watcher says when it will write again. One that is far behind was killed with its pod.
    due = report["next_seconds"]
    is_alive = due is not None and age_seconds <= 2 * (due - report["seconds"]) + _LATE_SECONDS
    outcome: Outcome = (
        "lost" if report["outcome"] == "running" and not is_alive else report["outcome"]
    )
    is_stuck = report["stood_still"] and report["exit_status"] is None and outcome != "out-of-ram"
    doubts = ["/dev/shm refused an allocation."] * bool(count["refused_bytes"])
    doubts += ["/dev/shm may have refused an allocation."] * bool(count.get("maybe_refused_bytes"))
    evidence = Evidence(
        "out-of-shm" if is_stuck else outcome,
        room=count["size_bytes"],
        peak=count["peak_bytes"],
        asked=count["refused_bytes"],
        ram_peak=count["ram_peak_bytes"],
        ram_limit=count["ram_limit_bytes"] or None,
        seconds=report["seconds"],
        curve=tuple(map(int, report["curve"])),
        doubts=tuple(doubts),
        no_cap=report.get("no_cap", False),
        on_cluster=True,
    )
    return ClusterRun(
        report["run"],
        report["started"],
        evidence,
        is_alive,
        is_hung=is_stuck or report.get("ended_as_hung", False),
        ram_was_short=is_full(count["ram_bytes"], count["ram_limit_bytes"]),
        digest=report.get("digest"),
        file=report.get("file"),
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
    return {name: report[name] for name in validator.schema["properties"] if name in report}


@functools.cache
def _validator() -> Any:
    return jsonschema.Draft7Validator(schema("usage-report"))
