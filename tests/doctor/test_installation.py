import json
import subprocess
import sys

import pytest

from examples.sandbox import add_kfp_runtime
from tests.support import cli
from tests.support.jobs import on_a_workbench
from tests.support.parts import needs_namespaces
from tests.support.workbench import LOSES_MOUNTS, QUICK_START, STOCK, Workbench

# Runs doctor once for each line of input, as importing Elyra takes far longer than the checks.
REPEATEDLY = """
import json, sys
from click.testing import CliRunner
from elyra_shm.cli.main import main
for line in sys.stdin:
    arguments, env = json.loads(line)
    result = CliRunner().invoke(main, ["doctor", *arguments], env=env, catch_exceptions=False)
    print(json.dumps([result.exit_code, result.output]), flush=True)
"""


def parsed(status, output):
    """Whether all is well, and the checks by name."""
    report, _ = json.JSONDecoder().raw_decode(output, output.index("{\n"))
    assert report["ok"] == (status == 0)
    return report["ok"], {check["name"]: check for check in report["checks"]}


@pytest.fixture(scope="module")
def bench(tmp_path_factory, s3, running_api):
    return Workbench(tmp_path_factory.mktemp("doctor"), s3, running_api.url)


@pytest.fixture(scope="module")
def doctor(bench):
    """A function that runs doctor, and returns its exit status and its output."""
    command = [bench.python, "-c", QUICK_START + REPEATEDLY]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=bench.root, env=bench.env, **pipes) as process:

        def run(*arguments, **env):
            print(json.dumps([arguments, env]), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield run


def test_healthy(doctor, api):
    ok, checks = parsed(*doctor("--json", "--runtime-config", "kfp", ELYRA_SHM_MAX="500M"))
    assert ok is True
    assert checks["kfp processor"]["status"] == "ok"
    assert "elyra " in checks["host"]["detail"]
    assert "max_size: 500 MB" in checks["settings"]["detail"]
    if not checks["host"]["detail"].startswith("elyra 3."):
        assert checks["backend"]["detail"] == "2.5.0"


@pytest.mark.parametrize(
    ("health", "status", "version"),
    [
        ({"tag_name": "2.2.0"}, "error", "2.2.0"),
        ({"tag_name": "unknown", "pipeline_store": "database"}, "ok", "2.14"),
    ],
    ids=["old", "open-data-hub"],
)
def test_the_backends_version(doctor, api, health, status, version):
    api.health = health
    ok, checks = parsed(*doctor("--json", "--runtime-config", "kfp"))
    assert ok == (status == "ok")
    assert checks["backend"]["status"] == status
    assert version in checks["backend"]["detail"]


def test_why_a_version_could_not_be_had(doctor, bench, s3):
    add_kfp_runtime(bench.home, "nowhere", s3)
    status, output = doctor("--runtime-config", "nowhere")
    [backend] = [line for line in output.splitlines() if line.startswith("backend")]
    assert status == 0
    assert "warning" in backend
    assert "'nowhere'" in backend
    assert "2.3" in output.splitlines()[-1]


def test_mounts_that_are_off_are_an_error(doctor):
    ok, checks = parsed(*doctor("--json", ELYRA_SHM_ENABLED="no"))
    assert ok is False
    assert checks["settings"]["status"] == "error"
    assert "enabled: False" in checks["settings"]["detail"]


def test_a_disabled_labextension_is_only_a_warning(doctor, tmp_path):
    (tmp_path / "labconfig").mkdir()
    (tmp_path / "labconfig/page_config.json").write_text('{"disabledExtensions": {"elyra-shm": 1}}')
    ok, checks = parsed(*doctor("--json", JUPYTER_CONFIG_PATH=str(tmp_path)))
    assert ok is True
    assert checks["labextension"]["status"] == "warning"
    assert "disabled" in checks["labextension"]["detail"]


@pytest.mark.parametrize(
    ("prelude", "name", "named"),
    [
        (STOCK, "kfp processor", "reinstall"),
        (LOSES_MOUNTS, "kfp processor", "'step'"),
        ("import sys; sys.modules['elyra'] = None", "host", "[elyra]"),
    ],
    ids=["stock-processor", "loses-mounts", "no-elyra"],
)
def test_a_broken_installation(bench, prelude, name, named):
    result = bench.run([bench.python, "-c", f"{prelude}\n{cli.COMMAND[-1]}", "doctor", "--json"])
    ok, checks = parsed(result.returncode, result.stdout)
    assert ok is False
    assert checks[name]["status"] == "error"
    assert named in checks[name]["detail"]


@pytest.mark.parametrize(("mebibytes", "status"), [(64, "warning"), (300, "ok")])
def test_the_room_to_measure_in(mebibytes, status):
    needs_namespaces()
    quickly = f"import sys; sys.modules['elyra'] = None\n{cli.COMMAND[-1]}"
    command = [*on_a_workbench(mebibytes), sys.executable, "-c", quickly, "doctor", "--json"]
    checks = json.loads(subprocess.run(command, capture_output=True).stdout)["checks"]
    [check] = [each for each in checks if each["name"] == "measuring"]
    assert check["status"] == status
    assert f"{mebibytes} MiB" in check["detail"]
