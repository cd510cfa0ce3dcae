import json
import os
import signal
import subprocess
import sys

import pytest

from elyra_shm.doctor.inotify_limits import fix_file, read_limits
from elyra_shm.doctor.inotify_use import inotify_use
from tests.support import cli
from tests.support.parts import program

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="inotify is Linux's")

HOLDER = """
import ctypes, os, sys
libc = ctypes.CDLL(None)
for instance in range(3):
    descriptor = libc.inotify_init()
    for name in os.listdir(sys.argv[1]):
        assert libc.inotify_add_watch(descriptor, os.path.join(sys.argv[1], name).encode(), 2) > 0
os.dup(descriptor)
print(flush=True)
sys.stdin.read()
"""
UNUSED = {"instances": 0, "watches": 0}


def test_counts_a_process_with_known_watches_and_its_duplicate_once(tmp_path):
    for number in range(7):
        (tmp_path / str(number)).touch()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDER, tmp_path], **pipes) as holder:
        holder.stdout.readline()
        [me] = [user for user in inotify_use()[0] if user.uid == os.geteuid()]
    assert [(p.instances, p.watches) for p in me.processes if p.pid == holder.pid] == [(3, 21)]


def machine(root, instances, watches, **files):
    contents = {"proc/sys/fs/inotify/max_user_instances": instances} | files
    for name, content in (contents | {"proc/sys/fs/inotify/max_user_watches": watches}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{content}\n")
    return root


def test_the_fix_never_lowers_a_value(tmp_path):
    low, high = limits = read_limits(UNUSED, machine(tmp_path, 128, 4_000_000))
    assert low.high_enough is False
    assert high.high_enough is True
    assert high.survives_reboot is False
    assert fix_file(limits).split()[2::3] == ["2280", "4000000"]
    assert read_limits(UNUSED | {"instances": 2000}, tmp_path)[0].advised == 4000


def test_files_are_read_as_at_boot(tmp_path):
    files = {
        "usr/lib/sysctl.d/50-a.conf": "fs.inotify.max_user_watches = 9000000",
        "etc/sysctl.d/50-a.conf": "-fs/inotify/max_user_instances=8192\r\n# a comment",
        "usr/lib/sysctl.d/10-b.conf": "fs.inotify.max_user_instances = 1",
        "run/sysctl.d/99-c.conf": "fs.inotify.max_user_watches = 2000000",
    }
    limits = read_limits(UNUSED, machine(tmp_path, 4096, 2_000_000, **files))
    found = [(each.after_reboot, each.survives_reboot, each.advised) for each in limits]
    assert found == [(8192, True, 8192), (None, False, 2_000_000)]


def test_says_when_it_cannot_see_everything():
    command = [*cli.COMMAND, "doctor", "--kubeflow-host"]
    if os.geteuid() == 0:
        command = [program("setpriv", fix="install util-linux"), "--bounding-set=-all", *command]
    assert "see all processes" in subprocess.run(command, capture_output=True, text=True).stdout


def test_watch_reports_until_interrupted():
    quickly = "from elyra_shm.cli import kubeflow_host; kubeflow_host._WATCH_SECONDS = 0.1; "
    arguments = ["doctor", "--kubeflow-host", "--watch", "--json"]
    with subprocess.Popen(
        [sys.executable, "-c", quickly + cli.COMMAND[-1], *arguments],
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as watch:
        reports = [json.loads(watch.stdout.readline()) for _ in range(2)]
        watch.send_signal(signal.SIGINT)
    assert watch.returncode == int(not reports[-1]["ok"])
    with open("/proc/sys/fs/inotify/max_user_watches") as limit:  # noqa: PTH123
        assert reports[0]["limits"][1]["value"] == int(limit.read())
