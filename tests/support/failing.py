"""Jobs that fail in everyday ways, and Elyra's own bootstrapper to run them as a pod does.

A notebook takes seconds to run, so their logs are stored. To make them again:
python -m tests.support.failing
"""

import io
import json
import lzma
import os
import subprocess
import sys
import tarfile
import tempfile
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

import minio
import nbformat

from examples.sandbox import s3_server

NOTEBOOK_LOGS = Path(__file__).with_name("notebook_logs.json.xz")
BUCKET = "failing"
LOGIN = {"AWS_ACCESS_KEY_ID": "sandbox", "AWS_SECRET_ACCESS_KEY": "sandbox-only"}
HELPER = "def half(n):\n    return n / 0\n"


class Job(NamedTuple):
    code: str
    options: tuple[str, ...] = ()


JOBS = {
    "typo": Job("epochs = 3\nprint(epocs)"),
    "syntax": Job("print('start')\nif True print(1)"),
    "module": Job("import tools.cleaning"),
    "file": Job("open('data/train.csv')"),
    "helper": Job("import helper\nhelper.half(4)"),
    "assertion": Job("rows = []\nassert rows"),
    "chained": Job("try:\n    {}['url']\nexcept KeyError:\n    raise OSError('s3://me:pw1@host')"),
    "exit": Job("import sys\nprint('DATA_DIR is not set')\nsys.exit(2)"),
    "segfault": Job("import ctypes\nctypes.string_at(0)"),
    "killed": Job("import os, signal\nos.kill(os.getpid(), signal.SIGKILL)"),
    "input": Job("pass", ("--inputs", "prices.csv")),
    "output": Job("pass", ("--outputs", "model.pt")),
}


def notebook_of(code, kernel="python3", language="python"):
    """Return a notebook whose third cell is the code. Its source names errors that never occur."""
    cells = [
        nbformat.v4.new_markdown_cell("If it is OOMKilled, add RAM."),
        nbformat.v4.new_code_cell("print('ready')\n# Bus error: too many open files"),
        nbformat.v4.new_code_cell(code),
    ]
    spec = {"name": kernel, "language": language, "display_name": kernel}
    return nbformat.writes(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": spec}))


def log_of(s3, folder, name, text, options=(), **variables):
    """Run the file `name` through the bootstrapper in an empty folder, and return the log."""
    _upload(s3, f"{folder.name}/fit.tar.gz", {name: text, "helper.py": HELPER})
    source = distribution("elyra").locate_file("elyra/kfp/bootstrapper.py")
    (folder / "bootstrapper.py").write_bytes(Path(source).read_bytes())
    command = [sys.executable, "bootstrapper.py", "--pipeline-name", "demo", "--file", name]
    command += ["--cos-endpoint", s3, "--cos-bucket", BUCKET, "--cos-directory", folder.name]
    command += ["--cos-dependencies-archive", "fit.tar.gz", *options]
    pod = {
        "PATH": f"{Path(sys.executable).parent}:{os.defpath}",
        "HOME": str(folder),
        "ELYRA_INSTALL_PACKAGES": "false",
        "ELYRA_WRITABLE_CONTAINER_DIR": str(folder),
    }
    return subprocess.run(
        command,
        cwd=folder,
        env=pod | LOGIN | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        check=False,
    ).stdout


def notebook_logs():
    """Return the `log` and the output `notebook` of each job as a cell, and of "kernel"."""
    return json.loads(lzma.decompress(NOTEBOOK_LOGS.read_bytes()))


def _store_notebook_logs():
    notebooks = {name: (notebook_of(job.code), job.options) for name, job in JOBS.items()}
    notebooks["kernel"] = (notebook_of("1", "ir", "R"), ())
    stored = {}
    with s3_server() as s3, tempfile.TemporaryDirectory() as root:
        for name, (text, options) in notebooks.items():
            folder = Path(root, name)
            folder.mkdir()
            log = log_of(s3, folder, "fit.ipynb", text, options).decode()
            output = folder / "fit-output.ipynb"
            stored[name] = {"log": log, "notebook": output.read_text() if output.exists() else None}
    text = json.dumps(stored).replace(root, "/app").replace(sys.prefix, "/usr/local")
    text = text.replace(sys.base_prefix, "/usr")
    NOTEBOOK_LOGS.write_bytes(lzma.compress(text.encode()))


def _upload(s3, key, files):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text.encode())
            tar.addfile(member, io.BytesIO(text.encode()))
    client = minio.Minio(
        endpoint=s3.removeprefix("http://"), access_key="a", secret_key="b", secure=False
    )
    if not client.bucket_exists(bucket_name=BUCKET):
        client.make_bucket(bucket_name=BUCKET)
    data = archive.getvalue()
    client.put_object(bucket_name=BUCKET, object_name=key, data=io.BytesIO(data), length=len(data))


if __name__ == "__main__":
    _store_notebook_logs()
