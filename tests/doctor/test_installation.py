import json
import re
import subprocess
import sys

import pytest

from examples.sandbox import add_kfp_runtime
from tests.support import cli
from tests.support.jobs import on_a_workbench
from tests.support.parts import needs_namespaces
from tests.support.workbench import LOSES_MOUNTS, STOCK


def doctor(workbench, *args, prelude="", env=None):
    command = [workbench.python, "-c", f"{prelude}\n{cli.COMMAND[-1]}", "doctor", "--json", *args]
    result = workbench.run(command, env)
    report = json.loads(result.stdout[result.stdout.index("{\n") :])
    assert report["ok"] == (result.returncode == 0)
    return report["ok"], {check["name"]: check for check in report["checks"]}


def test_healthy(workbench, kfp_v1):
    ok, checks = doctor(workbench, "--runtime-config", "kfp", env={"ELYRA_SHM_MAX": "8Gi"})
    assert ok is True
    assert checks["kfp processor"]["status"] == "ok"
    assert "elyra " in checks["host"]["detail"]
    assert "max_size: 8 GiB" in checks["settings"]["detail"]
    if not kfp_v1:
        assert checks["backend"]["detail"] == "2.5.0"


def test_an_old_backend(workbench, api):
    api.health = {"tag_name": "2.2.0"}
    ok, checks = doctor(workbench, "--runtime-config", "kfp")
    assert ok is False
    assert checks["backend"]["status"] == "error"


def test_open_data_hubs_backend_is_known_by_its_pipeline_store(workbench, api):
    api.health = {"tag_name": "unknown", "pipeline_store": "database"}
    _, checks = doctor(workbench, "--runtime-config", "kfp")
    assert checks["backend"] == {"name": "backend", "status": "ok", "detail": "2.14 or later"}


def test_why_a_version_could_not_be_had(workbench, s3):
    add_kfp_runtime(workbench.home, "nowhere", s3)
    result = workbench.run([*cli.COMMAND, "doctor", "--runtime-config", "nowhere"])
    assert re.search("cannot tell the KFP backend's version.*refused", result.stdout)
    assert "will get through" not in result.stdout


@pytest.mark.parametrize(
    ("options", "name", "fix"),
    [
        ({"prelude": STOCK}, "kfp processor", "reinstall elyra-shm"),
        ({"prelude": LOSES_MOUNTS}, "kfp processor", "lacks the shared memory of 'step'"),
        ({"env": {"ELYRA_SHM_ENABLED": "no"}}, "settings", "Set enabled to true"),
        ({"prelude": "import sys; sys.modules['elyra'] = None"}, "host", "[elyra] or [odh]"),
    ],
    ids=["stock-processor", "loses-mounts", "mounts-off", "no-elyra"],
)
def test_a_failure_comes_with_its_fix(workbench, options, name, fix):
    ok, checks = doctor(workbench, **options)
    assert ok is False
    assert checks[name]["status"] == "error"
    assert fix in checks[name]["detail"]


def test_a_disabled_labextension_is_only_a_warning(workbench):
    (folder := workbench.home / "config" / "labconfig").mkdir()
    (folder / "page_config.json").write_text('{"disabledExtensions": {"elyra-shm": true}}')
    ok, checks = doctor(workbench)
    assert ok is True
    assert checks["labextension"]["status"] == "warning"


@pytest.mark.parametrize(
    ("mebibytes", "status", "words"),
    [(64, "warning", "set the node's size to auto"), (300, "ok", "300 MiB of the shared /dev/shm")],
)
def test_the_room_to_measure_in(mebibytes, status, words):
    needs_namespaces()
    quickly = f"import sys; sys.modules['elyra'] = None\n{cli.COMMAND[-1]}"
    command = [*on_a_workbench(mebibytes), sys.executable, "-c", quickly, "doctor", "--json"]
    checks = json.loads(subprocess.run(command, capture_output=True).stdout)["checks"]
    [check] = [each for each in checks if each["name"] == "measuring"]
    assert check["status"] == status
    assert words in check["detail"]
