import pytest
from playwright.sync_api import expect

from tests.support.jobs import holding, running
from tests.support.parts import needs_namespaces
from tests.support.pipelines import node, pipeline
from tests.support.workbench import wait_for

pytestmark = pytest.mark.usefixtures("labextension")


@pytest.fixture(autouse=True)
def namespaces():
    needs_namespaces()


@pytest.mark.parametrize("showing", ["its-form", "the-defaults", "another-form"])
def test_measure_then_apply_survives_the_next_edit(editor, lab, showing):
    (lab.root / "hold.py").write_text(holding(100))
    editor.open(pipeline(node("train", "8Gi", filename="hold.py"), node("other")))
    editor.select("other" if showing == "another-form" else "train")
    if showing == "the-defaults":
        editor.select_defaults()
    editor.open_overview()
    editor.page.get_by_role("button", name="Measure train").click()
    result = editor.visible(".elyra-shm-measurement")
    expect(result).to_contain_text("Peak: 100 MiB")
    assert result.locator(".elyra-shm-use").bounding_box()["height"] > 10
    result.get_by_role("button", name="Apply 160Mi").click()
    expect(editor.row("train")).to_contain_text("160 MiB")

    if showing == "the-defaults":
        editor.page.get_by_text("Node Properties").locator("visible=true").click()
    editor.visible("input#root_component_parameters_memory").fill("3")
    expect(editor.visible(".elyra-shm-overview")).to_contain_text("request 3 GB")
    editor.toolbar("save")
    editor.expect_stored("160Mi")


def test_cancel_ends_the_job(editor, lab):
    (lab.root / "endless-job.py").write_text("import time; time.sleep(300)")
    editor.open(pipeline(node("train", filename="endless-job.py")))
    editor.open_overview()
    editor.page.get_by_role("button", name="Measure train").click()
    expect(editor.visible(".elyra-shm-measurement")).to_contain_text("Running for")
    marker = str(lab.root / "endless-job.py")
    wait_for(lambda: running(marker))
    editor.page.get_by_role("button", name="Cancel train").click()
    expect(editor.visible(".elyra-shm-measurement")).to_contain_text("Cancelled")
    assert running(marker) == []
