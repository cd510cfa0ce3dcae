"""Getting the watcher into a pod: its files in the node's archive, and the shell that runs it."""

import functools
import gzip
import hashlib
import json
import posixpath
import re
import shutil
import tarfile
import time
from collections.abc import Iterable
from fnmatch import fnmatch
from pathlib import Path

from elyra_shm.settings import SharedMemory
from elyra_shm.step import Mount

# The job stays in the foreground, so its signals, input and exit status are as without us.
# The text passes unquoted through Python, YAML, Jinja and Kubernetes, which turns $$ into $.
# So it has no quotes or backslashes, and writes the shell's own id as ${$}.
_START = (
    "rm -rf $_shm 2>/dev/null",
    "(until [ -s $_shm/step.json ]; do [ ! -e $_shm/end ] && [ -e /proc/${$}/exe ] && sleep 0.1"
    " || exit; done; exec python3 -IB $_shm/watcher.py ${$}) 3>&2 >/dev/null 2>&1 & _shm_pid=$!",
    "disown 2>/dev/null",  # or bash would announce a watcher that is killed
)
_FINISH = (
    "_shm_status=$? _shm_tries=30",
    "[ ! -e $_shm/hung ] || _shm_status=143 _shm_tries=100",
    "{ mkdir -p $_shm; echo $_shm_status >$_shm/end",
    "while [ $((_shm_tries-=1)) -ge 0 ] && kill -0 $_shm_pid; do sleep 0.2; done",
    "kill -9 $_shm_pid; rm -rf $_shm; } 2>/dev/null",
    "exit $_shm_status",
)

_KFP_JOB = re.compile(r'^( +)sh -c ".* && python3 bootstrapper\.py .*"$(?!\n\1)', re.MULTILINE)
_AIRFLOW_JOB = re.compile(r"(mkdir -p .*? && )(python3 bootstrapper\.py .*)")


def is_watched(mount: Mount | None, settings: SharedMemory) -> bool:
    """Whether a script or notebook step with this mount gets the watcher."""
    return settings.watch == "all" or (settings.watch == "sized" and mount is not None)


def would_upload_watcher(outputs: Iterable[str], node_id: str) -> bool:
    """Whether a node's output files, such as "." or ".*", take in the watcher's hidden folder."""
    tops = (posixpath.normpath(each.strip()).split("/")[0] for each in outputs if each.strip())
    return any(top == "." or (top[:1] == "." and fnmatch(_home(node_id), top)) for top in tops)


def watched_component(definition: str, node_id: str) -> str | None:
    """Return Elyra's KFP component with the watcher, or None if its script is not as we know it."""
    jobs = list(_KFP_JOB.finditer(definition))
    if len(jobs) != 1 or "\n    command: [sh, -c]\n    args:\n    - |\n" not in definition:
        return None
    [job] = jobs
    lines = "\n".join(job[1] + line for line in _around(job[0].strip(), node_id))
    return definition[: job.start()] + lines + definition[job.end() :]


def watched_command(command: str, node_id: str) -> str | None:
    """Return Elyra's Airflow command with the watcher, or None if it is not as we know it."""
    match = _AIRFLOW_JOB.fullmatch(command)
    # With nothing quoted, the job must be the last command, and a simple one.
    if not match or re.search(r"[;&|#']", re.sub(r"'[^']*'", "", match[2])):
        return None
    return f"{match[1]}{{ {'; '.join(_around(match[2].strip(), node_id))}; }}"


def add_watcher(archive: Path, node_id: str, **step: object) -> None:
    """Put the watcher in a node's .tar.gz, with where it is to store its reports."""
    # Last, as the shell starts the watcher when step.json appears.
    files = {**_program(), "step.json": json.dumps(step).encode()}
    # Both gzip and tar can be joined end to end, so the node's own files are not packed again.
    joined = archive.with_name(f"{archive.name}.watched")
    with joined.open("wb") as output, archive.open("rb") as stock:
        for name, content in files.items():
            entry = tarfile.TarInfo(f"{_home(node_id)}/{name}")
            entry.size, entry.mtime = len(content), int(time.time()) - 86_400  # never the future
            padding = bytes(-len(content) % tarfile.BLOCKSIZE)
            output.write(gzip.compress(entry.tobuf() + content + padding, compresslevel=1))
        shutil.copyfileobj(stock, output)
    joined.replace(archive)


@functools.cache
def _program() -> dict[str, bytes]:
    """Return the watcher's files, by their paths in its folder."""
    package = Path(__file__).parents[1]
    paths = [package / "units.py", *sorted(package.glob("pod/*.py"))]
    files = {path.relative_to(package.parent).as_posix(): path.read_bytes() for path in paths}
    start = files.pop("elyra_shm/pod/watcher.py")
    return {".gitignore": b"*\n", "watcher.py": start, "elyra_shm/__init__.py": b"", **files}


def _around(job: str, node_id: str) -> tuple[str, ...]:
    return (f"_shm={_home(node_id)}", *_START, job, *_FINISH)


def _home(node_id: str) -> str:
    """Return the watcher's folder: hidden from wildcards, and apart from those of other nodes.

    It stays until the job has ended, as files that vanish could fail a job that lists its folder.
    """
    return f".elyra-shm-{hashlib.sha256(ascii(node_id).encode()).hexdigest()[:8]}"
