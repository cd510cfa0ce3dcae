"""A step's shell with the real watcher, on this machine and with no pod.

The bootstrapper is a stand-in that fetches and unpacks the archive and becomes the job, so that a
test can see the job's own signals and status. tests/cluster runs Elyra's.
"""

import io
import os
import signal
import subprocess
import sys
import tarfile
import uuid
import zipfile
from dataclasses import dataclass

import yaml

from elyra_shm.host.delivery import _as_gzip_member, add_watcher
from elyra_shm.host.shell import airflow_command, kfp_command
from tests.support.reports import BUCKET, CREDENTIALS, client, stored_reports

#: The image's Python. tests/hosts points this at the oldest that the watcher runs on.
IMAGE_PYTHON = os.environ.get("TEST_IMAGE_PYTHON", sys.executable)

CURE = "Set the step's shared memory to auto."
ARCHIVE = "my job*.tar.gz"
_JOB = f"python3 bootstrapper.py --cos-dependencies-archive '{ARCHIVE}' --file 'job.py' "
COMPONENT = f"""implementation:
  container:
    command: [sh, -c]
    args:
    - |
      sh -c "mkdir -p ./jupyter-work-dir && cd ./jupyter-work-dir"
      sh -c "true && {_JOB}"
""".rstrip()
AIRFLOW_COMMAND = f"mkdir -p ./jupyter-work-dir/ && true && {_JOB}"
_BOOTSTRAPPER = """
import os, subprocess, sys
subprocess.call(["cp", "../archive", "part"])
os.rename("part", sys.argv[2])
subprocess.call(["tar", "-zxf", sys.argv[2]])
exec(compile(open("job.py").read(), "job.py", "exec"))
"""


@dataclass
class Ending:
    status: int
    stdout: str
    #: Standard error, apart from the watcher's lines.
    stderr: str
    files: list[str]
    said: list[str]

    def result(self):
        """What must be the same with the watcher and without."""
        return {name: getattr(self, name) for name in ("status", "stdout", "stderr", "files")}

    @property
    def codes(self):
        """The code that begins each of the watcher's lines."""
        return [line.split(": ")[1] for line in self.said]


class Step:
    def __init__(self, folder, job, s3=None, *, airflow=False, watcher=None, files=None, **step):
        """Unwatched if there is no `s3`. `watcher` is code to run in place of ours; "" is none.

        `files` are the node's others, by path, and `step` goes into step.json.
        """
        self.folder = folder / "step"
        self.s3 = s3
        self.reports_at = f"{uuid.uuid4()}/"
        self.folder.mkdir(parents=True)
        self._python = folder / "python3"
        self.use_python(IMAGE_PYTHON)
        self._python.chmod(0o755)
        self.env = CREDENTIALS | {"PATH": f"{folder}:{os.defpath}", "ELYRA_RUN_NAME": "run-7"}
        (self.folder / "bootstrapper.py").write_text(_BOOTSTRAPPER)
        (folder / "job.py").write_text(job)

        self.script = script_of(airflow=airflow, is_watched=bool(s3))
        self.archive = folder / "archive"
        with tarfile.open(self.archive, "w:gz") as tar:
            tar.add(folder / "job.py", "job.py")
            for name, text in (files or {}).items():
                (folder / "other.py").write_text(text)
                tar.add(folder / "other.py", name)
        if watcher:
            _add_program(self.archive, watcher)
        elif s3 and watcher is None:
            step = {"cure": CURE, "labels": {}, "stop_hung_after": None} | step
            add_watcher(self.archive, endpoint=s3, bucket=BUCKET, folder=self.reports_at, **step)

    def use_python(self, python):
        self._python.write_text(f"#!/bin/sh\nexec '{python}' \"$@\"\n")

    def start(self, *shell):
        return subprocess.Popen(
            [*(shell or ["sh"]), "-c", self.script],
            cwd=self.folder,
            env=self.env,
            start_new_session=True,
            # Tests that were started in the background inherit a SIGINT that is ignored.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            text=True,
            **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
        )

    def finish(self, process):
        """Wait until nothing holds the step's output, as KFP's launcher does."""
        try:
            stdout, stderr = process.communicate("typed\n", timeout=60)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise
        lines = stderr.splitlines(keepends=True)
        said = [line.strip() for line in lines if line.startswith("elyra-shm: ")]
        return Ending(
            process.returncode,
            stdout,
            "".join(line for line in lines if line.strip() not in said),
            sorted(str(path.relative_to(self.folder)) for path in self.folder.rglob("*")),
            said,
        )

    def run(self, *shell):
        return self.finish(self.start(*shell))

    def reports(self):
        return stored_reports(self.s3, self.reports_at)


def script_of(*, airflow=False, has_mount=False, is_watched=False):
    """The step's shell script, with our additions."""
    command = airflow_command(AIRFLOW_COMMAND) if airflow else kfp_command(COMPONENT)
    text = command.text(has_mount=has_mount, is_watched=is_watched)
    if airflow:
        return text
    [script] = yaml.safe_load(text)["implementation"]["container"]["args"]
    return script


def _add_program(archive, code):
    program = io.BytesIO()
    with zipfile.ZipFile(program, "w") as files:
        files.writestr("__main__.py", code)
    archive.write_bytes(archive.read_bytes() + _as_gzip_member(program.getvalue()))


def with_bucket(s3):
    client(s3)
    return s3


def small_shm(size, shell="sh"):
    """A shell whose /dev/shm is a private tmpfs of this size."""
    mount = f'mount -t tmpfs -o size={size} shm /dev/shm && exec {shell} "$@"'
    return ("unshare", "-Urm", "sh", "-c", mount, "sh")
