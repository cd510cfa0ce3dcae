"""Which steps Elyra's export gives the watcher, and that their commands then report."""

import json
import os
import re
import uuid

import pytest

from elyra_shm.cluster.digest import digests_of
from elyra_shm.cluster.marks import mark_of
from tests.support.pipelines import limits, node, pipeline
from tests.support.reports import container_of, run_step, stored_reports
from tests.support.workbench import STOCK

LOADER = "import torch; torch.utils.data.DataLoader([], num_workers=2)"
# A host whose script ends with one more command.
UNKNOWN_COMMAND = """
import jinja2, re
_render = jinja2.Template.render
_add = lambda text: re.sub(r'( +sh -c ).*pip install.*', r'\\g<0>\\n\\1"sync"', text)
jinja2.Template.render = lambda *a, **k: _add(_render(*a, **k))
"""


@pytest.fixture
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


def steps_with(text, exported):
    return {name for name in limits(exported) if text in str(container_of(exported, name))}


def warnings_of(reply):
    return json.loads(reply.headers.get("Elyra-Shm-Warnings", "[]"))


@pytest.mark.usefixtures("kfp_v2")
@pytest.mark.parametrize(
    ("watch", "expected"),
    [
        (None, {"sized", "inner", "hinted"}),
        ("sized", {"sized", "inner"}),
        (" ALL", {"sized", "inner", "hinted", "plain", "off"}),
        ("off", set()),
    ],
)
def test_the_setting_chooses_the_steps(lab, set_watch, watch, expected):
    if watch:
        set_watch(watch)
    (lab.root / "hinted.py").write_text(LOADER)
    nodes = [
        node("sized", "1Gi", outputs=[".*"]),
        node("plain"),
        node("hinted", filename="hinted.py"),
        node("off", "off", filename="hinted.py"),
        node("custom", "1Gi", op=lab.custom_op(), memory={"widget": "string", "value": "x"}),
    ]
    reply, exported = lab.try_export(pipeline(*nodes, inner=[node("inner", "auto")]))
    assert steps_with("_shm_pid", exported) == expected
    assert steps_with("JOBLIB_TEMP_FOLDER", exported) == {"sized", "inner"}
    assert warnings_of(reply) == []


def test_every_elyra_keeps_joblib_where_it_was(lab):
    assert "JOBLIB_TEMP_FOLDER" in lab.export(pipeline(node("a", "auto")))


@pytest.mark.usefixtures("kfp_v2")
def test_the_bytes_that_we_add_to_stocks_script(lab, set_watch):
    document = pipeline(node("sized", 1), node("plain"))
    watched = lab.export(document)
    set_watch("off")
    unwatched = lab.export(document)
    _, stock = lab.workbench.cli_export(document, prelude=STOCK)
    assert script_of(watched, "plain") == script_of(stock, "plain")
    stock_bytes = len(script_of(stock, "sized"))
    assert 0 < len(script_of(unwatched, "sized")) - stock_bytes <= 130
    assert 130 < len(script_of(watched, "sized")) - stock_bytes <= 1000


def bulky(name, size, kilobytes):
    """A node that takes as much of a workflow as many, and is quicker to export."""
    return node(name, size, env_vars=[{"env_var": "BULK", "value": "x" * 1000 * kilobytes}])


@pytest.mark.usefixtures("kfp_v2")
def test_the_watcher_gives_way_in_a_large_pipeline_and_the_editor_is_told_once(lab):
    nodes = [node(f"n{index}") for index in range(160)]
    reply, exported = lab.try_export(pipeline(*nodes, default="1Gi"))
    assert exported.count("sizeLimit: 1Gi") == exported.count("import tempfile") == 160
    assert "_shm_pid" not in exported
    assert len(warnings_of(reply)) == 1


@pytest.mark.skipif("TEST_HOST_PYTHON" in os.environ, reason="the bulk fits one Elyra's commands")
def test_steps_with_no_size_give_way_first(lab, set_watch):
    set_watch("all")
    plain = [node(f"n{index}") for index in range(10)]
    reply, exported = lab.try_export(pipeline(bulky("sized", "1Gi", 650), *plain))
    assert exported.count("_shm_pid=") == 1
    assert "_shm_pid=" in script_of(exported, "sized")
    assert len(warnings_of(reply)) == 1


@pytest.mark.usefixtures("kfp_v2")
def test_the_command_line_warns_of_a_large_pipeline_once(workbench):
    result, exported = workbench.cli_export(pipeline(bulky("a", "1Gi", 700), node("b", "1Gi")))
    assert limits(exported) == {"a": "1Gi", "b": "1Gi"}
    assert "_shm_pid" not in exported
    assert result.stdout.count("1 MiB") == 1


@pytest.mark.usefixtures("kfp_v2")
def test_an_unknown_command_gets_its_mount_and_a_warning(workbench):
    result, exported = workbench.cli_export(pipeline(node("a", "1Gi")), prelude=UNKNOWN_COMMAND)
    assert limits(exported) == {"a": "1Gi"}
    assert "_shm_pid" not in exported
    assert re.search("^'a' .*joblib", result.stdout, re.MULTILINE)


@pytest.mark.usefixtures("kfp_v2")
def test_the_exported_command_runs_the_job_and_stores_its_report(workbench, s3, tmp_path):
    (workbench.root / "sub").mkdir()
    (workbench.root / "sub" / "echo.py").write_text("import os; print(os.environ['word'] * 2)")
    step = node("a", "auto", filename="sub/echo.py", pipeline_parameters=["word"])
    prefix = uuid.uuid4().hex
    document = pipeline(step, cos_object_prefix=prefix)
    document["pipelines"][0]["app_data"]["properties"]["pipeline_parameters"] = [
        {"name": "word", "default_value": {"type": "String", "value": "a b"}}
    ]
    _, exported = workbench.cli_export(document)
    exported = exported.replace("{{$.inputs.parameters[''word'']}}", "a b")
    result = run_step(exported, "a", tmp_path / "step", workbench.python)
    assert result.returncode == 0, result.stdout
    assert "a ba b" in result.stdout
    assert "elyra-shm: ok: " in result.stdout

    mark = mark_of(workbench.root / "test.pipeline")
    digest = digests_of(document, workbench.root)["id-a"]
    [report] = stored_reports(s3, f"{prefix}/elyra-shm/test/id-a/{mark}/")
    expected = {"outcome": "ok", "file": "echo.py", "no_cap": True, "mark": mark}
    expected |= {"digest": digest.job, "parameters": digest.parameters}
    assert {name: report[name] for name in expected} == expected
