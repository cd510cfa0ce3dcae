import gzip
import io
import json
import subprocess
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from elyra_shm.explain.diagnosis import diagnose
from elyra_shm.explain.logs import lines_of
from elyra_shm.units import MIB
from tests.support import cli
from tests.support.log_lines import CERTAIN, ENOSPC, HARMLESS, KILLED, LIKELY, LOOK_ALIKES

TORCH, VLLM, NCCL, RAY = (CERTAIN[k][0] for k in ("pytorch", "vllm", "nccl 2.18", "ray on disk"))
BUS = "RuntimeError: DataLoader worker (pid 9) is killed by signal: Bus error."
GPU = "torch.OutOfMemoryError: CUDA out of memory."
SHORT_WRITE = "OSError: 52428800 requested and 8388592 written"
NEARLY_FULL = "elyra-shm: /dev/shm is nearly full: 120 MiB of 128 MiB."
PASSED = "elyra-shm: ok: /dev/shm peaked at 120 MiB of 128 MiB, RAM at 410 MiB."
ELYRA = """\
[I 10:02:09.001] 'p':'fit' - executing python script using 'python3 fit.py' to 'fit.log'
[E 10:02:11.511] Output: Traceback (most recent call last):
{}
[E 10:02:11.512] Return code: 1
subprocess.CalledProcessError: Command '['python3', 'fit.py']' returned non-zero exit status 1.
FileNotFoundError: [Errno 2] No such file or directory: 'fit.log'
"""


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


@pytest.mark.parametrize("program", CERTAIN)
def test_each_programs_shortage_is_found_above_elyras_last_line(explain, program):
    line, asked = CERTAIN[program]
    assert explain(ELYRA.format(line)) == {
        "cause": "out-of-shm",
        "certain": True,
        "needed_bytes": asked,
        "evidence": [{"line": 3, "text": line}],
    }


@pytest.mark.parametrize(
    ("lines", "cause", "certain"),
    [
        *(([line], "out-of-shm", False) for line in LIKELY),
        *(([line], "out-of-ram", True) for line in KILLED),
        *(([line], "other", True) for line, _ in LOOK_ALIKES),
        ([line for line in HARMLESS if "Error:" not in line], "unknown", False),
        ([], "unknown", False),
        (["KeyError: 'label'"], "other", False),
        (["RuntimeError: DataLoader worker (pid(s) 9) exited unexpectedly"], "out-of-ram", False),
        (["DistBackendError: NCCL error in: x.cpp:1, unhandled system error"], "unknown", False),
        ([BUS, "Sending process 7 closing signal SIGKILL"], "out-of-shm", False),
        ([BUS, "DeadKernelError: Kernel died"], "out-of-shm", False),
        (["  np.save('/dev/shm/a', a)", SHORT_WRITE], "out-of-shm", False),
        (["  np.save('/data/a', a)", SHORT_WRITE], "other", False),
        (["KeyError: 'label'", "elyra-shm: out-of-shm: any words"], "out-of-shm", False),
        ([BUS, "elyra-shm: out-of-shm: any words"], "out-of-shm", True),
        ([GPU, BUS], "out-of-shm", False),
        ([GPU, "Killed"], "other", True),
        ([f"OSError: {ENOSPC}: '/data/x'", f"OSError: {ENOSPC}"], "other", True),
        ([TORCH, "RuntimeError: received 0 items of ancdata"], "out-of-shm", True),
        ([TORCH, "Reason: OOMKilled"], "out-of-ram", True),
        ([RAY, "KeyError: 'label'"], "out-of-shm", False),
        ([RAY, GPU], "other", True),
        ([NEARLY_FULL, BUS], "out-of-shm", True),
        ([NEARLY_FULL, "KeyError: 'label'"], "out-of-shm", False),
        ([NEARLY_FULL, "KeyError: 'caught'", PASSED], "unknown", False),
        (["---> 12 os.kill(pid, signal.SIGKILL)", "     13 # Bus error?"], "unknown", False),
    ],
)
def test_the_verdict(explain, lines, cause, certain):
    found = explain(ELYRA.format("\n".join(lines)))
    assert found["cause"] == cause
    assert found["certain"] == certain


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (TORCH, "elyra-shm set PIPELINE auto --node fit.py"),
        (NCCL, "elyra-shm set PIPELINE auto --node fit.py"),
        (VLLM, "elyra-shm set PIPELINE auto --node fit.py"),
        (CERTAIN["watcher"][0], "elyra-shm set PIPELINE auto --node fit.py"),
        (CERTAIN["watcher 0.2"][0], "elyra-shm set PIPELINE auto --node fit.py"),
        (BUS, "Probably /dev/shm was too small"),
        ("DeadKernelError: Kernel died", "/dev/shm was full, or else RAM ran out"),
        ("The node was low on resource: memory.", "Raise the step's RAM request"),
        # At 89% of its limit, as the watchers of 0.2 and of today say it.
        (f"{PASSED[:-8]}849 MiB of 954 MiB.", "raise its RAM limit to 2 GB"),
        (f"{PASSED[:-8]}0.89 GB of 1 GB.", "raise its RAM limit to 2 GB"),
        (BUS, f"line 3: {BUS}"),
        ("elyra-shm: RAM is nearly used up: 9 GiB", "Probably the step ran out of RAM"),
        ("Killed", "kubectl describe pod"),
        ("Reason: OOMKilled", "give it more RAM"),
        (f"{TORCH}\n{GPU}", "also shows that the GPU ran out of memory (line 4)"),
        ("KeyError: 'label'", "line 3: KeyError: 'label'"),
        ("RuntimeError: NCCL Error 2: unhandled system error", "NCCL_DEBUG=WARN"),
        ("Bus error \x1b]0;title\x07", r"Bus error \x1b]0;title\x07"),
    ],
)
def test_in_words(log, line, words):
    assert words in cli.ok("explain", log(ELYRA.format(line)))


def test_a_whole_need_beats_a_larger_allocation(explain):
    assert explain(f"{VLLM}\n{NCCL.replace('9637892', '999999999')}")["needed_bytes"] == 160 * MIB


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
    assert found["evidence"][0]["line"] == 1 + before * (filler == "\n")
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
def test_a_notebook_is_judged_by_its_outputs_alone(log, explain, indent):
    text = notebook(indent=indent)
    number = text[: text.rindex(TORCH)].count("\n") + 1
    assert explain(text)["evidence"] == [{"line": number, "text": f"Error: {TORCH}"}]
    assert f"cell 2, line {number}: " in cli.ok("explain", log(text))


def test_a_notebook_that_is_cut_short_is_read_as_a_log(explain):
    assert explain(notebook(indent=1).replace("OOMKilled", "")[:-30])["cause"] == "out-of-shm"


def test_standard_input_and_no_elyra():
    code = "import sys; sys.modules['elyra'] = None; " + cli.COMMAND[-1]
    command = [*cli.COMMAND[:-1], code, "explain", "--json"]
    assert json.loads(subprocess.check_output(command, input=VLLM.encode()))["certain"]


def test_refusals(log, tmp_path):
    assert "absent.log: cannot read it" in cli.refusal("explain", tmp_path / "absent.log")
    assert "Is a directory" in cli.refusal("explain", tmp_path)
    assert "step.log: it is an archive" in cli.refusal("explain", log(gzip.compress(b"x")))
    assert "it is a binary file" in cli.refusal("explain", log(b"\x7fELF\0\0 error: usage"))


@pytest.mark.parametrize("line", ["Killed", "DeadKernelError: Kernel died", "MemoryError"])
def test_a_guess_does_not_rule_out_shared_memory(log, line):
    assert "To rule out /dev/shm, set the step's shared memory to auto" in cli.ok(
        "explain", log(line)
    )


@pytest.mark.parametrize("piece", [b"x" * 999 + b"\n", b"x" * 1000, b"x" * 999 + b"\r"])
def test_memory_does_not_grow_with_the_log(piece):
    file = io.BytesIO(piece * 12_000 + VLLM.encode())
    tracemalloc.start()
    found = diagnose(lines_of(file))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.certain
    assert peak < 4 * MIB


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.binary(), st.binary())
def test_bad_bytes_hide_nothing(before, after):
    file = io.BytesIO(b"\n".join([b"", before, VLLM.encode(), after]))
    (line,) = diagnose(lines_of(file)).evidence
    assert line[:2] == (3 + before.count(b"\n"), VLLM)
