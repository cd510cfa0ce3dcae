"""What we add to the shell command of a script or notebook step: the watcher, and joblib's folder.

Argo keeps every step's command in one object of 1 MiB, so each byte counts. The text passes
unquoted through Python, YAML, Jinja and Kubernetes, which turns $$ into $. So it has no double
quote or backslash, and writes the shell's own id as ${$}.
"""

import re
from dataclasses import dataclass

from elyra_shm.pod.processes import HUNG_SIGNAL

# joblib moves its arrays to /dev/shm once 2 GB is free there, and they then count as RAM. Without a
# mount it takes Python's temporary folder, which Python has seen to be writable.
_KEEP_JOBLIB = (
    "JOBLIB_TEMP_FOLDER=${JOBLIB_TEMP_FOLDER-$(python3 -ISc "
    "'import tempfile;print(tempfile.gettempdir())')} "
)

# The watcher starts once the bootstrapper has fetched the archive, and so has installed minio. An
# archive that is older than the bootstrapper was left on a data volume by an earlier run.
_HAS_ARCHIVE = "[ -s $_shm ] && [ ! $_shm -ot bootstrapper.py ]"
_IS_JOB_RUNNING = "! read _ && [ -e /proc/${$}/exe ]"
_RUN_WATCHER = (
    f"until {_HAS_ARCHIVE}; do {_IS_JOB_RUNNING} && sleep 0.1 || exit; done; "
    "exec python3 -IB $_shm ${$}"
)
# The job's exit status goes down the pipe that is the watcher's input. The watcher then has
# _shm_tries fifths of a second to store its report.
_AFTER_JOB = (
    "_shm_status=${_shm_hung-$?}",
    "{ (echo $_shm_status >>/proc/$_shm_pid/fd/0)",
    "while [ $((_shm_tries-=1)) -ge 0 ] && kill -0 $_shm_pid; do sleep 0.2; done",
    "kill -9 $_shm_pid; } 2>/dev/null",
    "exit $_shm_status",
)

_KFP_SHELL = "\n    command: [sh, -c]\n    args:\n    - |\n"
_KFP_LAST_LINE = re.compile(r'^( +)(sh -c ".* && python3 bootstrapper\.py .*")$(?!\n\1)', re.M)
_AIRFLOW_CHAIN = re.compile(r"(mkdir -p .*? && )(python3 bootstrapper\.py .*)")
_ARCHIVE_OPTION = re.compile(r" --cos-dependencies-archive '([^']+)' ")
_QUOTED = re.compile(r"'[^']*'")
_SHELL_SYNTAX = re.compile(r"[;&|#']")


@dataclass(frozen=True)
class Command:
    """Elyra's text for a step, split around its last command, which runs the job."""

    before: str
    job: str
    after: str
    #: The name of the node's archive.
    archive: str
    #: What stands between two commands here, and around several that take the place of one.
    separator: str
    opening: str = ""
    closing: str = ""

    def text(self, *, has_mount: bool, is_watched: bool) -> str:
        """Return the text with what such a step needs. With neither, it is Elyra's own."""
        job = self.job
        if has_mount:
            job = _KEEP_JOBLIB + job
        if is_watched:
            commands = [*_before_job(self.archive), job, *_AFTER_JOB]
            job = self.opening + self.separator.join(commands) + self.closing
        return self.before + job + self.after


def kfp_command(definition: str) -> Command | None:
    """Split the definition of Elyra's KFP component, or return None if it is not as we know it."""
    lines = list(_KFP_LAST_LINE.finditer(definition))
    if len(lines) != 1 or _KFP_SHELL not in definition:
        return None
    [line] = lines
    indent, job = line.groups()
    archive = _ARCHIVE_OPTION.search(job)
    if not archive:
        return None
    before = definition[: line.start()] + indent
    return Command(before, job, definition[line.end() :], archive[1], separator="\n" + indent)


def airflow_command(chain: str) -> Command | None:
    """Split Elyra's command for Airflow, or return None if it is not as we know it."""
    match = _AIRFLOW_CHAIN.fullmatch(chain)
    if not match:
        return None
    before, job = match.groups()
    archive = _ARCHIVE_OPTION.search(job)
    is_simple_command = not _SHELL_SYNTAX.search(_QUOTED.sub("", job))
    if not archive or not is_simple_command:
        return None
    return Command(before, job, "", archive[1], separator="; ", opening="{ ", closing="; }")


def _before_job(archive: str) -> list[str]:
    """Return the commands that start the watcher in the background.

    The job stays in the foreground, so its signals, input and exit status are as without us.
    """
    # With no splitting and no wildcards, the name needs no double quotes.
    name_archive = f"IFS=; set -f; _shm='./{archive}'"
    return [
        "_shm_tries=30",
        # A job that is ended as hung fails its step even if it exits with 0, and takes longer.
        f"trap '_shm_hung=143 _shm_tries=100' {HUNG_SIGNAL}",
        f": | ({name_archive}; {_RUN_WATCHER}) 3>&2 >/dev/null 2>&1 & _shm_pid=$!",
        "disown 2>/dev/null",  # or bash would announce a watcher that is killed
    ]
