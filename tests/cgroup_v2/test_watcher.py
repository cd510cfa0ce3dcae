"""The exported command, with Elyra's bootstrapper, on a real cgroup v2 kernel.

Each step gets a cgroup, a cgroup namespace and a /dev/shm, as from a container runtime.
Object storage and curl are stand-ins, and pip does nothing.
"""

import json
import shlex
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

import elyra
import pytest

from tests.cgroup_v2.machine import run_in_guest
from tests.support.pipelines import node, pipeline
from tests.support.reports import BUCKET, MIB, client, container_of
from tests.support.workbench import Workbench

LIMIT = 400 * MIB

# An emulated watcher takes long to start, so a job waits for its first report, and for no more.
START = """
import glob, os, time
while not glob.glob(f"/work/objects/*_{os.environ['ELYRA_RUN_NAME']}_*.json"):
    time.sleep(0.5)
def take(mib):
    file = os.open("/dev/shm/torch_1", os.O_CREAT | os.O_RDWR)
    os.ftruncate(file, mib << 20)
    os.posix_fallocate(file, 0, mib << 20)
"""
JOBS = {
    "passes": "take(40); len(b'x' * (200 << 20))",
    "lacks-shm": "data = b'x' * (100 << 20); take(100)",
    "one-killed": "b'x' * (600 << 20)",
    "all-killed": "b'x' * (600 << 20)",
}
_STEP = """
mkdir /sys/fs/cgroup/{name} /tmp/{name}
echo {limit} >/sys/fs/cgroup/{name}/memory.max
echo {whole} >/sys/fs/cgroup/{name}/memory.oom.group
(
  cd /tmp/{name}; echo 0 >/sys/fs/cgroup/{name}/cgroup.procs
  exec /usr/bin/unshare --cgroup --mount --propagation unchanged sh -c '
    umount /sys/fs/cgroup; mount -t cgroup2 -o ro cgroup /sys/fs/cgroup
    mount -t tmpfs -o size=64m shm /dev/shm; exec env "$@"' sh {command}
) >{name}.log 2>&1
echo $? $(cat /sys/fs/cgroup/{name}/memory.peak) >{name}.end
"""


class Ran(NamedTuple):
    status: int
    kernel_peak: int
    log: str
    report: dict


@pytest.fixture(scope="module")
def ran(tmp_path_factory, s3):
    workbench = Workbench(tmp_path_factory.mktemp("v2"), s3)
    work = tmp_path_factory.mktemp("work")
    for name, job in JOBS.items():
        (workbench.root / f"{name}.py").write_text(START + job)
    document = pipeline(*(node(name, "64Mi", filename=f"{name}.py") for name in JOBS))
    result, exported = workbench.cli_export(document)
    assert exported, result.stdout
    storage = client(s3)
    for each in storage.list_objects(BUCKET, recursive=True):
        path = work / "objects" / Path(each.object_name).name
        storage.fget_object(BUCKET, each.object_name, str(path))

    shutil.copy(Path(__file__).with_name("storage.py"), work)
    for program, script in {
        "curl": f"cp {Path(elyra.__file__).parent}/kfp/bootstrapper.py .",
        "python3": f'[ "$2" = pip ] || exec {sys.executable} "$@"',
    }.items():
        (work / program).write_text(f"#!/bin/sh\n{script}\n")
        (work / program).chmod(0o755)
    # What is read here is cached outside the steps' cgroups, and so is not in the kernel's peak.
    script = f"""export PATH=/work:/bin:/usr/bin ELYRA_INSTALL_PACKAGES=false
    (cd objects; python3 ../storage.py {s3.rpartition(":")[2]}) &
    python3 -c 'import minio, packaging.version'
    until [ -e objects/listening ]; do sleep 1; done
    """
    for name in JOBS:
        container = container_of(exported, name)
        variables = [f"{each['name']}={each['value']}" for each in container["env"]]
        words = [*variables, f"ELYRA_RUN_NAME={name}", *container["command"], *container["args"]]
        whole = int(name == "all-killed")
        script += _STEP.format(name=name, limit=LIMIT, whole=whole, command=shlex.join(words))
    print(run_in_guest(work, script))

    def read(name):
        [report] = work.glob(f"objects/*_{name}_*.json")
        ending = map(int, (work / f"{name}.end").read_text().split())
        return Ran(*ending, (work / f"{name}.log").read_text(), json.loads(report.read_text()))

    return {name: read(name) for name in JOBS}


@pytest.mark.parametrize(
    ("name", "status", "outcome"),
    [("passes", 0, "ok"), ("lacks-shm", 1, "out-of-shm"), ("one-killed", 1, "out-of-ram")],
)
def test_how_a_step_ended(ran, name, status, outcome):
    assert ran[name].status == status, ran[name].log
    assert f"elyra-shm: {outcome}: " in ran[name].log
    assert ran[name].report["outcome"] == outcome
    assert ran[name].report["ram_limit_bytes"] == LIMIT


def test_a_step_that_is_killed_whole_leaves_a_report_that_is_never_replaced(ran):
    assert ran["all-killed"].status == 137
    assert ran["all-killed"].report["outcome"] == "running"
    assert ran["all-killed"].report["next_seconds"] is not None


@pytest.mark.parametrize("name", JOBS)
def test_the_ram_peak_is_close_to_the_kernel_s(ran, name):
    ours = ran[name].report["ram_peak_bytes"]
    kernels = ran[name].kernel_peak
    print(f"{name}: {ours / MIB:.0f} MiB; the kernel's: {kernels / MIB:.0f} MiB")
    # A watcher that is killed with the job races the kill with its last report.
    assert ours == pytest.approx(kernels, rel=0.5 if name == "all-killed" else 0.1)
