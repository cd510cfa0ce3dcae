import pytest

from elyra_shm.measure import measurer
from elyra_shm.measure.jobs import file_job
from elyra_shm.measure.measurer import Measurer
from elyra_shm.measure.output import Output
from elyra_shm.size import Size
from tests.support import cli
from tests.support.jobs import MIB, holding, notebook, outcomes, report
from tests.support.parts import needs_torch

ROOM = "import os, shutil, sys, time\nroom = shutil.disk_usage('/dev/shm').free >> 20\n"
# Its one request is larger than a small room, so that there is nothing to sample.
IS_REFUSED = f"""{ROOM}
try:
    if room < 200:
        file = os.open("/dev/shm/torch_1", os.O_CREAT | os.O_RDWR)
        os.ftruncate(file, 200 << 20)  # as PyTorch does
        os.posix_fallocate(file, 0, 200 << 20)
except OSError:
    {{then}}
"""
HANGING_LOADER = """
import torch
data = [torch.zeros(1) for _ in range(2)]
grow = lambda item: torch.ones(25 << 20)
list(torch.utils.data.DataLoader(data, batch_size=None, num_workers=1, collate_fn=grow))
"""
SHORT_MAPPED_FILE = """
import mmap, tempfile
file = tempfile.TemporaryFile()
file.truncate(1 << 20)
view = mmap.mmap(file.fileno(), 0)
file.truncate(0)
view[5000]
"""
WANTS_600 = "Insufficient space in /dev/shm: 600 MiB required, 64 MiB free."
FELL_BACK = "The object store is using /tmp instead of /dev/shm because /dev/shm has only 9 bytes"
SURVIVES_AN_ERROR = "try: 1 / 0\nexcept Exception: import traceback; traceback.print_exc()"


def test_a_job_that_fails_only_under_a_cap_lacked_shm_whatever_it_printed(script):
    found = report(script(ROOM + "assert room > 200, 'bad label'"), "--verify")
    assert outcomes(found) == [("64Mi", "out-of-shm"), ("128Mi", "out-of-shm"), ("256Mi", "ok")]
    assert found["recommended_bytes"] == 256 * MIB
    assert found["verified"]


def test_a_refused_allocation_counts_though_the_job_passes_and_its_size_is_used(script):
    found = report(script(IS_REFUSED.format(then="pass")), "--verify")
    assert outcomes(found) == [("64Mi", "out-of-shm"), ("320Mi", "ok")]


def test_a_refused_allocation_counts_whatever_error_follows(script):
    job = script(IS_REFUSED.format(then="pass") + "raise RuntimeError('timed out')")
    assert outcomes(report(job, "--try", "64Mi")) == [("64Mi", "out-of-shm")]


def test_the_size_in_a_message_is_used(script):
    job = script(ROOM + f"room < 600 and sys.exit({WANTS_600!r})")
    assert outcomes(report(job, "--verify")) == [("64Mi", "out-of-shm"), ("1Gi", "ok")]
    assert report(job, "--try", "2Gi,64Mi")["recommended_bytes"] == 1024 * MIB


@pytest.mark.parametrize("then", ["", SURVIVES_AN_ERROR], ids=["quietly", "with-an-error"])
def test_a_job_that_fell_back_to_disk_is_not_ok(script, then):
    found = report(script(ROOM + f"room < 100 and print({FELL_BACK!r})\n{then}"), "--verify")
    assert outcomes(found) == [("64Mi", "out-of-shm"), ("128Mi", "ok")]


def test_room_that_is_reserved_and_not_touched_is_advised(script):
    files = "truncate -s 200M /dev/shm/ring; echo >/dev/shm/sparse; truncate -s 32T /dev/shm/sparse"
    found = report("--", "sh", "-c", files)
    assert found["recommended_bytes"] == 320 * MIB


@pytest.mark.parametrize(
    ("failure", "code"),
    [
        ("raise ValueError('bad label')", "exception"),
        ("open('/dev/full', 'wb', 0).write(b'x')", "no-space"),
        (
            "raise OSError('unable to allocate shared memory(shm): Too many open files')",
            "open-files",
        ),
        ("raise RuntimeError('out of resource: shared memory, Required: 9')", "gpu-kernel"),
        ("exit('could not create shared memory segment: No space left on device')", "system-v"),
        (SHORT_MAPPED_FILE, "bus-error"),
        ("import os; os.kill(os.getpid(), 9)", "killed"),
    ],
    ids=lambda value: value if value.islower() and " " not in value else "",
)
def test_another_failure_is_never_answered_with_a_size(script, failure, code):
    job = script(f"open('/dev/shm/some', 'wb').write(bytes(30 << 20))\n{failure}")
    result = Measurer(file_job(job)).try_sizes([Size("64Mi")])
    verdict = result.trials[0].verdict
    assert (verdict.state, verdict.cause.code) == ("failed", code)
    assert not verdict.may_lack_shm
    assert result.advice.size is None
    assert not result.advice.ran_out


def test_a_failure_is_shown_with_its_last_output_and_its_secrets_masked(script):
    job = script("print('loading')\nraise ValueError('token=0123456789abcdefghij')")
    found = report(job)
    assert (found["outcome"], found["recommended_bytes"]) == ("failed", None)
    assert found["output"].startswith("loading\n")
    output = cli.refusal("measure", job, "--verify")
    assert "ValueError" in output
    assert "0123456789" not in output


def test_a_job_that_only_prints_that_something_was_killed_has_passed(script):
    assert report("--", "echo", "OOMKilled")["outcome"] == "ok"


def test_a_silent_failure_shows_its_exit_status(script):
    assert "status 3" in cli.refusal("measure", "--", "sh", "-c", "exit 3")


def test_a_failure_under_a_cap_is_not_blamed_on_it_if_more_room_fails_too(script):
    job = script(ROOM + "room > 200 or os.kill(os.getpid(), 7)\nraise ValueError('late')")
    verdict = Measurer(file_job(job)).try_sizes([Size("64Mi")]).trials[0].verdict
    assert (verdict.state, verdict.may_lack_shm) == ("failed", True)


def test_a_failed_verify_withdraws_the_advice(script, tmp_path):
    found = report(script(f"open({str(tmp_path / 'once')!r}, 'x')"), "--verify")
    assert outcomes(found) == [("64Mi", "failed")]
    assert found["recommended_bytes"] is None


def test_try(script):
    found = report(script(holding(100)), "--try", "64mb, 0.2gb")
    assert outcomes(found) == [("64M", "out-of-shm"), ("200M", "ok")]
    assert found["recommended_bytes"] == 160 * MIB


def test_try_never_advises_a_size_that_failed(script):
    # As joblib does, it moves to /dev/shm only when there is much room.
    found = report(script(ROOM + "assert not 100 < room < 300"), "--try", "64Mi,256Mi")
    assert found["recommended_bytes"] > 256 * MIB


def test_a_real_loader_that_hangs(script, monkeypatch):
    needs_torch()
    monkeypatch.setattr(measurer, "STALL_SECONDS", 1)
    result = Measurer(file_job(script(HANGING_LOADER))).try_sizes([Size("64Mi")])
    assert result.trials[0].verdict.state == "hung"
    assert result.advice.ran_out


def test_a_notebook_whose_command_ran_out_is_not_ok(script):
    cell = "%%capture\n!head -c 70M /dev/zero >/dev/shm/a"
    path = script(notebook(cell), "job.ipynb")
    assert outcomes(report(path, "--try", "64Mi")) == [("64Mi", "out-of-shm")]


def test_a_notebook_s_failed_commands_are_named_and_nothing_is_verified(script):
    cells = ["!exit 3\n!true", "lines = !echo a; exit 4\nassert lines == ['a']"]
    found = report(script(notebook(*cells), "job.ipynb"), "--verify")
    first, second = found["doubts"]
    assert "`!exit 3`" in first
    assert "`!echo a; exit 4`" in second
    assert (found["outcome"], found["at_least"], found["verified"]) == ("ok", True, False)
    assert found["trials"] == []


def test_output_may_be_cut_anywhere():
    printed = "é\nelyra-shm: `!ß` failed with exit status 1\n".encode()
    output = Output()
    for byte in printed:
        output.add(bytes([byte]))
    assert [command.split()[0] for command in output.failed_commands] == ["`!ß`"]
    assert output.last_lines[0] == "é"
