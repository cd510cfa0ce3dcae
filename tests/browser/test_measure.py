"""Measuring a node from the overview."""

import uuid

import pytest
from playwright.sync_api import expect

from tests.support.editor import UNSAVED
from tests.support.jobs import holding, running
from tests.support.parts import needs_namespaces
from tests.support.pipelines import node, pipeline
from tests.support.workbench import wait_for

pytestmark = pytest.mark.usefixtures("labextension")

ENDLESS = """
import pathlib, time
pathlib.Path("/dev/shm/block").write_bytes(bytes(100 << 20))
time.sleep(300)
"""


@pytest.fixture(autouse=True)
def namespaces():
    needs_namespaces()


@pytest.fixture
def script(lab):
    """A file of its own, as the server remembers each file's measurement."""
    return lab.root / f"job-{uuid.uuid4().hex[:8]}.py"


def measure(editor, script, source, *args, **parameters):
    """Open a pipeline whose node `train` has this source, and return where results show."""
    script.write_text(source)
    editor.open(pipeline(node("train", *args, filename=script.name, **parameters), node("other")))
    editor.open_overview()
    return editor.visible(".elyra-shm-measurement")


@pytest.mark.parametrize("showing", ["the-defaults", "another-form"])
def test_measure_then_apply_survives_the_next_edit(editor, script, showing):
    result = measure(editor, script, holding(100), "80Mi")
    editor.select("other" if showing == "another-form" else "train")
    if showing == "the-defaults":
        editor.select_defaults()
    editor.button("Measure train").click()
    expect(result).to_contain_text("Peak: 100 MiB")
    assert result.locator(".elyra-shm-use").bounding_box()["height"] > 10
    editor.button("Apply 160Mi").click()
    expect(editor.row("train").locator("[data-column=size]")).to_have_text("160 MiB")

    if showing == "the-defaults":
        editor.page.get_by_text("Node Properties").locator("visible=true").click()
    editor.type("3", editor.visible("input#root_component_parameters_memory"))
    editor.toolbar("save")
    editor.expect_stored("160Mi")


def test_apply_with_ram_then_ctrl_s_saves(editor, script):
    result = measure(editor, script, holding(100), memory=0.1)
    editor.button("Measure train").click()
    expect(result.get_by_role("heading")).to_contain_text("Measured")
    editor.button("Apply 160Mi and RAM request 1 GB").click()
    expect(editor.tab()).to_have_class(UNSAVED)
    expect(editor.button("Apply 160Mi")).to_have_count(0)
    editor.page.keyboard.press("Control+s")
    editor.expect_stored("160Mi")
    assert editor.stored()["memory"] == 1


def test_stop_and_advise_raises_a_size_and_never_lowers_one(editor, script):
    result = measure(editor, script, ENDLESS)
    editor.button("Measure train").click()
    expect(result).to_contain_text("100 MiB")
    editor.button("Stop and advise").click()
    expect(editor.button("Apply 160Mi")).to_be_visible()
    assert running(str(script)) == []
    editor.select("train")
    editor.type("8Gi")
    expect(editor.note).to_contain_text("8 GiB")
    expect(result.get_by_role("button")).to_have_count(0)


def test_it_outlives_a_double_click_a_dropped_connection_a_rename_and_a_reload(editor, script):
    result = measure(editor, script, ENDLESS)
    editor.button("Measure train").click()
    editor.button("Cancel train").hover()
    editor.page.mouse.down(click_count=2)  # the second half of a double click
    editor.page.mouse.up(click_count=2)
    expect(result).to_contain_text("100 MiB")

    editor.page.route("**/elyra-shm/**", lambda route: route.abort())
    expect(editor.overview).to_contain_text("did not answer")
    editor.page.unroute_all()
    expect(editor.overview).not_to_contain_text("did not answer")

    editor.rename(f"new-{editor.path.name}")
    expect(editor.tab(f"{editor.path.name}: shared memory")).to_be_visible()
    editor.unload()
    editor.visit(editor.path.name)
    expect(editor.overview_button).to_contain_text("measuring")
    editor.open_overview()
    expect(result).to_contain_text("Running for")
    editor.button("Cancel train").click()
    expect(result).to_contain_text("Cancelled")
    assert running(str(script)) == []


def test_another_pipelines_measurement_can_be_cancelled(editor, script):
    result = measure(editor, script, ENDLESS)
    editor.button("Measure train").click()
    expect(result).to_contain_text("100 MiB")
    editor.clear()
    editor.open(pipeline(node("a")))
    editor.open_overview()
    editor.button(f"Cancel {script.name}").click()
    wait_for(lambda: not running(str(script)))


def test_it_offers_to_save_the_script_and_a_result_goes_with_a_change(editor, script):
    result = measure(editor, script, "")
    editor.tab().click()
    editor.visit(script.name)
    editor.visible(".cm-content").click()
    editor.page.keyboard.type("import edited ")
    editor.button("Measure train").click()
    editor.button("Save and measure").click()
    expect(result).to_contain_text("'edited'")
    editor.visible(".cm-content").click()
    editor.page.keyboard.type("# more ")
    editor.page.keyboard.press("Control+s")
    expect(result).to_have_count(0)
