import pytest

from elyra_shm.measure import measurer
from tests.support import cli
from tests.support.jobs import MIB, holding, measure, notebook, on_a_workbench, outcomes, report
from tests.support.parts import needs_torch

ROOM = "import os, shutil, sys, time\nroom = shutil.disk_usage('/dev/shm').free >> 20\n"
# Its one request is larger than a small room, so that there is nothing to sample.
SWALLOWS_A_REFUSAL = f"""{ROOM}
try:
    if room < 200:
        file = os.open("/dev/shm/torch_1", os.O_CREAT | os.O_RDWR)
        os.ftruncate(file, 200 << 20)  # as PyTorch does
        os.posix_fallocate(file, 0, 200 << 20)
except OSError:
    pass
"""
HANGING_LOADER = """
import torch
data = [torch.zeros(1) for _ in range(2)]
grow = lambda item: torch.ones(25 << 20)
list(torch.utils.data.DataLoader(data, batch_size=None, num_workers=1, collate_fn=grow))
"""


def test_a_job_that_fails_only_under_a_cap_lacked_shm_whatever_it_printed(script):
    found = report(script(ROOM + "assert room > 200, 'bad label'"), "--verify")
    assert outcomes(found) == [("64Mi", "out-of-shm"), ("128Mi", "out-of-shm"), ("256Mi", "ok")]
    assert found["recommended_bytes"] == 256 * MIB
    assert found["verified"]


def test_a_refused_allocation_counts_though_the_job_passes_and_its_size_is_used(script):
    found = report(script(SWALLOWS_A_REFUSAL), "--verify")
    assert outcomes(found) == [("64Mi", "out-of-shm"), ("320Mi", "ok")]


def test_the_size_in_a_message_is_used(script):
    message = "Insufficient space in /dev/shm: 600 MiB required, 64 MiB free."
    found = report(script(ROOM + f"room < 600 and sys.exit({message!r})"), "--verify")
    assert outcomes(found) == [("64Mi", "out-of-shm"), ("1Gi", "ok")]


def test_a_job_that_fell_back_to_disk_is_not_ok(script):
    message = "The object store is using /tmp instead of /dev/shm because /dev/shm has only 9 bytes"
    found = report(script(ROOM + f"room < 100 and print({message!r})"), "--verify")
    assert outcomes(found) == [("64Mi", "out-of-shm"), ("128Mi", "ok")]


def test_room_that_is_reserved_and_not_touched_is_advised(script):
    files = "truncate -s 200M /dev/shm/ring; echo >/dev/shm/sparse; truncate -s 32T /dev/shm/sparse"
    found = report("--", "sh", "-c", files)
    assert found["recommended_bytes"] == 320 * MIB


@pytest.mark.parametrize(
    "failure",
    [
        "raise ValueError('bad label')",
        "open('/dev/full', 'wb', 0).write(b'x')",
        "raise RuntimeError('unable to allocate shared memory(shm): Too many open files (24)')",
        "raise RuntimeError('CUDA kernel is out of shared memory')",
        "raise OSError('could not create shared memory segment: No space left on device')",
    ],
    ids=["bug", "full-disk", "descriptors", "gpu", "system-v"],
)
def test_another_failure_is_never_answered_with_a_size(script, failure):
    job = script(f"open('/dev/shm/some', 'wb').write(bytes(30 << 20))\n{failure}")
    found = report(job, "--try", "64Mi", "--verify")
    assert outcomes(found) == [("64Mi", "failed")]
    assert found["recommended_bytes"] is None
    assert "Error" in found["trials"][0]["output"]
    assert "not for lack of shared memory" in cli.refusal("measure", job, "--verify")


def test_signal_9_may_be_memory(script):
    output = cli.refusal("measure", script("import os\nos.kill(os.getpid(), 9)"))
    assert "may be for lack of memory" in output
    assert "not for lack" not in output


def test_a_failure_in_a_small_shared_room_is_not_explained_away(script):
    result = measure(script("raise ValueError"), prefix=on_a_workbench())
    assert "cannot tell" in result.stdout


def test_a_failure_under_a_cap_is_not_explained_by_another_one_without(script):
    job = script(ROOM + "assert room > 200, 'early'\nraise ValueError('late')")
    assert "cannot tell whether 64 MiB" in cli.refusal("measure", job, "--try", "64Mi")
    assert "not for lack" in cli.refusal("measure", script("raise ValueError"), "--try", "64Mi")


def test_a_failed_verify_withdraws_the_advice(script, tmp_path):
    found = report(script(f"open({str(tmp_path / 'once')!r}, 'x')"), "--verify")
    assert outcomes(found) == [("64Mi", "failed")]
    assert found["recommended_bytes"] is None


def test_try(script):
    found = report(script(holding(100)), "--try", "64mb, 0.2gb")
    assert outcomes(found) == [("64M", "out-of-shm"), ("200M", "ok")]


def test_try_never_advises_a_size_that_failed(script):
    # As joblib does, it moves to /dev/shm only when there is much room.
    found = report(script(ROOM + "assert not 100 < room < 300"), "--try", "64Mi,256Mi")
    assert found["recommended_bytes"] > 256 * MIB


def test_a_real_loader_that_hangs(script, monkeypatch):
    needs_torch()
    monkeypatch.setattr(measurer, "STALL_SECONDS", 1)
    output = cli.ok("measure", script(HANGING_LOADER), "--try", "64Mi,512Mi")
    assert [line.split()[4] for line in output.splitlines() if " MB)  " in line] == ["hung", "ok"]


def test_a_notebook_whose_command_ran_out_is_not_ok(script):
    script("open('/dev/shm/a', 'wb').write(bytes(70 << 20))", "train.py")
    path = script(notebook("%%capture\nimport sys\n!{sys.executable} train.py"), "job.ipynb")
    assert outcomes(report(path, "--try", "64Mi")) == [("64Mi", "out-of-shm")]


def test_a_notebook_s_failed_commands_are_named_and_nothing_is_claimed(script):
    cells = ["!exit 3\n!true", "lines = !echo a; exit 4\nassert lines == ['a']"]
    output = cli.refusal("measure", script(notebook(*cells), "job.ipynb"), "--verify")
    assert "`!exit 3` failed with exit status 3" in output
    assert "`!echo a; exit 4` failed with exit status 4" in output
    assert "It needs at least 64Mi" in output
    assert "Verified" not in output
    assert "No size is needed" not in output
