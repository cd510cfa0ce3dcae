import json
import subprocess
import sys
import urllib.request

import pytest

from tests.support.cli import COMMAND
from tests.support.jobs import MIB, memory_limit, on_a_workbench, oom_kills, report
from tests.support.workbench import wait_for

# 100 MiB that four forked workers share, 50 MiB of /dev/shm, and 100 MiB of page cache.
FORKING = """
import mmap, multiprocessing, tempfile, time
own = b"x" * (100 << 20)
with tempfile.TemporaryFile(dir="/dev/shm") as shm, tempfile.TemporaryFile(dir="/var/tmp") as disk:
    shm.write(memoryview(own)[: 50 << 20])
    disk.write(own)
    disk.flush()
    mmap.mmap(disk.fileno(), 0, flags=mmap.MAP_SHARED | mmap.MAP_POPULATE)[0]
    with multiprocessing.get_context("fork").Pool(4) as pool:
        pool.map(time.sleep, [0.5] * 4)
"""
GREEDY = {
    "shm": "file = open('/dev/shm/greedy', 'wb')\nwhile True: file.write(bytes(4 << 20))",
    "own": "kept = []\nwhile True: kept.append(b'x' * (4 << 20))",
}


def test_ram_counts_each_page_once_with_shared_memory_and_no_page_cache(script):
    job = script(FORKING)
    found = report(job)
    assert 150 * MIB < found["ram_peak_bytes"] < 190 * MIB
    with memory_limit(found["recommended_ram_bytes"]) as prefix:
        assert subprocess.run([*prefix, sys.executable, job]).returncode == 0


def test_the_job_is_the_oom_killer_s_first_choice(script):
    assert report("--", "grep", "-x", "1000", "/proc/self/oom_score_adj")["outcome"] == "ok"


@pytest.mark.parametrize("namespaces", [True, False], ids=["private", "shared"])
def test_a_greedy_job_is_ended_before_the_server_beside_it(script, tmp_path, namespaces):
    folders = {f"JUPYTER_{name}_DIR": str(tmp_path) for name in ("CONFIG", "DATA", "RUNTIME")}
    command = [sys.executable, "-m", "jupyter_server", "--allow-root", "--ip=127.0.0.1", "--port=0"]
    command += ["--IdentityProvider.token=t"]
    with memory_limit(500 * MIB) as limited:
        server = subprocess.Popen(
            [*limited, *command],
            cwd=tmp_path,
            env=folders | {"JUPYTER_NO_CONFIG": "1"},
            stderr=subprocess.DEVNULL,
        )
        try:
            info = tmp_path / f"jpserver-{server.pid}.json"
            url = json.loads(wait_for(lambda: info.exists() and info.read_text()))["url"]
            prefix = limited if namespaces else [*on_a_workbench(4096), *limited]
            for code in GREEDY.values():
                found = report(script(code), prefix=prefix)
                assert found["outcome"] in ("out-of-ram", "out-of-shm")
                assert found["recommended_bytes"] is None
            assert urllib.request.urlopen(f"{url}api/status?token=t", timeout=60).status == 200
            assert oom_kills(limited) == 0
        finally:
            server.kill()
            server.wait()


def test_what_a_greedy_job_held_in_a_shared_room_is_freed(script):
    then_list = ["sh", "-c", '"$@" && exit 9; ls /dev/shm', "sh"]
    with memory_limit(300 * MIB) as limited:
        command = [*on_a_workbench(4096), *limited, *then_list, *COMMAND, "measure", "--json"]
        output = subprocess.check_output([*command, script(GREEDY["shm"])], text=True)
    assert json.loads(output)["outcome"] == "out-of-ram"  # and no file is listed after it
