import os
import sys
from xml.etree import ElementTree

import nbformat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from elyra_shm.need.advice import advise
from elyra_shm.need.curve import Curve
from elyra_shm.need.evidence import Evidence
from elyra_shm.need.local import run
from tests.support import cli
from tests.support.jobs import MIB, holding, like_a_workbench, measure, outcomes, report
from tests.support.parts import needs_torch, program

# Asks for 200 MiB at once, so that under a smaller cap there is nothing to see.
UNSEEN = """
import os
if os.statvfs("/dev/shm").f_blocks * 4096 < 200 << 20:
    os.posix_fallocate(os.open("/dev/shm/big", os.O_CREAT | os.O_RDWR), 0, 200 << 20)
"""
HANGING_LOADER = """
import torch
data = [torch.zeros(1) for _ in range(2)]
grow = lambda item: torch.ones(25 << 20)
list(torch.utils.data.DataLoader(data, batch_size=None, num_workers=1, collate_fn=grow))
"""


@given(st.integers(50 * MIB, 2**44))
def test_advice_is_round_and_has_bounded_headroom(peak):
    (passed := Evidence()).curve.add(0, peak)
    count = advise(passed).bytes
    assert 1.5 * peak <= count < 1.88 * peak
    assert len(f"{count:b}".rstrip("0")) <= 3


def test_a_curve_of_days_stays_small_and_keeps_its_peak():
    curve = Curve()
    for second in range(3 * 86_400):
        curve.add(second, 999 if second == 1234 else 1)
    assert len(curve.points) <= 512
    assert curve.peak == 999
    assert curve.sparkline(8) == "█▁▁▁▁▁▁▁"


def test_peak_advice_and_verification(script):
    found = report(script(holding(100)), "--verify")
    assert found["peak_bytes"] == pytest.approx(100 * MIB, abs=MIB)
    assert found["recommended_bytes"] == 160 * MIB
    assert found["verified"] is True
    assert outcomes(found) == [("160Mi", "ok")]


def test_in_words_and_as_a_plot(script, tmp_path):
    job = script(holding(100), "a<b.py")
    result = measure("--plot", tmp_path / "use.svg", "--", sys.executable, job)
    for words in ("█", "Peak: 100 MiB", "Advice: 160Mi", "RAM request and limit"):
        assert words in result.stdout
    labels = "".join(ElementTree.parse(tmp_path / "use.svg").getroot().itertext())
    assert all(label in labels for label in ("advice: 160 MiB", "64 MiB", "a<b.py"))


def test_verify_raises_the_advice_until_the_job_passes(script):
    found = report(script(UNSEEN), "--verify")
    assert [outcome for _, outcome in outcomes(found)] == ["out-of-shm"] * 2 + ["ok"]
    assert found["recommended_bytes"] == 256 * MIB
    assert found["verified"] is True


def test_try(script):
    found = report(script(holding(100)), "--try", "64mb, 0.2gb")
    assert outcomes(found) == [("64M", "out-of-shm"), ("200M", "ok")]


@pytest.mark.parametrize(
    "failure",
    [
        "raise ValueError('bad label')",
        "open('/dev/full', 'wb', 0).write(b'x')",
        "raise RuntimeError('unable to allocate shared memory(shm): Too many open files (24)')",
        "raise RuntimeError('CUDA kernel is out of shared memory')",
    ],
    ids=["bug", "full-disk", "descriptors", "gpu"],
)
def test_another_failure_is_never_answered_with_a_size(script, failure):
    job = script(f"open('/dev/shm/some', 'wb').write(bytes(30 << 20))\n{failure}")
    found = report(job, "--try", "64Mi", "--verify")
    assert outcomes(found) == [("64Mi", "failed")]
    assert found["recommended_bytes"] is None
    assert "Error" in found["trials"][0]["output"]
    result = measure(job, "--verify")
    assert result.returncode == 1
    assert "not for lack of shared memory" in result.stdout


def test_verify_stops_at_a_failure_that_is_not_about_shm(script, tmp_path):
    found = report(script(f"open({str(tmp_path / 'once')!r}, 'x')"), "--verify")
    assert outcomes(found) == [("64Mi", "failed")]
    assert found["verified"] is False


def test_a_real_loader_that_hangs(script, monkeypatch):
    needs_torch()
    monkeypatch.setattr(run, "STALL_SECONDS", 1)
    output = cli.ok("measure", script(HANGING_LOADER), "--try", "64Mi,512Mi")
    assert [line.split()[4] for line in output.splitlines() if " MB)  " in line] == ["hung", "ok"]


def test_a_notebook_is_run_and_not_rewritten(script):
    cell = nbformat.v4.new_code_cell(holding(100).replace("raise SystemExit", "print"))
    path = script(text := nbformat.writes(nbformat.v4.new_notebook(cells=[cell])), "job.ipynb")
    assert report(path)["recommended_bytes"] == 160 * MIB
    assert path.read_text() == text
    assert list(path.parent.iterdir()) == [path]


def test_as_an_unprivileged_user(script):
    prefix = []
    if os.geteuid() == 0:  # nobody, but able to read a Python that only root can
        prefix = [program("setpriv", fix="install util-linux"), "--reuid=65534", "--regid=65534"]
        prefix += [
            "--clear-groups",
            "--inh-caps=+dac_read_search",
            "--ambient-caps=+dac_read_search",
        ]
    job = "test $(id -u) != 0 && head -c 100M /dev/zero >/dev/shm/file && sleep 0.2"
    found = report("--verify", "--", "sh", "-c", job, prefix=prefix, cwd="/")
    assert found["private"] is True
    assert outcomes(found) == [("160Mi", "ok")]


def test_without_namespaces_the_shared_one_is_watched(script):
    result = measure(script(holding(20)), preexec_fn=like_a_workbench)
    assert result.returncode == 0
    assert "Peak: 20 MiB" in result.stdout
    assert "the shared one was watched" in result.stdout


def test_without_namespaces_a_full_one_is_no_answer(script):
    job = script(holding(100))
    assert "Peak: at least 64 MiB" in measure(job, preexec_fn=like_a_workbench).stdout
    found = report(job, preexec_fn=like_a_workbench)
    assert found["at_least"] is True
    assert found["private"] is False
    assert found["recommended_bytes"] is None


@pytest.mark.parametrize("option", ["--verify", "--try=1gb"])
def test_without_namespaces_there_is_no_cap(script, option):
    result = measure(script("print()"), option, preexec_fn=like_a_workbench)
    assert result.returncode == 1
    assert "cannot run here" in result.stderr


def test_off_linux(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    run.private_shm_problem.cache_clear()
    [line] = cli.refusal("measure", "job.py").splitlines()
    assert "needs Linux" in line


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gone.py"], "no such file"),
        (["--", "no-such-program"], "Cannot run 'no-such-program'"),
        (["--try", "1,5gb", "true"], "could be a decimal one"),
        (["--try", "auto", "true"], "takes amounts"),
        (["--plot", "use.png", "true"], "*.svg"),
        (["exported.yaml"], "give one .pipeline"),
        (["--write", "true"], "need a .pipeline"),
    ],
)
def test_refusals(script, arguments, message):
    result = cli.run("measure", *arguments)
    assert result.exit_code > 0
    assert message in result.output
