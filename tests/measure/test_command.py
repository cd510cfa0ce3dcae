import json
import os
import sys
from xml.etree import ElementTree

import pytest

from elyra_shm.measure.room import private_shm_problem
from tests.support import cli
from tests.support.jobs import MIB, holding, measure, notebook, on_a_workbench, outcomes, report
from tests.support.parts import program


def test_peak_advice_and_verification(script):
    found = report(script(holding(100)), "--verify")
    assert found["peak_bytes"] == pytest.approx(100 * MIB, abs=MIB)
    assert found["recommended_bytes"] == 160 * MIB
    assert found["verified"]
    assert outcomes(found) == [("160Mi", "ok")]


def test_in_words_and_as_a_plot(script, tmp_path):
    job = script(holding(100), "a<b.py")
    output = cli.ok("measure", "--plot", tmp_path / "use.svg", "--", sys.executable, job)
    for words in ("█", "100 MiB", "160Mi", "1 GB"):
        assert words in output
    labels = "".join(ElementTree.parse(tmp_path / "use.svg").getroot().itertext())
    for label in ("advice: 160 MiB", "64 MiB", "a<b.py"):
        assert label in labels


def test_a_notebook_is_run_and_not_rewritten(script):
    text = notebook(holding(100).replace("raise SystemExit", "print"))
    path = script(text, "job.ipynb")
    found = report(path)
    assert found["recommended_bytes"] == 160 * MIB
    assert found["doubts"] == []
    assert path.read_text() == text
    assert list(path.parent.iterdir()) == [path]


def test_the_user_s_files_do_not_hide_our_modules(script, tmp_path, monkeypatch):
    script("raise SystemExit('hidden')", "json.py")
    monkeypatch.chdir(tmp_path)
    assert report("--", "test", "-e", "json.py")["outcome"] == "ok"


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
    assert found["private"]
    assert outcomes(found) == [("160Mi", "ok")]


def test_without_namespaces_the_shared_one_is_watched(script):
    result = measure(script(holding(20)), prefix=on_a_workbench())
    assert result.returncode == 0
    assert "20 MiB" in result.stdout
    assert "unshare" in result.stdout


def test_without_namespaces_a_small_room_is_warned_of_and_a_full_one_is_no_answer(script):
    job = script("open('/dev/shm/a', 'wb').write(bytes(100 << 20))")
    result = measure("--json", job, prefix=on_a_workbench())
    warning = result.stderr.splitlines()[0]
    assert warning.startswith("warning:")
    assert "64 MiB" in warning
    found = json.loads(result.stdout)
    assert (found["outcome"], found["peak_bytes"]) == ("out-of-shm", 64 * MIB)
    assert found["at_least"]
    assert not found["private"]
    assert found["recommended_bytes"] is None


def test_without_namespaces_a_file_of_an_earlier_run_still_counts(script):
    fill = "fallocate -l 100M /dev/shm/kept"
    prefix = [*on_a_workbench(512), "sh", "-c", f'{fill}; sleep 0.1; exec "$@"', "sh"]
    found = report("--", "sh", "-c", f"{fill}; touch /dev/shm/kept", prefix=prefix)
    assert found["recommended_bytes"] == 160 * MIB
    assert "100 MiB" in found["doubts"][0]


@pytest.mark.parametrize("option", ["--verify", "--try=1gb"])
def test_without_namespaces_there_is_no_cap(script, option):
    result = measure(script("print()"), option, prefix=on_a_workbench())
    assert result.returncode == 1
    assert option.partition("=")[0] in result.stderr
    assert "Running" not in result.stderr


def test_off_linux(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    private_shm_problem.cache_clear()
    [line] = cli.refusal("measure", "job.py").splitlines()
    assert "needs Linux" in line


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gone.py"], "no such file"),
        (["x" * 5000 + ".py"], "no such file"),
        (["--", "no-such-program"], "'no-such-program'"),
        (["--try", "1,5gb", "true"], "ambiguous"),
        (["--try", "auto", "true"], "takes amounts"),
        (["--plot", "use.png", "true"], "*.svg"),
        (["exported.yaml"], "give one .pipeline"),
        (["--write", "true"], "need a .pipeline"),
        (["--param", "A=1", "true"], "need a .pipeline"),
        (["--fit", "a.pipeline"], "elyra-shm set"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refusals(script, arguments, message):
    result = cli.run("measure", *arguments)
    assert result.exit_code > 0
    assert message in result.output
