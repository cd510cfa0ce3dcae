"""Which files the scan reads, how it names places in them, and where it stops."""

import json
import os

import pytest

from elyra_shm.hints import files
from elyra_shm.hints.follow import MAX_FILES, FileScan
from tests.support import cli
from tests.support.pipelines import node, pipeline, save

LOADER = "DataLoader(d, num_workers=2)"
DATA = f"""def batches():
    return {LOADER}
def tidy(): pass
class Model:
    def fit(self):
        batches()
def join():
    import torch, ray
    torch.distributed.init_process_group()
"""


def notebook(*cells):
    return json.dumps({"cells": [{"cell_type": "code", "source": cell} for cell in cells]})


def place(path, root=None):
    """Return where the scan finds a loader, or None if it reads everything and finds none."""
    found = FileScan(path, root).run()
    if found.uses:
        return found.uses[0].partition("(")[2].removesuffix(")")
    assert found.gap is None
    return None


def gap(path, root=None):
    found = FileScan(path, root).run()
    assert found.uses == ()
    return found.gap


@pytest.fixture
def write(tmp_path):
    def write(contents):
        for name, text in contents.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return tmp_path / next(iter(contents))

    return write


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("from data import batches\nbatches()", "data.py:2"),
        ("import data as d\nd.Model().fit()", "data.py:2"),
        ("from data import *\nbatches()", "data.py:2"),
        ("import data\ngetattr(data, name)()", "data.py:2"),
        ("from pack import make\nmake()", "pack/inner.py:1"),
        ("import pack.inner\npack.inner.make()", "pack/inner.py:1"),
        ("import eager", "eager.py:1"),
        ("from far import make\nmake()", "src/far.py:1"),
        ("%run ./other.ipynb", "cell 2 of other.ipynb"),
        ("!python -u $HOME/script.py", "script.py:2"),
        ("!bash go.sh", "script.py:2"),
        ("import subprocess, sys\nsubprocess.run([sys.executable, 'script.py'])", "script.py:2"),
        ("import codeflare_sdk\nfrom data import batches\nbatches()", "data.py:2"),
        ("import codeflare_sdk, ray\nfrom data import batches\nray.remote(batches)", None),
        ("from data import batches, tidy, join\ntidy(), join()", None),
        ("import script\nvars(script)\n!cat script.py", None),
        ("from pack import loop, nowhere\nloop(), nowhere()", None),
    ],
)
def test_what_a_node_runs(write, code, expected):
    project = {
        "work/job.ipynb": notebook(code),
        "work/data.py": DATA,
        "work/eager.py": LOADER,
        "work/script.py": f"if __name__ == '__main__':\n    {LOADER}",
        "work/pack/__init__.py": "from .inner import make, loop\nfrom pack.absent import *",
        "work/pack/inner.py": f"def make(): {LOADER}\nfrom . import loop",
        "work/other.ipynb": notebook("x = 1", LOADER),
        "work/go.sh": "set -e\npython3 \\\n  script.py",
        "src/far.py": f"def make(): {LOADER}",
    }
    assert place(write(project)) == expected


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("%%time\nL(d, num_workers=2)", "cell 3"),
        ("%time x = L(d, num_workers=2)", "cell 3"),
        ("!pip install x\nif True:\n    %cd y\n    files = !ls\n    L(d, num_workers=2)", "cell 3"),
        ("pip install torch\r\nL?\r\nL(d, num_workers=2)", "cell 3"),
        (f"%%writefile made.py\n{LOADER}", "cell 3"),
        ("%%bash\npython fit.py --epochs 1 --workers 2", "cell 3"),
        ("%%bash\necho 'L(d, num_workers=2)'", None),
        ("%%sql\nL(d, num_workers=2)", None),
    ],
)
def test_a_notebooks_cells(write, cell, expected):
    sources = ["from torch.utils.data import DataLoader as L", cell.splitlines(True)]
    cells = [{"cell_type": "markdown", "source": LOADER}]
    cells += [{"cell_type": "code", "source": source} for source in sources]
    assert place(write({"job.ipynb": json.dumps({"cells": cells})})) == expected


@pytest.mark.parametrize(("last", "expected"), [("submit()", None), ("!python made.py", "cell 2")])
def test_a_file_that_a_client_writes_counts_only_if_it_is_run_here(write, last, expected):
    cells = "import codeflare_sdk", f"%%writefile made.py\n{LOADER}", last
    assert place(write({"job.ipynb": notebook(*cells)})) == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_the_line_is_named_however_the_file_is_saved(tmp_path, encoding, newline):
    (tmp_path / "job.py").write_text(f"# größe\n!ls \\\n -l\n{LOADER}", encoding, newline=newline)
    assert place(tmp_path / "job.py") == "job.py:4"


@pytest.mark.parametrize(
    ("name", "text", "where", "why"),
    [
        ("a.py", "x = 1\ndef broken(:\n", "a.py:2", "valid Python"),
        ("a.py", "x = 1\0", "a.py:1", "valid Python"),
        ("a.py", "x = " + "a + " * 5000 + "a", "a.py", "complex"),
        ("a.py", "f(0x" + "f" * 5000 + ")", "a.py", "complex"),
        ("a.py", "#" * 100_001, "a.py", "100,000 bytes"),
        ("a.ipynb", notebook("x = 1", "def broken(:"), "cell 2", "valid Python"),
        ("a.ipynb", notebook("!python absent.py"), "cell 1", "absent.py"),
        ("a.ipynb", notebook(*["#" * 50_001] * 2), "a.ipynb", "100,000 characters"),
        ("a.ipynb", "{", "a.ipynb", "JSON"),
        ("a.ipynb", "[]", "a.ipynb", "format 4"),
        ("a.r", "x <- 1", "a.r", "Python script"),
    ],
    ids=lambda value: value[:20],
)
def test_what_was_not_read_is_said(write, name, text, where, why):
    said = gap(write({name: text}))
    assert said.startswith(f"{where} ")
    assert why in said


def test_a_pipe_is_not_opened(tmp_path):
    os.mkfifo(tmp_path / "job.py")
    assert "job.py" in gap(tmp_path / "job.py")


def test_the_files_are_bounded(write):
    chain = {f"m{index}.py": f"import m{index + 1}" for index in range(MAX_FILES + 9)}
    assert f"{MAX_FILES} files" in gap(write(chain))


def test_nothing_is_run(write, tmp_path):
    touch = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    assert place(write({"job.py": f"{touch}import a", "a.py": touch + LOADER})) == "a.py:2"
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("code", ["import link", "import outside", "%run ../outside.py"])
def test_nothing_outside_the_root_is_read(write, tmp_path, code):
    job, root = write({"root/job.py": code, "outside.py": LOADER}), tmp_path / "root"
    (root / "link.py").symlink_to(tmp_path / "outside.py")
    assert FileScan(job).run().uses
    assert not FileScan(job, root).run().uses
    for name in ("link.py", "../absent.py", "no\0name.py"):
        assert "outside" in gap(root / name, root)


def test_a_file_is_read_again_only_when_it_changes(write, monkeypatch):
    job = write({"job.py": "import data\ndata.batches()"})
    assert place(job) is None
    write({"data.py": DATA})
    assert place(job) == "data.py:2"
    write({"data.py": "\n" + DATA})
    assert place(job) == "data.py:3"
    monkeypatch.delattr(files, "read_code")
    assert place(job) == "data.py:3"


def test_the_findings(write, tmp_path):
    write({"a.py": f"\n{LOADER}", "zero.yaml": "num_workers: 0"})
    nodes = node("a", filename="a.py", dependencies=["*.yaml"]), node("b", filename="b.py")
    steps = cli.steps(save(tmp_path / "p.pipeline", pipeline(*nodes)))
    (found,), (missing,) = steps["a"]["findings"], steps["b"]["findings"]
    assert (found["code"], missing["code"]) == ("likely-needs-shm", "code-not-read")
    assert "a.py:2" in found["message"]
    assert "b.py" in missing["message"]
