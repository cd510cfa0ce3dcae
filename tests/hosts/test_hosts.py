"""The export and submit tests again, on each host in an environment of its own."""

import os
import subprocess
import sys

import pytest

from tests.support.environments import ROOT, add_us, environment, packages

EVERYWHERE = [
    *(f"tests/host/test_{name}.py" for name in ("export", "backend", "forms", "watching")),
    "tests/host/test_hook.py::test_entry_points_in_either_order",
    "tests/host/test_validation.py::test_set_on_a_stock_export_gives_our_mounts",
    "tests/doctor/test_installation.py::test_healthy",
]
EDITOR = [
    "tests/browser/test_export.py",
    "tests/browser/test_nothing_lost.py",
    "tests/browser/test_runs.py::test_the_example_passes_on_its_first_run_after_one_click",
    "tests/browser/test_failures.py",
    "tests/browser/test_submitting.py",
    "tests/browser/test_field.py::test_the_note_follows_the_field_and_ram",
    "tests/browser/test_overview.py::test_a_row_a_node_that_follows_unsaved_edits",
]
RECEIPTS = ["tests/host/test_receipts.py", "tests/host/test_resume.py"]

HOSTS = {
    # The oldest kfp that Elyra 4.1's own pins admit, and the first kfp-kubernetes with emptyDir.
    "elyra-4.1-oldest-kfp": (
        ["elyra==4.1.1", "kfp==2.13.0", "kfp-kubernetes==1.3.0"],
        ["tests/browser/test_beside_stock.py"],
    ),
    "odh-4.3": (["odh-elyra==4.3.3"], []),
    "odh-5.0-newest-kfp": (
        ["odh-elyra==5.0.3", "kfp==2.18.2", "kfp-kubernetes==2.18.2"],
        [*EDITOR, *RECEIPTS],
    ),
    "elyra-3.15": (["elyra==3.15.0"], ["tests/browser/test_export.py"]),
}


@pytest.mark.parametrize("host", HOSTS)
def test_host(host, tmp_path):
    requirements, more_tests = HOSTS[host]
    python = environment(host, *requirements)
    before = packages(python)
    assert before < packages(add_us(python)), "adding elyra-shm changed the host's packages"

    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", f"--basetemp={tmp_path / 'run'}"]
    result = subprocess.run(
        [*command, *EVERYWHERE, *more_tests],
        cwd=ROOT,
        env=os.environ | {"TEST_HOST_PYTHON": str(python)},
        capture_output=True,
        text=True,
    )
    print(result.stdout, result.stderr)
    assert result.returncode == 0
