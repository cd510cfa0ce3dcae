"""Logs that Elyra's bootstrapper wrote: here and now, or in the pods of real backends."""

import io
import json
import lzma
from pathlib import Path

import pytest

from elyra_shm.logs.facts import WatcherLine
from elyra_shm.logs.reader import LogReader, read_file
from elyra_shm.units import MIB
from tests.support.failing import JOBS, log_of, notebook_logs

BACKEND_LOGS = json.loads(
    lzma.decompress(Path(__file__).with_name("backend_logs.json.xz").read_bytes())
)
NOTEBOOK_LOGS = notebook_logs()
#: The jobs that raise: the exception, its file and line in a script, and the file that is missing.
RAISED = {
    "typo": ("NameError", "fit.py, line 2", None),
    "syntax": ("SyntaxError", "fit.py, line 2", None),
    "module": ("ModuleNotFoundError", "fit.py, line 1", "tools.py"),
    "file": ("FileNotFoundError", "fit.py, line 1", "data/train.csv"),
    "helper": ("ZeroDivisionError", "helper.py, line 2", None),
    "assertion": ("AssertionError", "fit.py, line 2", None),
    "chained": ("OSError", "fit.py, line 4", None),
}


def read(text):
    return read_file(io.BytesIO(text.encode()))


@pytest.fixture
def run_script(s3, tmp_path):
    def run(code, options=(), name="fit.py", **variables):
        return read_file(io.BytesIO(log_of(s3, tmp_path, name, code, options, **variables)))

    return run


@pytest.mark.parametrize("job", RAISED)
def test_a_script_that_raises(run_script, job):
    name, place, missing_file = RAISED[job]
    facts = run_script(*JOBS[job])
    assert (facts.stage, facts.return_code, facts.step_file) == ("job", 1, "fit.py")
    assert (facts.cause.code, facts.cause.may_be_shm) == ("exception", False)
    assert facts.cause.what.startswith(f"{name} at {place}")
    assert facts.cause.missing_file == missing_file
    assert facts.cause.evidence[-1] == facts.last_lines[-1]
    assert "pw1" not in repr(facts)


@pytest.mark.parametrize(
    ("job", "stage", "return_code", "code", "named"),
    [
        ("exit", "job", 2, "exit", "DATA_DIR"),
        ("segfault", "job", -11, "segfault", ""),
        ("killed", "job", -9, "killed", ""),
        ("input", "inputs", None, "input-missing", "prices.csv"),
        ("output", "outputs", 0, "output-missing", "model.pt"),
    ],
)
def test_a_script_that_fails_in_another_way(run_script, job, stage, return_code, code, named):
    facts = run_script(*JOBS[job])
    assert (facts.stage, facts.return_code, facts.cause.code) == (stage, return_code, code)
    assert named in facts.cause.what
    assert facts.also == ()


@pytest.mark.parametrize(
    ("code", "options", "cause"),
    [
        ("pass", ("--cos-directory", "absent"), "archive-missing"),
        ("pass", ("--cos-bucket", "absent"), "bucket-missing"),
        ("pass", ("--inputs", "parts/*.csv"), "input-missing"),
        ("pass", ("--outputs", "model.pt"), "output-missing"),
        ("import os; os.write(1, b'\\xff')", (), "not-utf-8"),
        ("open('train.log')", (), "exception"),
        ("import traceback\ntry: 1/0\nexcept Exception: traceback.print_exc()", (), None),
    ],
)
def test_with_elyras_notices_turned_off(run_script, code, options, cause):
    facts = run_script(code, options, ELYRA_ENABLE_PIPELINE_INFO="false")
    assert (facts.cause and facts.cause.code) == cause


@pytest.mark.parametrize("source", ["log", "notebook"])
@pytest.mark.parametrize("job", [*RAISED, "exit"])
def test_a_notebook_that_raises(job, source):
    name, _, missing_file = RAISED.get(job, ("SystemExit", None, None))
    facts = read(NOTEBOOK_LOGS[job][source])
    assert (facts.stage, facts.cause.code, facts.also) == ("job", "exception", ())
    assert facts.cause.what.startswith(name)
    assert "cell 3" in facts.cause.what
    assert facts.cause.evidence[-1].cell == 3
    assert facts.cause.missing_file == missing_file


@pytest.mark.parametrize(
    ("job", "stage", "code", "named"),
    [
        ("segfault", "job", "died", "cell 3"),
        ("killed", "job", "died", "cell 3"),
        ("input", "inputs", "input-missing", "prices.csv"),
        ("output", "outputs", "output-missing", "model.pt"),
        ("kernel", "job", "no-kernel", " ir"),
    ],
)
def test_a_notebook_that_fails_in_another_way(job, stage, code, named):
    facts = read(NOTEBOOK_LOGS[job]["log"])
    assert (facts.stage, facts.cause.code, facts.also) == (stage, code, ())
    assert named in facts.cause.what


#: By the step's file or name. The others passed.
FAILED_ON_A_BACKEND = {
    "c_fit.py": ("exception", "NameError at c_fit.py, line 2"),
    "typo.py": ("exception", "NameError at typo.py, line 2"),
    "R&D.ipynb": ("exception", "KeyError in cell 2"),
    "uploaded R&D.ipynb": ("exception", "KeyError in cell 2"),
    "greedy.py": ("killed", ""),
    "loader.py": ("shm-full", ""),
    "small.py": ("shm-full", ""),
    "211 MiB": ("shm-full", ""),
    "dec": ("idle", ""),
}


@pytest.mark.parametrize("name", BACKEND_LOGS)
def test_a_log_from_a_real_backend(name):
    run, step = name.split("/")
    cause = read(BACKEND_LOGS[name]).cause
    if step in FAILED_ON_A_BACKEND and run != "kfp-partial":
        code, start = FAILED_ON_A_BACKEND[step]
        assert cause.code == code
        assert cause.what.startswith(start)
    else:
        assert cause is None


@pytest.mark.parametrize(
    ("name", "message", "code"),
    [
        ("odh-endings/greedy.py", "main: OOMKilled (exit code 1)", "oom-killed"),
        ("kfp-endings/typo.py", "main: Error (exit code 1)", "exception"),
        (
            "kfp-evicted/dec",
            'Usage of EmptyDir volume "elyra-shm" exceeds the limit "500M". ',
            "evicted-for-shm",
        ),
    ],
)
def test_the_pods_message_is_weighed_with_its_log(name, message, code):
    reader = LogReader()
    reader.add_status(message)
    reader.add(BACKEND_LOGS[name])
    assert reader.facts().cause.code == code


def test_the_watchers_figures():
    watcher = read(BACKEND_LOGS["kfp-evicted/bin"]).watcher
    assert watcher == WatcherLine(True, 512 * MIB, 512 * MIB, 620_000_000, 25_300_000_000)
    assert read(BACKEND_LOGS["kfp-multi-user/c_fit.py"]).watcher.room is None


@pytest.mark.parametrize("size", [7, 1000])
@pytest.mark.parametrize("name", ["kfp-endings/R&D.ipynb", "odh-endings/small.py"])
def test_the_size_of_the_pieces_changes_nothing(name, size):
    log = BACKEND_LOGS[name]
    reader = LogReader()
    for start in range(0, len(log), size):
        reader.add(log[start : start + size])
        if start % 1000 == 0:
            reader.facts()
    assert reader.facts() == read(log)
