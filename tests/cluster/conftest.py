import os
import shutil
import socket
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import pytest

from tests.cluster.kubernetes import Cluster
from tests.support.parts import missing, program


@pytest.fixture(scope="session")
def confined():
    """A folder to work in, once it is plain that no daemon can reach the machine."""
    if sys.platform != "linux" or not os.statvfs("/proc/sys").f_flag & os.ST_RDONLY:
        missing("not confined: run `make test-all` as root, on Debian with cgroup v1")
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        missing("not confined: there is a network besides loopback")
    # /run is the confinement's own tmpfs, so all of this goes when it ends.
    return Path(tempfile.mkdtemp(dir="/run"))


@pytest.fixture(scope="session")
def start(confined):
    """Starts a daemon for the rest of the session."""
    processes = []

    def start(name, *args):
        with (confined / f"{name}.log").open("w") as log:
            path = program(name, fix="run tests/cluster/get-parts")
            processes.append(subprocess.Popen([path, *map(str, args)], stdout=log, stderr=log))

    yield start
    for process in reversed(processes):
        process.kill()
        process.wait()


@pytest.fixture(scope="session")
def busybox_tar(confined):
    """A root file system: busybox, and the links by which a mounted /usr becomes /lib."""
    root = confined / "rootfs"
    for folder in ("bin", "tmp", "usr/bin"):
        (root / folder).mkdir(parents=True)
    busybox = shutil.copy(program("busybox", fix="run tests/cluster/get-parts"), root / "bin")
    for name in subprocess.check_output([busybox, "--list"], text=True).split():
        if name != "busybox":
            (root / "bin" / name).symlink_to("busybox")
    # dsub runs everything through bash, and its scripts need no more than this shell has.
    (root / "bin/bash").write_text('#!/bin/sh\nexec /bin/sh "$@"\n')
    (root / "bin/bash").chmod(0o755)
    for link, target in {
        "lib": "usr/lib",
        "lib64": "usr/lib64",
        "usr/bin/env": "/bin/busybox",
    }.items():
        (root / link).symlink_to(target)
    with tarfile.open(confined / "rootfs.tar", "w") as archive:
        archive.add(root, arcname=".")
    return confined / "rootfs.tar"


@pytest.fixture(scope="session")
def cluster(confined, start, busybox_tar):
    return Cluster(confined, start, busybox_tar)
