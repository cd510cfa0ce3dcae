import gzip
import io
import json
import subprocess
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from elyra_shm.errors import BadContent
from elyra_shm.logs.facts import Line
from elyra_shm.logs.reader import LogReader, read_file
from elyra_shm.units import MIB
from tests.support import cli
from tests.support.log_lines import CERTAIN, ELYRA

TORCH = CERTAIN["pytorch"][0]
VLLM = CERTAIN["vllm"][0]
BUS = "RuntimeError: DataLoader worker (pid 9) is killed by signal: Bus error."


@pytest.fixture
def log(tmp_path):
    def write(content):
        (path := tmp_path / "step.log").write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
        return path

    return write


@pytest.fixture
def explain(log):
    return lambda content: json.loads(cli.ok("explain", "--json", log(content)))


def test_a_notebooks_error_is_quoted_from_its_own_line(explain):
    debug = f"[D 13:26:59.440] content: {{'traceback': {['a frame'] * 99 + [BUS]}}}"
    assert explain(f"{debug}\n{BUS}\n")["evidence"] == [{"line": 2, "text": BUS}]


@pytest.mark.parametrize("program", [name for name in CERTAIN if "on disk" not in name])
def test_each_programs_shortage_is_found_above_elyras_last_line(explain, program):
    line, asked = CERTAIN[program]
    assert explain(ELYRA.format(line)) == {
        "cause": "out-of-shm",
        "certain": True,
        "needed_bytes": asked,
        "evidence": [{"line": 3, "text": line}],
    }


@pytest.mark.parametrize(
    ("line", "cause", "certain"),
    [
        (BUS, "out-of-shm", False),
        ("Reason: OOMKilled", "out-of-ram", True),
        ("Killed", "out-of-ram", False),
        ("CUDA out of memory.", "other", True),
        ("KeyError: 'label'", "other", False),
        ("all is well", "unknown", False),
    ],
)
def test_the_cause_as_json(explain, line, cause, certain):
    found = explain(line)
    assert (found["cause"], found["certain"]) == (cause, certain)


@pytest.mark.parametrize(
    "content",
    [
        f"one\r\n{VLLM}\r\n".encode("utf-8-sig"),
        f"one\r\n{VLLM}\r\n".encode("utf-16"),
        b"\0\0\xff\xfe\n" + VLLM.encode(),
        "one\n" + VLLM.replace(" ", "\N{NO-BREAK SPACE}"),
        f"one\n[pod/fit-1/main] 2026-03-01T10:00:00.5Z {VLLM}",
        f"one\n2026-03-01T10:00:00.5Z stderr F {VLLM}",
        "one\n" + json.dumps({"log": f"{VLLM}\n", "stream": "stderr"}).replace("/", "\\u002f"),
        f"one\n 1%|#\r 2%|##\r{VLLM}\r 3%|###",
        "one\n\x1b[1;31m" + VLLM.replace("160", "\x1b[0m160"),
    ],
)
def test_a_log_as_it_is_saved(explain, content):
    assert explain(content)["evidence"] == [{"line": 2, "text": VLLM}]


@pytest.mark.parametrize("before", [0, 2990, 3990, 2**18 - 20, 2**19 + 7])
@pytest.mark.parametrize("filler", ["x", "\n"])
def test_a_message_is_found_wherever_it_falls(explain, before, filler):
    found = explain(f"{filler * before} {VLLM} {filler * 9000}")
    assert found["needed_bytes"] == 160 * MIB
    assert found["evidence"][0]["line"] == 1 + (filler * before).count("\n")
    assert VLLM in found["evidence"][0]["text"]


def notebook(**options):
    error = {"output_type": "error", "ename": "RuntimeError", "evalue": TORCH}
    error["traceback"] = ["\x1b[0;32m----> 1\x1b[0m fit()", f"\x1b[0;31mError\x1b[0m: {TORCH}"]
    cells = [
        {"cell_type": "markdown", "source": ["If it is OOMKilled, add RAM."]},
        {"cell_type": "code", "source": ["fit()  # too many open files?"], "outputs": [error]},
    ]
    return json.dumps({"cells": cells, "nbformat": 4}, **options)


@pytest.mark.parametrize("indent", [None, 1])
def test_a_notebook_is_judged_by_its_outputs_alone(indent):
    facts = read_file(io.BytesIO(notebook(indent=indent).encode()))
    assert facts.cause.evidence == (Line(0, f"RuntimeError: {TORCH}", cell=2),)
    assert facts.also == ()


@pytest.mark.parametrize(
    "cell", [1, {"outputs": 1}, {"metadata": 1, "outputs": [1, {"text": 1, "data": 1, "ename": 1}]}]
)
def test_a_notebook_of_the_wrong_shape_shows_nothing(cell):
    assert read_file(io.BytesIO(json.dumps({"cells": [cell]}).encode())).cause is None


def test_a_notebook_that_is_cut_short_is_read_as_a_log(explain):
    assert explain(notebook(indent=1).replace("OOMKilled", "")[:-30])["cause"] == "out-of-shm"


def test_standard_input_and_no_elyra():
    code = "import sys; sys.modules['elyra'] = None; " + cli.COMMAND[-1]
    command = [*cli.COMMAND[:-1], code, "explain", "--json"]
    assert json.loads(subprocess.check_output(command, input=VLLM.encode()))["certain"]


@pytest.mark.parametrize("content", [gzip.compress(b"x", mtime=0), b"\x7fELF\0\0 error: usage"])
def test_a_file_that_is_no_log_is_refused(log, content):
    with pytest.raises(BadContent):
        read_file(io.BytesIO(content))
    assert "step.log" in cli.refusal("explain", log(content))


def test_a_file_that_cannot_be_read_is_named(tmp_path):
    assert "absent.log" in cli.refusal("explain", tmp_path / "absent.log")
    assert tmp_path.name in cli.refusal("explain", tmp_path)


def test_a_log_cannot_drive_the_terminal(log):
    assert r"\x1b]0;title\x07" in cli.ok("explain", log("Bus error \x1b]0;title\x07"))


def test_the_end_of_a_log_keeps_its_numbers():
    reader = LogReader(first_line=900)
    reader.add(f"one\n{VLLM}")
    assert reader.facts().cause.evidence == (Line(901, VLLM),)


@pytest.mark.parametrize("piece", [b"x" * 999 + b"\n", b"x" * 1000, b"x" * 999 + b"\r"])
def test_memory_does_not_grow_with_the_log(piece):
    file = io.BytesIO(piece * 6000 + VLLM.encode())
    tracemalloc.start()
    found = read_file(file).cause
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.certain
    assert peak < 4 * MIB


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.binary(), st.binary())
def test_bad_bytes_hide_nothing(before, after):
    file = io.BytesIO(b"\n".join([b"", before, VLLM.encode(), after]))
    (line,) = read_file(file).cause.evidence
    assert line[:2] == (3 + before.count(b"\n"), VLLM)
