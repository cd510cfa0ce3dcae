"""Which steps Elyra's export gives the watcher, and that their commands then report."""

import json
import re
import uuid

import pytest

from tests.support.pipelines import limits, node, pipeline
from tests.support.reports import container_of, digest, run_step, stored_reports
from tests.support.workbench import STOCK

# A host whose script ends with one more command.
UNKNOWN_COMMAND = """
import jinja2, re
_render = jinja2.Template.render
_add = lambda text: re.sub(r'( +sh -c ).*pip install.*', r'\\g<0>\\n\\1"sync"', text)
jinja2.Template.render = lambda *a, **k: _add(_render(*a, **k))
"""


@pytest.fixture(autouse=True)
def kfp_v2(kfp_v1):
    if kfp_v1:
        pytest.skip("steps on Elyra 3 are not watched")


@pytest.fixture
def set_watch(lab):
    path = lab.workbench.home / "config" / "jupyter_elyra_shm_config.json"
    yield lambda watch: path.write_text(json.dumps({"SharedMemory": {"watch": watch}}))
    path.unlink(missing_ok=True)


def script_of(exported, name):
    script = container_of(exported, name)["args"][0]
    # Less the time of the export, and the folder that only Elyra's command line adds.
    return re.sub(r"(?<=test)-\d{10}|/\S+/(?=job.py)", "", script)


@pytest.mark.parametrize(
    ("watch", "expected"),
    [("sized", {"sized", "inner"}), (" ALL", {"sized", "inner", "plain", "off"}), ("off", set())],
)
def test_the_setting_chooses_the_steps(lab, set_watch, watch, expected):
    set_watch(watch)
    nodes = [node("sized", "1Gi"), node("plain"), node("off", "off")]
    nodes += [node("uploads-all", "1Gi", outputs=[".*"])]
    nodes += [node("custom", "1Gi", op=lab.custom_op(), memory={"widget": "string", "value": "x"})]
    exported = lab.export(pipeline(*nodes, inner=[node("inner", "auto")]))
    found = {n for n in limits(exported) if "watcher.py" in str(container_of(exported, n))}
    assert found == expected


def test_the_watcher_adds_under_1_kb_to_stocks_script_and_off_adds_nothing(lab, set_watch):
    on = lab.export(document := pipeline(node("a", 1)))
    set_watch("off")
    off = lab.export(document)
    _, stock = lab.workbench.cli_export(document, prelude=STOCK)
    assert script_of(off, "a") == script_of(stock, "a")
    assert 0 < len(on) - len(off) <= 1000
    kept = [line for line in script_of(on, "a").splitlines() if line.startswith("sh -c")]
    assert kept == script_of(stock, "a").splitlines()


def test_an_unknown_command_gets_its_mount_and_a_warning(workbench):
    result, exported = workbench.cli_export(pipeline(node("a", "1Gi")), prelude=UNKNOWN_COMMAND)
    assert limits(exported) == {"a": "1Gi"}
    assert "watcher.py" not in exported
    assert re.search("'a' .* will not report its use", result.stdout)


def test_the_exported_command_runs_the_job_and_stores_its_report(lab, s3, tmp_path):
    (lab.root / "echo.py").write_text("import os; print('got', os.environ['word'])")
    step = node("a", "1Gi", filename="echo.py", pipeline_parameters=["word"])
    document, name = pipeline(step, cos_object_prefix="team/x"), uuid.uuid4().hex
    document["pipelines"][0]["app_data"]["properties"]["pipeline_parameters"] = [
        {"name": "word", "default_value": {"type": "String", "value": "two words"}}
    ]
    exported = lab.export(document, name=name)
    exported = exported.replace("{{$.inputs.parameters[''word'']}}", "two words")
    result = run_step(exported, "a", tmp_path, lab.workbench.python)
    assert result.returncode == 0, result.stdout
    assert "got two words" in result.stdout
    assert "elyra-shm: ok: " in result.stdout
    [report] = stored_reports(s3, f"team/x/elyra-shm/{name}/id-a/")
    assert report["outcome"] == "ok"
    assert (report["file"], report["digest"]) == ("echo.py", digest(document, lab.root))


def test_the_command_line_gives_a_node_in_a_supernode_the_same_digest(workbench, s3, tmp_path):
    (workbench.root / "sub").mkdir()
    for name in ("fit.py", "util.py"):
        (workbench.root / "sub" / name).write_text("pass")
    own = [{"env_var": "A", "value": "own"}, {"env_var": "B", "value": ""}]
    inner = node("in", "auto", filename="sub/fit.py", dependencies=["*.py"], env_vars=own)
    shared = [{"env_var": name, "value": "shared"} for name in "ABC"]
    document = pipeline(node("top"), inner=[inner], env_vars=shared)
    _, exported = workbench.cli_export(document)
    run_step(exported, "in", tmp_path / "step", workbench.python)
    report = stored_reports(s3, "elyra-shm/test/id-in/")[0]
    assert (report["digest"], report["no_cap"]) == (digest(document, workbench.root, 1), True)
