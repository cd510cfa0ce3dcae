"""Real MinIO on loopback, with the credentials of the tests' runtime configurations."""

import os
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import requests

from examples.sandbox import storage
from tests.support.parts import program
from tests.support.workbench import wait_for

_UNPACKED = Path(__file__).parents[2] / "build/parts/bin/minio"


@contextmanager
def minio_server(folder):
    """Yield its URL. It keeps its objects and its log in `folder`."""
    path = program(str(_UNPACKED), "minio", fix="run tests/cluster/get-parts")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    env = {
        "PATH": os.defpath,
        "HOME": str(folder),
        "MINIO_ROOT_USER": storage("")["cos_username"],
        "MINIO_ROOT_PASSWORD": storage("")["cos_password"],
        **dict.fromkeys(["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"], "off"),
    }
    log = folder / "minio.log"
    with log.open("w") as output:
        command = [path, "server", folder / "objects", "--address", address]
        process = subprocess.Popen(command, env=env, stdout=output, stderr=output)

    def is_ready():
        assert process.poll() is None, log.read_text()
        with suppress(requests.ConnectionError):
            return requests.get(f"http://{address}/minio/health/cluster", timeout=30).ok

    try:
        wait_for(is_ready)
        yield f"http://{address}"
    finally:
        process.kill()
        process.wait()
