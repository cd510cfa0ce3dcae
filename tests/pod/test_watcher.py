"""What the watcher says and stores, for jobs in a small private /dev/shm."""

import json
import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest

from elyra_shm.installed import schema
from tests.support.jobs import memory_limit
from tests.support.parts import needs_namespaces
from tests.support.reports import CREDENTIALS, MIB
from tests.support.watched import CURE, Step, small_shm, with_bucket
from tests.support.workbench import wait_for

# `take` allocates as PyTorch does. `seen` waits until the watcher has started, and has looked.
TOOLS = """
import ctypes, glob, mmap, os, signal, subprocess, sys, time
def sparse(name, mib):
    file = os.open(f"/dev/shm/{name}", os.O_CREAT | os.O_RDWR)
    os.ftruncate(file, mib << 20)
    return file
def delete(name):
    os.unlink(f"/dev/shm/{name}")
def take(name, mib):
    file = sparse(name, mib)
    try:
        os.posix_fallocate(file, 0, mib << 20)
    except OSError:
        return
    delete(name)
    return file
def is_our_shm(path):
    try:
        return os.path.samefile(path, "/dev/shm")
    except OSError:
        return False
def seen():
    while not any(map(is_our_shm, glob.glob("/proc/*/fd/[4-9]"))):
        time.sleep(0.05)
    time.sleep(1.5)
def eventfd():
    return ctypes.CDLL(None).eventfd(0, 0)
def every_second(act):
    for _ in range(4):
        act()
        time.sleep(1)
"""


@pytest.fixture
def step(tmp_path, s3):
    needs_namespaces()
    return lambda job, **options: Step(tmp_path, TOOLS + job, with_bucket(s3), **options)


def run_side_by_side(folders, s3, jobs, **options):
    """How each job ended in 16 MiB, and its report, by name. Most of their time is waiting."""
    needs_namespaces()
    with_bucket(s3)
    steps = [Step(folders.mktemp("job"), TOOLS + job, s3, **options) for job in jobs.values()]
    with ThreadPoolExecutor(7) as threads:
        results = threads.map(lambda step: (step.run(*small_shm("16m")), *step.reports()), steps)
        return dict(zip(jobs, results, strict=True))


def shm_figures(line):
    return re.findall(r"[\d.]+ (?:[KMG]i)?B", line)


def test_a_run_that_passes_is_reported_with_no_secret_and_no_output(step):
    labels = {"mark": "c0", "digest": "0a1b", "parameters": "", "file": "job.py", "no_cap": False}
    passing = step("take('a', 6); print('private text'); seen()", labels=labels)
    [line] = passing.run(*small_shm("16m")).said
    assert shm_figures(line) == ["6 MiB", "16 MiB"]
    [report] = passing.reports()
    jsonschema.validate(report, schema("usage-report"))
    assert set(report) == set(schema("usage-report")["properties"])
    expected = {"run": "run-7", "outcome": "ok", "exit_status": 0, "next_seconds": None} | labels
    expected |= {"size_bytes": 16 * MIB, "peak_bytes": 6 * MIB, "refused_bytes": 0}
    assert {name: report[name] for name in expected} == expected
    assert max(report["curve"]) == 6 * MIB
    for text in ("private", *CREDENTIALS.values()):
        assert text not in json.dumps(report)


def test_auto_has_no_cap(step):
    [line] = step("take('a', 6); seen()", labels={"no_cap": True}).run(*small_shm("16m")).said
    assert shm_figures(line) == ["6 MiB"]


FAIL = "; raise KeyError"
GIVES_UP = "take('a', 4); take('b', 40); seen(); delete('b'); seen()"
MAPS = "view = mmap.mmap(sparse('a', 40), 0); seen(); delete('a'); seen()"
# The job, its outcome, and the MiB that were refused and that may have been.
ENDINGS = {
    "PyTorch is refused": ("take('torch_1', 40)" + FAIL, "out-of-shm", 40, 40),
    "and the step passes": ("take('a', 9); seen(); take('torch_1', 9)", "out-of-shm", 9, 9),
    "and its file goes": (GIVES_UP.replace("'b'", "'nccl-1'"), "out-of-shm", 40, 40),
    "PyTorch is interrupted": ("sparse('torch_1', 4); sparse('a', 40)", "ok", 0, 40),
    "gives up and fails": (GIVES_UP + FAIL, "out-of-shm", 40, 40),
    "gives up and passes": (GIVES_UP, "ok", 0, 40),
    "sparse": ("sparse('a', 40); seen()", "ok", 0, 40),
    "sparse and fails": ("sparse('a', 40); seen()" + FAIL, "failed", 0, 40),
    "sparse and fits": ("sparse('a', 4); seen()", "ok", 0, 0),
    "written later": ("f = sparse('a', 40); seen(); os.write(f, b'x')", "ok", 0, 0),
    "mapped": (MAPS + FAIL, "failed", 0, 0),
    "SharedMemory": (GIVES_UP.replace("'b'", "'psm_1'") + FAIL, "failed", 0, 0),
    "full": ("take('a', 16); seen()", "ok", 0, 0),
    "full and fails": ("take('a', 15); seen()" + FAIL, "out-of-shm", 0, 0),
}


@pytest.fixture(scope="module")
def endings(tmp_path_factory, s3):
    return run_side_by_side(tmp_path_factory, s3, {name: row[0] for name, row in ENDINGS.items()})


@pytest.mark.parametrize("name", ENDINGS)
def test_how_a_run_ended(endings, name):
    ending, report = endings[name]
    _, outcome, refused, maybe = ENDINGS[name]
    assert ending.codes[-1] == report["outcome"] == outcome
    assert (report["refused_bytes"], report["maybe_refused_bytes"]) == (refused * MIB, maybe * MIB)
    assert (CURE in ending.said[-1]) == (outcome == "out-of-shm")
    assert shm_figures(ending.said[-1])[2:] == ([f"{maybe} MiB"] if maybe else [])
    assert refused or "refused" not in ending.codes


def test_a_shortage_is_logged_and_stored_at_once_and_survives_a_kill(step):
    hung = step("take('a', 10); take('torch_1', 10); time.sleep(60)")
    process = hung.start(*small_shm("16m"))
    try:
        line = process.stderr.readline()
        wait_for(lambda: [r for r in hung.reports() if r["outcome"] == "out-of-shm"])
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        hung.finish(process)
    assert line.startswith("elyra-shm: refused: ")
    assert shm_figures(line) == ["10 MiB", "10 MiB", "16 MiB"]
    assert CURE in line
    [report] = hung.reports()
    assert report["refused_bytes"] == 10 * MIB
    assert report["next_seconds"] > report["seconds"]


WAIT = "; seen(); time.sleep(3)"
BUSY = "timeout 60 sh -c 'until [ -e done ]; do :; done'"
HUNG = {
    "refused": "take('torch_1', 40); time.sleep(60)",
    "nearly full": "take('a', 15); time.sleep(60)",
    "exits with 0": "signal.signal(15, lambda *_: os._exit(0)); take('a', 15); time.sleep(60)",
    # As a notebook's kernel has.
    "heartbeat": "take('a', 15); file = eventfd()\n"
    "while True: os.write(file, b'8 bytes!'); os.read(file, 8); time.sleep(0.5)",
    # Its child outlives it, and holds the step's output.
    "stubborn": "take('a', 15); os.system('trap : TERM; while :; do sleep 60; done')",
}
NOT_HUNG = {
    "room to spare": "take('a', 10)" + WAIT,
    "was full": "file = take('a', 15); time.sleep(0.5); os.close(file)" + WAIT,
    "sparse": "sparse('a', 40)" + WAIT,
    "prints": "take('a', 15); seen(); every_second(lambda: os.write(1, b'8 bytes!'))",
    "writes": "take('a', 15); seen(); every_second(lambda: open('out', 'a').write('.'))",
    "reads": "take('a', 15); seen(); every_second(lambda: open('job.py').read())",
    "busy": f"take('a', 15); subprocess.Popen({BUSY!r}, shell=True){WAIT}; open('done', 'w')",
    "busy daemon": f"take('a', 15); os.system({BUSY + ' &'!r}){WAIT}; open('done', 'w')",
}


@pytest.fixture(scope="module")
def with_setting(tmp_path_factory, s3):
    # On Airflow the job is the shell's own child, so the status is the job's.
    return run_side_by_side(tmp_path_factory, s3, HUNG | NOT_HUNG, stop_hung_after=2, airflow=True)


@pytest.mark.parametrize("name", HUNG)
def test_a_hung_step_is_ended(with_setting, name):
    ending, report = with_setting[name]
    assert ending.status == report["exit_status"] == 143
    first = ["refused", "hung"] if name == "refused" else ["nearly-full", "idle"]
    assert ending.codes == [*first, "ending", "out-of-shm"]
    assert "stop_hung_after" in ending.said[-1]
    assert report["ended_as_hung"]
    assert report["stood_still"]


@pytest.mark.parametrize("name", NOT_HUNG)
def test_a_step_that_is_busy_or_has_room_is_not_ended(with_setting, name):
    ending, report = with_setting[name]
    assert ending.status == 0
    assert not report["ended_as_hung"]


def test_a_hung_step_fails_under_bash_too(step):
    hung = step(HUNG["exits with 0"], stop_hung_after=1)
    ending = hung.run(*small_shm("16m", shell="bash"))
    assert (ending.status, ending.codes[-1]) == (143, "out-of-shm")


def test_a_spike_of_ram_between_looks_is_in_the_peak(step):
    # The watcher is stopped meanwhile, so that only the kernel can have seen it.
    spike = step("""
seen()
[watcher] = {int(p.split("/")[2]) for p in glob.glob("/proc/*/fd/[4-9]") if is_our_shm(p)}
os.kill(watcher, signal.SIGSTOP)
len(b"x" * (300 << 20))
os.kill(watcher, signal.SIGCONT)
""")
    with memory_limit(1024 * MIB) as limited:
        spike.run(*limited, *small_shm("16m"))
    assert 300 * MIB < spike.reports()[0]["ram_peak_bytes"] < 380 * MIB


def test_a_short_step_s_peak_is_no_less_than_python_needs(step):
    short = step("import resource; print(resource.getrusage(0).ru_maxrss)")
    with memory_limit(1024 * MIB) as limited:
        kib = int(short.run(*limited, *small_shm("16m")).stdout)
    assert short.reports()[0]["ram_peak_bytes"] >= 0.9 * kib * 1024
