"""What the user types stays, and what the field shows is what the pipeline holds."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.support.editor import UNSAVED
from tests.support.pipelines import KEY, node, pipeline, save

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
    expect(editor.note_warning).to_contain_text("1 GB")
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


def test_the_form_follows_the_file_however_it_is_loaded_again(editor):
    def expect_kept(size, cpu):
        expect(editor.field).to_have_value(size)
        editor.type(str(cpu), editor.visible("input#root_component_parameters_cpu"))
        editor.save()
        assert editor.stored()["cpu"] == cpu
        assert editor.stored()[KEY] == {"size": size}

    editor.open(pipeline(node("a", "1500Mi")))
    editor.select("a")
    save(editor.path, pipeline(node("a", "1800Mi")))
    editor.page.keyboard.press("Control+s")
    editor.dialog.get_by_role("button", name=re.compile("Reload|Revert")).click()
    expect_kept("1800Mi", cpu=2)

    editor.type("2Gi")
    editor.menu("File", "to Checkpoint")
    editor.dialog.get_by_role("button", name="Revert").click()
    expect_kept("1800Mi", cpu=3)

    editor.type("2Gi")
    save(editor.path, pipeline(node("a", "5Gi", memory=7)))
    editor.menu("File", "from Disk")
    editor.dialog.get_by_role("button", name="Reload").click()
    expect_kept("5Gi", cpu=4)
    assert editor.stored()["memory"] == 7


def test_a_zero_is_an_edit(editor):
    document = pipeline(node("a"))
    parameter = {"name": "rate", "default_value": {"type": "Integer"}}
    document["pipelines"][0]["app_data"]["properties"]["pipeline_parameters"] = [parameter]
    editor.open(document)
    editor.select("a")
    editor.page.get_by_text("Pipeline Parameters").locator("visible=true").first.click()
    editor.save()  # JupyterLab 4.5 marks an opened form already
    editor.type("0", editor.visible("form input[type=number]"))
    expect(editor.tab()).to_have_class(UNSAVED)


def test_a_cure_and_typing_reach_the_form_in_a_second_view_and_ctrl_s_saves(editor):
    editor.page.set_viewport_size({"width": 2400, "height": 1200})
    editor.open(pipeline(node("a", gpu=2)))
    editor.select("a")
    editor.menu("File", "New View")
    expect(editor.node("a")).to_have_count(2)
    editor.node("a").last.click(button="right")
    editor.page.get_by_text("Open Properties").click()
    expect(editor.field).to_have_count(2)
    editor.open_overview()
    editor.row("a").get_by_role("button", name="auto").click()
    editor.save()
    assert editor.stored()[KEY] == {"size": "auto"}
    expect(editor.field.first).to_have_value("auto")
    expect(editor.field.last).to_have_value("auto")

    editor.type("1700Mi", editor.field.first)
    expect(editor.field.last).to_have_value("1700Mi")
    editor.type("3", editor.visible("input#root_component_parameters_cpu").last)
    editor.save()
    assert editor.stored()["cpu"] == 3
    assert editor.stored()[KEY] == {"size": "1700Mi"}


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
    expect(editor.note).to_contain_text("2 GB (1.86 GiB)")
