"""A step's shell with the real watcher, on this machine and with no pod.

The bootstrapper is a stand-in that unpacks the archive and becomes the job, so that a test can see
the job's own signals and status. tests/cluster runs Elyra's.
"""

import os
import re
import signal
import subprocess
import sys
import tarfile
import time
import uuid
from dataclasses import dataclass

import yaml

from elyra_shm.usage.delivery import add_watcher, watched_command, watched_component
from tests.support.reports import BUCKET, CREDENTIALS, client, stored_reports

#: The image's Python. tests/hosts points this at the oldest that the watcher runs on.
IMAGE_PYTHON = os.environ.get("TEST_IMAGE_PYTHON", sys.executable)

CURE = "Set the step's shared memory to auto."
_JOB = "python3 bootstrapper.py --file 'job.py' "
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
import subprocess
subprocess.call(["tar", "-zxf", "job.tar.gz"])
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
    #: From the job's last act to the end of the step's output.
    seconds_after_job: float

    def result(self):
        """What must be the same with the watcher and without."""
        return {name: getattr(self, name) for name in ("status", "stdout", "stderr", "files")}


class Step:
    def __init__(self, folder, job, s3=None, *, airflow=False, watcher=None, files=None, **step):
        """Unwatched if there is no `s3`. `watcher` is code to run in place of ours; "" is none.

        `files` are the node's others, by path, and `step` goes into step.json.
        """
        self.folder, self.s3, self.reports_at = folder / "step", s3, f"{uuid.uuid4()}/"
        self.folder.mkdir(parents=True)
        self._python = folder / "python3"
        self.use_python(IMAGE_PYTHON)
        self._python.chmod(0o755)
        self.env = CREDENTIALS | {"PATH": f"{folder}:{os.defpath}", "ELYRA_RUN_NAME": "run-7"}
        self._last_act = folder / "last-act"
        touch = f"import atexit; atexit.register(lambda: open({str(self._last_act)!r}, 'w'))"
        (self.folder / "bootstrapper.py").write_text(touch + _BOOTSTRAPPER)
        (folder / "job.py").write_text(job)

        if airflow:
            self.script = watched_command(AIRFLOW_COMMAND, "id") if s3 else AIRFLOW_COMMAND
        else:
            component = yaml.safe_load(watched_component(COMPONENT, "id") if s3 else COMPONENT)
            [self.script] = component["implementation"]["container"]["args"]
        with tarfile.open(archive := self.folder / "job.tar.gz", "w:gz") as tar:
            tar.add(folder / "job.py", "job.py")
            for name, text in (files or {}).items():
                (folder / "other.py").write_text(text)
                tar.add(folder / "other.py", name)
            if watcher:
                home = re.search(r"_shm=([\w.-]+)", self.script)[1]
                (folder / "other.py").write_text(watcher)
                for name in ("watcher.py", "step.json"):
                    tar.add(folder / "other.py", f"{home}/{name}")
        if s3 and watcher is None:
            step = {"cure": CURE, "labels": {}, "stop_hung_after": None} | step
            add_watcher(archive, "id", endpoint=s3, bucket=BUCKET, folder=self.reports_at, **step)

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
        ended = self._last_act.stat().st_mtime if self._last_act.exists() else time.time()
        return Ending(
            process.returncode,
            stdout,
            "".join(line for line in lines if line.strip() not in said),
            sorted(str(path.relative_to(self.folder)) for path in self.folder.rglob("*")),
            said,
            time.time() - ended,
        )

    def run(self, *shell):
        return self.finish(self.start(*shell))

    def reports(self):
        return stored_reports(self.s3, self.reports_at)


def with_bucket(s3):
    client(s3)
    return s3


def small_shm(size):
    """A shell whose /dev/shm is a private tmpfs of this size."""
    mount = f'mount -t tmpfs -o size={size} shm /dev/shm && exec sh "$@"'
    return ("unshare", "-Urm", "sh", "-c", mount, "sh")
