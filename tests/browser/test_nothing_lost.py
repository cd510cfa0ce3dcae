"""What the user types stays, and what the field shows is what the pipeline holds."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.editor import UNSAVED
from tests.support.pipelines import KEY, node, pipeline, save
from tests.support.reports import MIB, store_report

pytestmark = pytest.mark.usefixtures("labextension")


def test_an_edit_marks_the_pipeline_unsaved(editor):
    editor.open(pipeline(node("a")))
    editor.select("a")
    editor.page.keyboard.press("Control+s")  # JupyterLab 4.5 marks an opened form already
    expect(editor.tab()).not_to_have_class(UNSAVED)
    editor.type("6gb")
    expect(editor.tab()).to_have_class(UNSAVED)
    editor.toolbar("export")
    expect(editor.dialog).to_contain_text("unsaved changes")
    editor.page.keyboard.press("Escape")
    editor.page.once("dialog", lambda question: question.dismiss())
    with editor.page.expect_event("dialog", lambda question: question.type == "beforeunload"):
        editor.page.evaluate("location.reload()")
    editor.tab().click(button="middle")
    expect(editor.dialog).to_contain_text("Save changes")
    editor.accept_dialog()
    editor.expect_stored("6gb")
    expect(editor.tab()).to_have_count(0)


def test_a_click_right_after_typing_selects_the_other_node(editor):
    editor.open(pipeline(node("a"), node("b")))
    editor.select("a")
    editor.field.focus()
    editor.node("b").hover()
    editor.page.keyboard.type("2gb")
    editor.page.mouse.down()
    editor.page.mouse.up()
    expect(editor.visible("input#root_label")).to_have_value("b")
    editor.type("3gb")
    editor.page.keyboard.press("Control+s")
    editor.expect_stored("3gb", index=1)
    assert editor.stored(0)[KEY] == {"size": "2gb"}


def test_enter_in_the_default_keeps_the_pod_labels(editor):
    labels = [{"key": "team", "value": "vision"}]
    editor.open(pipeline(node("a"), kubernetes_pod_labels=labels))
    editor.select("a")
    editor.select_defaults()
    editor.type("2Gi\n")
    expect(editor.note).to_contain_text("2 GiB")
    editor.page.keyboard.press("Control+s")
    expect(editor.tab()).not_to_have_class(UNSAVED)
    properties = json.loads(editor.path.read_text())["pipelines"][0]["app_data"]["properties"]
    assert properties["pipeline_defaults"][KEY] == {"size": "2Gi"}
    assert properties["pipeline_defaults"]["kubernetes_pod_labels"] == labels


def test_enter_in_a_node_opens_no_file_picker(editor):
    editor.open(pipeline(node("a")))
    editor.select("a")
    editor.type("2Gi\n")
    editor.type("1\n", editor.visible("input#root_component_parameters_memory"))
    expect(editor.note).to_contain_text("above the RAM request")
    expect(editor.dialog).to_have_count(0)
    editor.page.keyboard.press("Escape")
    editor.page.keyboard.press("Control+s")
    editor.expect_stored("2Gi")
    assert editor.stored()["filename"] == "job.py"


def test_add_gives_a_row_to_type_in(editor):
    editor.open(pipeline(node("a", outputs=[])))
    editor.select("a")
    outputs = editor.visible("div#root_component_parameters_outputs").first
    outputs.get_by_role("button", name="Add").click()
    editor.page.wait_for_timeout(1000)  # for a redraw, which would drop the empty row
    expect(outputs.locator("input")).to_have_count(1)


def test_the_form_follows_reload_from_disk(editor):
    editor.open(pipeline(node("a", "1Gi", memory=2)))
    editor.select("a")
    is_marked_anyway = UNSAVED.search(editor.tab().get_attribute("class"))  # by JupyterLab 4.5
    editor.type("2Gi")
    save(editor.path, pipeline(node("a", "5Gi", memory=7)))
    editor.menu("File", "from Disk")
    editor.dialog.get_by_role("button", name="Reload").click()
    expect(editor.field).to_have_value("5Gi")
    if not is_marked_anyway:
        expect(editor.tab()).not_to_have_class(UNSAVED)
    editor.type("3", editor.visible("input#root_component_parameters_cpu"))
    editor.page.keyboard.press("Control+s")
    expect(editor.tab()).not_to_have_class(UNSAVED)
    assert editor.stored()["cpu"] == 3
    assert editor.stored()["memory"] == 7
    assert editor.stored()[KEY] == {"size": "5Gi"}


def test_apply_reaches_the_form_in_a_second_view_and_ctrl_s_saves(editor, s3):
    store_report(s3, "two-views", "id-a", size_bytes=128 * MIB)
    editor.page.set_viewport_size({"width": 2400, "height": 1200})
    editor.open(pipeline(node("a", "128Mi")), "two-views.pipeline")
    editor.select("a")
    editor.menu("File", "New View")
    expect(editor.node("a")).to_have_count(2)
    editor.node("a").last.click(button="right")
    editor.page.get_by_text("Open Properties").click()
    expect(editor.field).to_have_count(2)
    editor.open_overview()
    editor.row("a").get_by_role("rowheader").click()
    editor.button("Apply 160Mi").click()
    editor.page.keyboard.press("Control+s")
    editor.expect_stored("160Mi")
    expect(editor.field.first).to_have_value("160Mi")
    expect(editor.field.last).to_have_value("160Mi")

    editor.type("3", editor.visible("input#root_component_parameters_cpu").last)
    editor.page.keyboard.press("Control+s")
    expect(editor.tab()).not_to_have_class(UNSAVED)
    assert editor.stored()["cpu"] == 3
    assert editor.stored()[KEY] == {"size": "160Mi"}


def test_the_field_shows_what_a_stored_value_means(editor):
    units = node("units", stored={"size": 512, "units": "Mi"})
    document = pipeline(units, node("bare", stored="1Gi"), **{KEY: "3Gi"})
    editor.open(document)
    editor.select("bare")
    expect(editor.field).to_have_value("1Gi")
    editor.select_defaults()
    expect(editor.field).to_have_value("3Gi")
    editor.select("units")
    expect(editor.field).to_have_value("512Mi")
    editor.type("2")
    expect(editor.note).to_have_text("2 GB (1.86 GiB) at /dev/shm")
