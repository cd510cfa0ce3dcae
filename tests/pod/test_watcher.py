"""What the watcher says and stores, for jobs in a small private /dev/shm."""

import json
import os
import signal
import subprocess
from pathlib import Path

import jsonschema
import pytest

from elyra_shm.installed import schema
from elyra_shm.pod import watcher
from tests.support.parts import needs_namespaces
from tests.support.reports import CREDENTIALS, MIB
from tests.support.watched import IMAGE_PYTHON, Step, small_shm, with_bucket
from tests.support.workbench import wait_for

# `take` allocates as PyTorch does. `seen` waits until the watcher has started, and has looked.
TOOLS = """
import glob, os, sys, time
def take(name, mib):
    file = os.open(f"/dev/shm/{name}", os.O_CREAT | os.O_RDWR)
    os.ftruncate(file, mib << 20)
    try:
        os.posix_fallocate(file, 0, mib << 20)
    except OSError:
        return
    os.unlink(f"/dev/shm/{name}")
    return file
def is_our_shm(path):
    try:
        return os.path.samefile(path, "/dev/shm")
    except OSError:
        return False
def seen():
    while not any(map(is_our_shm, glob.glob("/proc/*/fd/[4-9]"))):
        time.sleep(0.05)
    time.sleep(0.4)
"""


@pytest.fixture
def step(tmp_path, s3):
    needs_namespaces()
    return lambda job: Step(tmp_path, TOOLS + job, with_bucket(s3))


def test_a_run_that_passes_is_reported_with_no_secret_and_no_output(step):
    passing = step("file = take('a', 6); print('private text'); seen(); os.close(file)")
    [line] = passing.run(*small_shm("16m")).said
    assert line.startswith("elyra-shm: ok: /dev/shm peaked at 6 MiB of 16 MiB, RAM at ")
    [report] = passing.reports()
    jsonschema.validate(report, schema("usage-report"))
    assert set(report) == set(schema("usage-report")["required"])
    expected = {"run": "run-7", "outcome": "ok", "exit_status": 0, "next_seconds": None}
    expected |= {"size_bytes": 16 * MIB, "peak_bytes": 6 * MIB, "refused_bytes": 0}
    assert {name: report[name] for name in expected} == expected
    assert max(report["curve"]) == 6 * MIB
    assert report["ram_peak_bytes"] > 6 * MIB
    for text in ("private", *CREDENTIALS.values()):
        assert text not in json.dumps(report)


@pytest.mark.parametrize(
    ("job", "outcome", "words"),
    [
        ("take('a', 40); sys.exit(1)", "out-of-shm", "40 MiB was refused"),
        ("take('a', 10); seen(); take('b', 10)", "out-of-shm", "memory to 32Mi or more"),
        ("take('a', 16); seen(); sys.exit(1)", "out-of-shm", "16 MiB of 16 MiB"),
        ("take('a', 16); seen()", "ok", "16 MiB of 16 MiB"),
        ("take('a', 15); seen(); sys.exit(1)", "failed", "/dev/shm was nearly full"),
        ("take('a', 2); seen(); sys.exit(4)", "failed", "status 4, and no shortage was seen"),
        ("open('/dev/shm/sparse', 'w').truncate(4 << 20); seen()", "ok", "0 B of 16 MiB"),
    ],
)
def test_how_a_run_ended(step, job, outcome, words):
    ended = step(job)
    line = ended.run(*small_shm("16m")).said[-1]
    assert line.startswith(f"elyra-shm: {outcome}: ")
    assert words in line
    assert [report["outcome"] for report in ended.reports()] == [outcome]


def test_a_shortage_is_logged_and_stored_at_once_and_survives_a_kill(step):
    hung = step("take('a', 10); take('b', 10); time.sleep(60)")
    process = hung.start(*small_shm("16m"))
    try:
        line = process.stderr.readline()
        wait_for(lambda: [r for r in hung.reports() if r["outcome"] == "out-of-shm"])
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        hung.finish(process)
    assert line == (
        "elyra-shm: /dev/shm refused an allocation of 10 MiB, with a peak of 10 MiB of 16 MiB. "
        "Raise the step's shared memory to 32Mi or more.\n"
    )
    [report] = hung.reports()
    assert report["refused_bytes"] == 10 * MIB
    assert report["next_seconds"] > report["seconds"]


@pytest.mark.parametrize(
    ("job", "work", "expected"),
    [
        ("take('a', 10); take('b', 10)", 0, ["refused an allocation", "It has probably hung"]),
        ("take('a', 15)", 0, ["is nearly full", "If it has hung"]),
        ("take('a', 15)", 0.8, ["is nearly full"]),
        ("take('a', 10)", 0, []),
    ],
)
def test_a_job_stands_still_only_if_it_is_idle_after_a_shortage(job, work, expected):
    needs_namespaces()
    # The job is a child that does as it is told, and the seconds are made up.
    code = f"""{TOOLS}
import subprocess, watcher
busy = "import time; input(); t = time.process_time()\\nwhile time.process_time() < t + {work}: pass"
child = subprocess.Popen([sys.executable, "-Sc", busy + "\\nprint(flush=True); input()"], stdin=-1, stdout=-1, bufsize=0)
shm = watcher.Shm()
watch = watcher.Watch(shm, None, child.pid, print)
{job}
for seconds in (1, 2, 3, 4, 40):
    if seconds == 40:
        child.stdin.write(b"\\n"); child.stdout.readline()
    watch.look(seconds, shm.used())
child.kill()
"""  # noqa: E501
    command = [*small_shm("16m"), "-c", 'exec "$0" -Bc "$1"', IMAGE_PYTHON, code]
    said = subprocess.check_output(command, cwd=Path(watcher.__file__).parent, text=True)
    assert len(said.splitlines()) == len(expected), said
    for line, words in zip(said.splitlines(), expected, strict=True):
        assert words in line
