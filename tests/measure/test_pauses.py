import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from elyra_shm.measure.jobs import file_job
from elyra_shm.measure.measurer import Measurer
from elyra_shm.measure.processes import send
from tests.support.cli import COMMAND
from tests.support.jobs import MIB, loader, on_a_workbench, report, running
from tests.support.parts import needs_torch
from tests.support.workbench import wait_for

REAL_LOADER = """
import time, torch

def collate(items):
    time.sleep(0.1)
    return torch.zeros(2 << 20)

options = dict(num_workers=2, prefetch_factor=5, collate_fn=collate)
for batch in torch.utils.data.DataLoader(range(30), **options):
    pass
"""


def test_a_real_loader_s_queue_is_seen_full(script):
    needs_torch()
    assert report(script(REAL_LOADER))["peak_bytes"] >= 2 * 5 * 8 * MIB


def test_with_no_pause_the_peak_is_a_lower_bound(script):
    found = report(script(loader(40, batches=40)), "--no-pause")
    assert found["peak_bytes"] < 160 * MIB
    assert found["at_least"]


def test_a_later_loader_is_filled_too_though_it_starts_lower(script):
    found = report(script(loader(6, batches=10) + "train(12, 20)"))
    assert found["peak_bytes"] >= 12 * 8 * MIB
    assert not found["at_least"]


def test_a_job_with_no_workers_is_not_paused(script):
    job = script(
        "import time\nfrom multiprocessing.shared_memory import SharedMemory\n"
        "block = SharedMemory(create=True, size=8 << 20)\n"  # starts Python's resource tracker
        "time.sleep(0.3)\nblock.buf[:] = bytes(8 << 20)\ntime.sleep(0.3)\nblock.unlink()"
    )
    assert Measurer(file_job(job)).measure().basis.status.paused_seconds == 0


def test_a_shell_with_job_control_does_not_see_the_pause(script):
    job = script(loader(8))
    found = report("--", "bash", "-c", f"set -m; {COMMAND[0]} {job}; exit $?")
    assert found["outcome"] == "ok"
    assert found["peak_bytes"] >= 8 * 8 * MIB


def test_a_queue_with_no_bound_does_not_fill_the_room(script):
    found = report(script(loader(1000, batches=40)), prefix=on_a_workbench(256))
    assert found["outcome"] == "ok"
    assert "plateau" in found["doubts"][0]


def test_pauses_do_not_count_towards_a_time_out(script):
    def prolong(run):
        if run.paused and not prolonged:  # the supervisor's clock goes on while it is stopped
            prolonged.append(supervisor := parent_of(run.status.process))
            wait_for(lambda: state_of(run.status.process) == "T")
            os.kill(supervisor, signal.SIGSTOP)
            time.sleep(timeout)
            os.kill(supervisor, signal.SIGCONT)

    timeout = 3
    prolonged = []
    result = Measurer(file_job(script(loader(4, batches=8))), prolong, timeout).measure()
    assert prolonged
    assert result.basis.verdict.state == "ok"


@pytest.mark.parametrize("victims", [["measure"], ["supervisor"], ["supervisor", "measure"]])
def test_no_process_is_left_stopped(script, victims):
    job = script(loader(500, batches=500, mebibytes=1))
    process = subprocess.Popen([*COMMAND, "measure", job], stderr=subprocess.PIPE)
    [paused] = wait_for(lambda: [pid for pid in running(str(job)) if state_of(pid) == "T"])
    ids = {"measure": process.pid, "supervisor": parent_of(paused)}
    for victim in victims:
        os.kill(ids[victim], signal.SIGSTOP)
    for victim in victims:
        os.kill(ids[victim], signal.SIGKILL)
    assert b"Traceback" not in process.communicate(timeout=30)[1]
    wait_for(lambda: paused not in running(str(job)), seconds=10)
    if len(victims) == 1:
        wait_for(lambda: not running(str(job)), seconds=10)
    send(running(str(job)), signal.SIGKILL)  # with both gone, nobody ends its worker


def test_for_stops_a_long_job_and_advises(script):
    found = report(script(loader(8, batches=10**6)), "--for", 2)
    assert found["outcome"] == "stopped"
    assert found["recommended_bytes"] >= 1.5 * 8 * 8 * MIB
    assert "stopped" in found["doubts"][0]


def test_for_gives_no_advice_before_the_job_has_used_shared_memory(script):
    job = script("import multiprocessing, time\nlock = multiprocessing.Lock()\ntime.sleep(300)")
    found = report(job, "--for", 0.5)
    assert found["outcome"] == "stopped"
    assert found["recommended_bytes"] is None


def test_a_stop_lets_the_pauses_under_way_finish(script):
    measurer = Measurer(file_job(script(loader(8, batches=10**6))))
    pauses = set()

    def stop_in_the_first_pause(run):
        if run.paused:
            pauses.add(run.status.paused_seconds)  # of those before this one
            measurer.stop()

    measurer.on_progress = stop_in_the_first_pause
    assert measurer.measure().basis.use.peak >= 8 * 8 * MIB
    assert len(pauses) == 3


def stat_of(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return ["gone", 0]


def state_of(pid):
    return stat_of(pid)[0]


def parent_of(pid):
    return int(stat_of(pid)[1])
