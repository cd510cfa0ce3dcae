import json

import pytest

from tests.support import cli
from tests.support.workbench import STOCK


def doctor(workbench, *args, prelude="", env=None):
    command = [workbench.python, "-c", f"{prelude}\n{cli.COMMAND[-1]}", "doctor", "--json", *args]
    result = workbench.run(command, env)
    report = json.loads(result.stdout[result.stdout.index("{\n") :])
    assert report["ok"] == (result.returncode == 0)
    return report["ok"], {check["name"]: check for check in report["checks"]}


def test_healthy(workbench, kfp_v1):
    ok, checks = doctor(workbench, "--runtime-config", "kfp", env={"ELYRA_SHM_MAX": "8Gi"})
    assert (ok, checks["kfp processor"]["status"]) == (True, "ok")
    assert "elyra " in checks["host"]["detail"]
    assert "max_size: 8 GiB" in checks["settings"]["detail"]
    if not kfp_v1:
        assert checks["backend"]["detail"] == "2.5.0"


def test_an_old_backend(workbench, api):
    api.health = {"tag_name": "2.2.0"}
    ok, checks = doctor(workbench, "--runtime-config", "kfp")
    assert (ok, checks["backend"]["status"]) == (False, "error")


@pytest.mark.parametrize(
    ("options", "name", "fix"),
    [
        ({"prelude": STOCK}, "kfp processor", "reinstall elyra-shm"),
        ({"env": {"ELYRA_SHM_ENABLED": "no"}}, "settings", "Set enabled to true"),
        ({"prelude": "import sys; sys.modules['elyra'] = None"}, "host", "[elyra] or [odh]"),
    ],
    ids=["stock-processor", "mounts-off", "no-elyra"],
)
def test_a_failure_comes_with_its_fix(workbench, options, name, fix):
    ok, checks = doctor(workbench, **options)
    assert (ok, checks[name]["status"]) == (False, "error")
    assert fix in checks[name]["detail"]


def test_a_disabled_labextension_is_only_a_warning(workbench):
    (folder := workbench.home / "config" / "labconfig").mkdir()
    (folder / "page_config.json").write_text('{"disabledExtensions": {"elyra-shm": true}}')
    ok, checks = doctor(workbench)
    assert (ok, checks["labextension"]["status"]) == (True, "warning")
