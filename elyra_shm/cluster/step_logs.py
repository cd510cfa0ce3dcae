"""Getting the log of a step, from the first place that has it."""

import io
import json
import re
import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import PurePosixPath

from elyra_shm.cluster.backend import Backend
from elyra_shm.cluster.bucket import Bucket, NoBucket, Stored
from elyra_shm.cluster.connection import BackendError, Fault
from elyra_shm.errors import Absent, BadContent, UserError
from elyra_shm.formats.shapes import text
from elyra_shm.logs.facts import LogFacts
from elyra_shm.logs.reader import LogReader, read_file, read_status
from elyra_shm.runs.attempt import Run, Task

#: How long each place is given.
LOG_SECONDS = 30

#: How much of a log's end is read for causes. Its start is only counted, for the line numbers.
_TAIL_BYTES = 4 * 2**20
_MOST_NOTEBOOK_BYTES = 64 * 2**20
#: The log route always answers 200, and puts its error at the end of the body.
_ERROR_BODY = re.compile(rb'\{"error_message":.*"error_details":.*\}\s*\Z')
_LONGEST_ERROR_BODY = 2**16
_IN_A_BUCKET = re.compile(r"(?:s3|minio)://([^/]+)/(.+)")
_ATTEMPT_SUFFIX = re.compile(r"(?<=executor-logs)-\d+$")
#: How far a pod's clock may be from the backend's.
_CLOCK_SLACK = timedelta(seconds=5)


def read_log(backend: Backend, bucket: Bucket, run: Run, task: Task) -> LogFacts:
    """Return what a step's log and its pod's message show, or raise a UserError with its link."""
    problems: list[str] = []
    for read in (
        partial(_from_backend, backend, run, task),
        partial(_from_launcher, bucket, task),
        partial(_from_notebook, bucket, run, task),
    ):
        try:
            if facts := read():
                return facts
        except (Absent, NoBucket):
            continue
        except UserError as error:
            problems.append(str(error))
    reasons = " ".join(dict.fromkeys(problems)) or "Neither the KFP backend nor the bucket has it."
    raise UserError(f"Its log could not be read. {reasons} See {run.link}")


def _from_backend(backend: Backend, run: Run, task: Task) -> LogFacts | None:
    if not task.pod:
        return None
    try:
        return _read(backend.log(run, task.pod, LOG_SECONDS), task)
    except Absent:
        pass
    except BackendError as error:
        if error.fault is not Fault.WEB_PAGE:
            raise
    try:
        return _read(backend.log_from_ui(run, task.pod, LOG_SECONDS), task)
    except BackendError as error:
        if error.fault is not Fault.ERROR:  # it answers 500 for a pod that is gone
            raise
    return None


def _from_launcher(bucket: Bucket, task: Task) -> LogFacts | None:
    """Read what KFP's launcher uploaded, if that lies in the runtime configuration's own bucket."""
    address = _IN_A_BUCKET.fullmatch(task.log_address)
    if not address or address[1] != bucket.name:
        return None
    key = address[2]
    older_key = _ATTEMPT_SUFFIX.sub("", key)  # older launchers do not add the attempt
    stored = _find(bucket, key) or _find(bucket, older_key)
    return _read(_pieces(bucket, stored), task) if stored else None


def _from_notebook(bucket: Bucket, run: Run, task: Task) -> LogFacts | None:
    """Read the notebook that Elyra uploads when one of its cells fails."""
    name = PurePosixPath(task.node_file).name
    # The folder is flat, so another step's notebook of that name would overwrite it.
    namesakes = [each for each in run.tasks if PurePosixPath(each.node_file).name == name]
    is_shared = any(each.key != task.key and each.started for each in namesakes)
    if not name.endswith(".ipynb") or not task.folder or is_shared:
        return None
    content, _ = bucket.read(f"{task.folder.strip('/')}/{name}", _MOST_NOTEBOOK_BYTES)
    if not _ran_in(content, run, task):
        return None
    try:
        facts = read_file(io.BytesIO(content))
    except BadContent:
        return None
    status = read_status(task.message)
    if not facts.cause:
        return None
    if status.cause:  # a killed kernel leaves an error in the notebook too, which tells less
        return replace(status, last_lines=facts.last_lines)
    return replace(facts, watcher=status.watcher)


def _ran_in(notebook: bytes, run: Run, task: Task) -> bool:
    """Whether a notebook is of this attempt. A clone of the run, or a retry, writes there too."""
    try:
        began = _moment(text(json.loads(notebook), "metadata", "papermill", "start_time"))
        is_too_early = began < _moment(task.started or run.created) - _CLOCK_SLACK
        is_too_late = bool(run.finished) and began > _moment(run.finished) + _CLOCK_SLACK
    except (ValueError, RecursionError):
        return False
    return not is_too_early and not is_too_late


def _moment(written: str) -> datetime:
    """Read a time in UTC to the second, whatever follows."""
    return datetime.fromisoformat(written[: len("2026-03-01T10:00:00")])


def _find(bucket: Bucket, key: str) -> Stored | None:
    return next((each for each in bucket.listing(key, 1) if each.key == key), None)


def _pieces(bucket: Bucket, stored: Stored) -> Iterator[bytes]:
    deadline = time.monotonic() + LOG_SECONDS
    for offset in range(0, stored.size, _TAIL_BYTES):
        if time.monotonic() > deadline:
            raise UserError(f"The one in the bucket takes over {LOG_SECONDS} s to fetch.")
        yield bucket.read(stored.key, _TAIL_BYTES, offset)[0]


def _read(pieces: Iterable[bytes], task: Task) -> LogFacts | None:
    """Return what a log shows, or None if it is empty or ends with the log route's error."""
    log, first_line = _tail(pieces)
    if not log.strip() or _ERROR_BODY.search(log[-_LONGEST_ERROR_BODY:]):
        return None
    reader = LogReader(first_line)
    reader.add(log.decode(errors="replace"))
    reader.add_status(task.message)
    return reader.facts()


def _tail(pieces: Iterable[bytes]) -> tuple[bytes, int]:
    """Return the end of a log, and the number of the line in which that begins."""
    kept: deque[bytes] = deque()
    kept_bytes = 0
    first_line = 1
    for piece in pieces:
        kept.append(piece)
        kept_bytes += len(piece)
        while kept_bytes - len(kept[0]) >= _TAIL_BYTES:
            dropped = kept.popleft()
            kept_bytes -= len(dropped)
            first_line += dropped.count(b"\n")
    return b"".join(kept), first_line
