"""The watcher's reports. Anyone who can write to the bucket can write one, so none is trusted."""

import json
import re
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import PurePosixPath

import jsonschema

from elyra_shm.cluster.bucket import Bucket
from elyra_shm.errors import Absent, quote
from elyra_shm.formats.shapes import Json
from elyra_shm.installed import schema
from elyra_shm.pod.outcome import REPORT_FORMAT, REPORT_VERSION
from elyra_shm.pod.reporter import report_key
from elyra_shm.runs.attempt import Use
from elyra_shm.runs.history import MOST_RUNS
from elyra_shm.runs.receipt import Digest
from elyra_shm.runs.state import State
from elyra_shm.runs.whose import Report
from elyra_shm.units import GB, MIB

MOST_BYTES = 65_536  # a report takes about 2 kB
MOST_KEYS = 1000  # one page of a listing

_MOST_READ = 20
_MOST_COUNT = 10**18
_CLOCK_SKEW_SECONDS = 900  # S3 refuses a client whose clock is further off
_LATE_SECONDS = 20
_COUNTDOWN = re.compile(r"\d{13}_")


class BadReport(Exception):
    """An object that cannot be used as a report. Its message completes "It was skipped, as"."""


@dataclass(frozen=True)
class NodeReports:
    """A node's reports, newest first, and a sentence on each that could not be used."""

    reports: tuple[Report, ...] = ()
    skipped: tuple[str, ...] = ()


def report_keys(bucket: Bucket, folder: str) -> list[str]:
    """Return the keys in a folder and in those below it, newest first."""
    keys = (stored.key for stored in bucket.listing(folder, MOST_KEYS))
    # Storage consoles mark a folder with an empty object.
    return sorted((key for key in keys if not key.endswith("/")), key=_name)


def run_in(key: str) -> str:
    """Return the id of the run that a report's key names."""
    return _name(key).partition("_")[2].partition("_")[0]


def newest_reports(
    bucket: Bucket,
    keys: Sequence[str],
    is_wanted: Callable[[Report], bool] = lambda report: True,
    known: Iterable[Report] = (),
) -> NodeReports:
    """Return the wanted reports of the newest runs. A `known` last report is not read again."""
    ended = {each.key: each for each in known if each.use.end in (State.OK, State.FAILED)}
    newest_possible = report_key("", time.time() + _CLOCK_SKEW_SECONDS, "", "")
    present = [key for key in keys if not _is_before(_name(key), newest_possible)]
    reports: list[Report] = []
    skipped = []
    for key in present[:_MOST_READ]:
        try:
            report = ended.get(key) or _fetch(bucket, key)
        except (BadReport, Absent) as error:
            skipped.append(f"The report {quote(_name(key))} was skipped, as {error}.")
            continue
        if is_wanted(report):
            reports.append(report)
        if len({each.run_or_key for each in reports}) == MOST_RUNS:
            break
    if in_future := len(keys) - len(present):
        skipped.append(f"Reports that are dated in the future were skipped: {in_future}.")
    return NodeReports(tuple(reports), tuple(skipped))


def read_report(data: bytes, age_seconds: float, key: str = "") -> Report:
    """Return what a stored report tells, or raise BadReport. Its `outcome` is not used."""
    stored = _checked(data)
    latest_start = time.gmtime(time.time() + _CLOCK_SKEW_SECONDS)
    if stored["started"] > time.strftime("%Y-%m-%dT%H:%M:%SZ", latest_start):
        raise BadReport("it is dated in the future")
    if not all(type(point) is int and 0 <= point <= _MOST_COUNT for point in stored["curve"]):
        raise BadReport("its curve is not valid")
    if max([stored["peak_bytes"], *stored["curve"]]) > stored["size_bytes"] > 0:
        raise BadReport("its peak is above its size")
    return Report(
        key,
        run=stored["run"],
        pod=stored["attempt"],
        started=stored["started"],
        use=_use(stored, age_seconds),
        mark=stored.get("mark"),
        digest=Digest(stored.get("digest"), stored.get("parameters", "")),
        file=stored.get("file"),
    )


def _name(key: str) -> str:
    return PurePosixPath(key).name


def _is_before(name: str, other: str) -> bool:
    """Whether a report's name counts down to a later time than another's."""
    return bool(_COUNTDOWN.match(name)) and name < other


def _fetch(bucket: Bucket, key: str) -> Report:
    data, age_seconds = bucket.read(key, MOST_BYTES + 1)
    return read_report(data, age_seconds, key)


def _use(stored: Json, age_seconds: float) -> Use:
    may_have_refused = stored.get("maybe_refused_bytes", 0) > stored["refused_bytes"]
    return Use(
        _end(stored, age_seconds),
        room=int(stored["size_bytes"]),
        peak=int(stored["peak_bytes"]),
        no_cap=stored.get("no_cap", False),
        refused=int(stored["refused_bytes"]),
        ram_peak=int(stored["ram_peak_bytes"]),
        ram_last=int(stored["ram_bytes"]),
        ram_limit=_ram_limit(stored),
        was_oom_killed=bool(stored["oom_kills"]) and not stored.get("ended_as_hung"),
        stood_still=stored["stood_still"],
        ended_as_hung=stored.get("ended_as_hung", False),
        seconds=stored["seconds"],
        curve=tuple(stored["curve"]),
        doubts=("/dev/shm may have refused an allocation.",) if may_have_refused else (),
    )


def _end(stored: Json, age_seconds: float) -> State:
    if stored["exit_status"] is not None:
        return State.FAILED if stored["exit_status"] else State.OK
    if stored["next_seconds"] is None:
        return State.LOST
    # The watcher says when it will write again. One that is far behind was killed with its pod.
    interval = stored["next_seconds"] - stored["seconds"]
    is_overdue = age_seconds > 2 * interval + _LATE_SECONDS
    return State.LOST if is_overdue else State.RUNNING


def _ram_limit(stored: Json) -> int | None:
    """Return the container's limit. With none, 0.2 and 0.3 stored the memory of its node."""
    limit = int(stored["ram_limit_bytes"] or 0)
    # Elyra's field takes whole GB, which the kernel rounds down to a page.
    is_from_the_field = -limit % GB < MIB
    return limit if limit and ("mark" in stored or is_from_the_field) else None


def _checked(data: bytes) -> Json:
    """Return a report that fits the schema."""
    if len(data) > MOST_BYTES:
        raise BadReport(f"it is larger than {MOST_BYTES // 1024} KiB")
    try:
        # NaN would pass every bound of the schema, so it is read as text.
        stored = json.loads(data, parse_constant=str)
    except (ValueError, RecursionError):
        raise BadReport("it is cut short, or is not JSON") from None
    if not isinstance(stored, dict) or stored.get("format") != REPORT_FORMAT:
        raise BadReport("it is not one of elyra-shm's")
    version = stored.get("version")
    if isinstance(version, int) and version > REPORT_VERSION:
        raise BadReport("it is in a newer format. Upgrade elyra-shm")
    try:
        error = next(_validator().iter_errors(stored), None)
    except RecursionError:  # from quoting a deeply nested value
        raise BadReport("it is nested too deeply") from None
    if error:
        raise BadReport(f"its {error.path[0]} is not valid" if error.path else "it lacks a field")
    return stored


@cache
def _validator() -> jsonschema.Draft7Validator:
    """Return the schema's validator, but for the curve's points, which took most of its time."""
    rules = schema("usage-report")
    del rules["properties"]["curve"]["items"]
    return jsonschema.Draft7Validator(rules)
