"""What the scan finds across the files of a project, and where it stops."""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from elyra_shm.hints import sources, worker
from elyra_shm.hints.project import MAX_FILES
from elyra_shm.hints.steps import scan_file
from elyra_shm.step import CodeScan
from tests.support import cli
from tests.support.pipelines import node, pipeline, save

LOADER = "DataLoader(d, num_workers=2)"
DATA = f"""def batches():
    return {LOADER}
def tidy(): pass
ready = {LOADER}
class Model:
    def fit(self):
        {LOADER}
    def predict(self): pass
class Module(LightningDataModule):
    def train_dataloader(self):
        return {LOADER}
if __name__ == "__main__":
    {LOADER}
"""
FIT = "cli.add_argument('-j', '--jobs', default={})\nDataLoader(d, num_workers=args.jobs)"
FROM_FILE = "cfg = load({})\nDataLoader(d, num_workers=cfg['jobs'])"


def notebook(*cells):
    return json.dumps({"cells": [{"cell_type": "code", "source": cell} for cell in cells]})


def found_at(place):
    return CodeScan((f"data loader workers ({place})",) if place else ())


@pytest.fixture
def write(tmp_path):
    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return tmp_path / next(iter(files))

    return write


@pytest.mark.parametrize(
    ("code", "place"),
    [
        ("from data import batches\nbatches()", "data.py:2"),
        ("import data as d\nd.batches()", "data.py:2"),
        ("from data import *\nbatches()", "data.py:2"),
        ("import data\ngetattr(data, name)()", "data.py:2"),
        ("from data import ready\nlist(ready)", "data.py:4"),
        ("from data import Model\nmodel = Model()\nmodel.fit()", "data.py:7"),
        ("from data import Module\ntrainer.fit(net, Module())", "data.py:11"),
        ("from pack import make\nmake()", "pack/inner.py:1"),
        ("import sys\nsys.path.append('lib')\nimport far\nfar.make()", "lib/far.py:1"),
        ("%run data.py", "data.py:13"),
        ("%run ./other.ipynb", "cell 2 of other.ipynb"),
        ("!python -u -m data", "data.py:13"),
        ("%cd lib\n!python far.py", "lib/far.py:1"),
        ("!bash go.sh", "data.py:13"),
        (
            "import subprocess, sys\nsubprocess.run([sys.executable, HERE / 'data.py'])",
            "data.py:13",
        ),
        ("exec(open('data.py').read())", "data.py:13"),
        ("import data\ndata.tidy()", None),
        ("from data import batches, ready, tidy\ntidy()", None),
        ("from data import Model\nModel().predict()", None),
        ("from pack import loop\nloop()", None),
        ("!cat data.py", None),
    ],
)
def test_what_a_node_runs(write, code, place):
    files = {
        "job.ipynb": notebook(code),
        "data.py": DATA,
        "pack/__init__.py": "from .inner import make\nfrom .inner import loop",
        "pack/inner.py": f"def make(): {LOADER}\nfrom . import loop",
        "lib/far.py": f"def make(): {LOADER}",
        "other.ipynb": notebook("x = 1", LOADER),
        "go.sh": "set -e\nSCRIPT=data.py\npython3 \\\n  $SCRIPT",
    }
    assert scan_file(write(files)) == found_at(place)


@pytest.mark.parametrize("use", ["!python made.py", "import made"])
def test_a_file_that_the_notebook_writes(write, use):
    job = write({"job.ipynb": notebook("x = 1", f"%%writefile made.py\n{LOADER}", use)})
    assert scan_file(job) == found_at("cell 2")


@pytest.mark.parametrize(
    ("default", "flags", "place"),
    [(4, "", "fit.py:2"), (4, "--jobs 0", None), (4, "-j 0", None), (0, "--jobs=2", "fit.py:2")],
)
def test_a_flag_overrides_the_scripts_default(write, default, flags, place):
    job = write({"job.ipynb": notebook(f"!python fit.py {flags}"), "fit.py": FIT.format(default)})
    assert scan_file(job) == found_at(place)


@pytest.mark.parametrize("count", [0, 4])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("c.yaml", "data:\n  jobs: %d # or 8"),
        ("c.json", '{"a":{"jobs":%d}}'),
        ("c.toml", "jobs=%d"),
    ],
)
def test_a_count_in_a_config_file(write, name, text, count):
    job = write({"job.py": FROM_FILE.format(repr(name)), name: text % count})
    assert scan_file(job) == found_at(count and "job.py:2")


def test_the_steps_own_setting_overrides_a_modules(write):
    module = "def config():\n    c.jobs = 4\ndef fit(c):\n    DataLoader(d, num_workers=c.jobs)"
    job = write({"job.py": "from m import *\nc = config()\nc.jobs = 0\nfit(c)", "m.py": module})
    assert scan_file(job) == CodeScan()


def test_a_config_file_that_is_only_named_as_a_dependency(write):
    job = write({"job.py": FROM_FILE.format("path"), "conf/a/c.yaml": "jobs: 0"})
    assert scan_file(job) == found_at("job.py:2")
    assert scan_file(job, ("conf",)) == CodeScan()


@pytest.mark.parametrize(
    ("code", "place"),
    [
        ("import far\nfar.make()", "lib/far.py:1"),
        ("import os\nos.system(f'python {script}')", "lib/far.py:1"),
        ("print('it only came along')", None),
    ],
)
def test_code_among_the_dependencies(write, code, place):
    job = write({"job.py": code, "lib/far.py": f"def make(): {LOADER}"})
    assert scan_file(job, ("lib/*.py",)) == found_at(place)


def test_a_package_at_the_top_of_the_project(write):
    files = {"notebooks/a/job.py": "from src.data import batches\nbatches()", "src/data.py": DATA}
    assert scan_file(write(files | {"setup.py": ""})) == found_at("src/data.py:2")


def test_nothing_is_run_or_imported(write, tmp_path):
    touch = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    job = write({"job.py": f"{touch}import helper_x", "helper_x.py": touch + LOADER})
    assert scan_file(job) == found_at("helper_x.py:2")
    assert not (tmp_path / "ran").exists()
    assert "helper_x" not in sys.modules


@pytest.mark.parametrize("code", ["import link", "import outside", "%run ../outside.py"])
def test_nothing_outside_the_root_is_read(write, tmp_path, code):
    job = write({"root/job.py": code, "outside.py": LOADER})
    (tmp_path / "root/link.py").symlink_to(tmp_path / "outside.py")
    assert scan_file(job).uses
    assert not scan_file(job, root=tmp_path / "root").uses


def test_a_pipe_is_not_opened(tmp_path):
    os.mkfifo(tmp_path / "job.py")
    assert scan_file(tmp_path / "job.py").gap == "job.py is not a file"


def test_the_files_are_bounded(write):
    chain = {f"m{index}.py": f"import m{index + 1}" for index in range(MAX_FILES + 1)}
    assert f"more than {MAX_FILES} files" in scan_file(write(chain)).gap


def test_a_change_in_any_file_is_seen(write):
    job = write({"job.py": "import data\ndata.batches()"})
    assert scan_file(job) == CodeScan()
    write({"data.py": DATA})
    assert scan_file(job) == found_at("data.py:2")
    write({"data.py": "def batches(): pass"})
    assert scan_file(job) == CodeScan()


def test_a_large_project_is_scanned_in_another_process(write, monkeypatch, tmp_path):
    job = write({"job.py": "import data\n" + "#\n" * 200_000, "data.py": LOADER})
    monkeypatch.chdir(write({"pickle.py": "raise SystemExit"}).parent)
    monkeypatch.syspath_prepend("")
    monkeypatch.setattr(sources, "source_of", None)
    assert scan_file(job) == found_at("data.py:1")
    write({"data.py": ""})
    assert scan_file(job) == CodeScan()


def test_a_worker_that_dies_is_replaced():
    process = worker.Worker()
    assert process.run(partial(os._exit, 1)) is None
    assert process.run(os.getppid) == os.getpid()
    process.run(partial(os._exit, 0))


def test_a_server_reads_no_code_in_its_own_process(write, tmp_path, monkeypatch):
    monkeypatch.delattr(sources, "source_of")
    assert scan_file(write({"job.py": f"\n{LOADER}"}), root=tmp_path) == found_at("job.py:2")


def test_each_file_is_read_once(write, tmp_path, monkeypatch):
    write({"a.py": "import data", "b.py": "import data ", "data.py": "x = f(1)\n" * 3000})
    read, source_of = [], sources.source_of
    monkeypatch.setattr(sources, "source_of", lambda *a: read.append(a[0]) or source_of(*a))
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(scan_file, [tmp_path / "a.py", tmp_path / "b.py"] * 3))
    assert len(read) == 3


@pytest.mark.parametrize(
    ("name", "text", "code", "words"),
    [
        ("a.py", f"\n{LOADER}", "likely-needs-shm", "uses data loader workers (a.py:2)"),
        ("a.py", LOADER, "likely-needs-shm", "to auto and run it once"),
        ("a.py", None, "code-not-read", "a.py is missing"),
        ("a.ipynb", "{", "code-not-read", "a.ipynb is not valid JSON"),
        ("a.r", "x <- 1", "code-not-read", "a.r is not a Python script or a notebook"),
    ],
)
def test_the_finding(write, tmp_path, name, text, code, words):
    if text:
        write({name: text})
    path = save(tmp_path / "p.pipeline", pipeline(node("step", filename=name)))
    (finding,) = cli.steps(path)["step"]["findings"]
    assert (finding["code"], finding["severity"]) == (code, "hint")
    assert words in finding["message"]
