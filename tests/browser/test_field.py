"""The field and its live note."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.editor import UNSAVED
from tests.support.pipelines import KEY, node, pipeline, save
from tests.support.workbench import wait_for

pytestmark = pytest.mark.usefixtures("labextension")

LOOK = """input => {
  const style = getComputedStyle(input), box = input.getBoundingClientRect();
  return [box.left, box.height, style.color, style.backgroundColor, style.border, style.fontSize];
}"""
CHANGE_THEME = "theme => void jupyterapp.commands.execute('apputils:change-theme', {theme})"
RIGHT_EDGE = "input => Math.round(input.getBoundingClientRect().right)"


def test_looks_and_works_like_its_neighbours(editor):
    editor.open(pipeline(node("a", "1Gi"), default="2Gi"))
    editor.select("a")
    ram = editor.visible("input#root_component_parameters_memory")
    for theme in ("JupyterLab Dark", "JupyterLab Light"):
        editor.page.evaluate(CHANGE_THEME, theme)
        expect(editor.page.locator("body")).to_have_attribute("data-jp-theme-name", theme)
        expect(editor.page.locator("#jupyterlab-splash")).to_have_count(0)
        assert editor.field.evaluate(LOOK) == ram.evaluate(LOOK)
    limit = editor.visible("input#root_component_parameters_memory_limit")
    assert editor.field.evaluate(RIGHT_EDGE) == limit.evaluate(RIGHT_EDGE)
    expect(editor.field).to_have_attribute("placeholder", "e.g. 512Mi, 2GB, auto")
    expect(editor.visible(f'div[id$="{KEY}"] label')).to_have_text(["Shared memory"])
    expect(editor.visible(f'fieldset[id$="{KEY}"]')).to_have_css("border-top-width", "0px")

    limit.press("Tab")
    expect(editor.field).to_be_focused()
    expect(editor.field).to_have_accessible_name("Shared memory")
    expect(editor.field).to_have_accessible_description(re.compile("1 GiB"))


def test_the_note_follows_the_field_and_ram(editor):
    editor.open(pipeline(node("a")))
    editor.select("a")
    expect(editor.note).to_contain_text("64 MiB")
    editor.field.press_sequentially("512mb")
    expect(editor.note).to_contain_text("512 MB (488 MiB)")
    editor.field.fill("8Gi")
    expect(editor.note).to_contain_text("8 GiB (8.59 GB)")
    editor.visible("input#root_component_parameters_memory_limit").fill("4")
    expect(editor.note.locator(".elyra-shm-warning")).to_contain_text("4 GB")
    editor.field.fill("<b>banana</b>")
    expect(editor.note_error).to_contain_text("'<b>banana</b>'")
    expect(editor.field).to_have_attribute("aria-invalid", "true")


def test_the_pipeline_default_has_a_note_and_is_inherited(editor):
    editor.open(pipeline(node("a")))
    editor.select("a")
    editor.select_defaults()
    editor.field.fill("banana")
    expect(editor.note_error).to_contain_text("'banana'")
    editor.field.fill("2Gi")
    expect(editor.note).to_contain_text("2 GiB (2.15 GB)")
    editor.select("a")
    expect(editor.note).to_contain_text(re.compile("2 GiB.*pipeline default"))


def test_switching_between_a_stored_number_a_bare_value_and_a_custom_node(editor, lab):
    custom = node("custom", "auto", op=lab.custom_op())
    editor.open(pipeline(node("number", 0.5), node("bare", stored="1Gi"), custom))
    editor.select("number")
    expect(editor.field).to_have_value("0.5")
    expect(editor.note).to_contain_text("500 MB (477 MiB)")
    editor.select("custom")
    expect(editor.note).to_contain_text("No size limit")
    editor.field.fill("3G")
    expect(editor.note).to_contain_text("3 GB (2.79 GiB)")
    editor.select("bare")
    expect(editor.note).to_contain_text("1 GiB (1.07 GB)")
    editor.field.fill("2Gi")
    expect(editor.note).to_contain_text("2 GiB (2.15 GB)")


def test_a_node_that_is_selected_with_a_comment_has_its_note(editor):
    document = pipeline(node("a", "1Gi"))
    comment = {"id": "c", "content": "why", "x_pos": 40, "y_pos": 200, "width": 90, "height": 40}
    document["pipelines"][0]["app_data"]["ui_data"]["comments"] = [comment]
    editor.open(document)
    editor.select("a")
    editor.visible(".d3-comment-group").click()
    editor.node("a").click(modifiers=["Control"])
    expect(editor.note).to_contain_text("1 GiB")


def test_undo(editor):
    editor.open(pipeline(node("a", "1Gi")))
    editor.select("a")
    editor.field.press("End")
    editor.field.press("x")
    expect(editor.note_error).to_contain_text("'1Gix'")
    editor.field.press("Control+z")
    expect(editor.note).to_contain_text("1 GiB (1.07 GB)")


def test_two_open_pipelines_keep_their_own_notes(editor, lab):
    save(lab.root / "a-second.pipeline", pipeline(node("a", "2G")))
    editor.open(pipeline(node("a", "1G")))
    editor.select("a")
    editor.visit("a-second.pipeline")
    expect(editor.note).to_have_count(0)
    editor.select("a")
    expect(editor.note).to_contain_text("2 GB (1.86 GiB)")
    editor.tab().click()
    expect(editor.note).to_contain_text("1 GB (954 MiB)")


def test_a_slow_reply_never_overwrites_a_newer_one(editor):
    editor.open(pipeline(node("a")))
    editor.select("a")
    held = []
    editor.page.route(
        "**/elyra-shm/check*",
        lambda route: held.append(route) if "1Gi" in route.request.post_data else route.continue_(),
    )
    editor.field.fill("1Gi")
    wait_for(lambda: editor.page.wait_for_timeout(50) or held)
    editor.field.fill("2Gi")
    expect(editor.note).to_contain_text("2 GiB")
    for route in held:
        with editor.page.expect_request_finished():
            route.continue_()
    editor.page.wait_for_timeout(500)
    assert editor.note.inner_text().startswith("2 GiB")


def test_the_plain_field_works_without_the_labextension(editor):
    editor.page.route("**/extensions/elyra-shm/**", lambda route: route.abort())
    editor.unload()
    editor.open(pipeline(node("a")))
    editor.select("a")
    editor.field.fill("1Gi")
    editor.toolbar("save")
    editor.expect_stored("1Gi")
    expect(editor.note).to_have_count(0)
    editor.unload()
    editor.errors.clear()


def test_looking_at_a_pipeline_is_no_edit(editor):
    editor.open(pipeline(node("a", stored="1Gi"), node("b")))
    editor.select("b")
    editor.select("a")
    expect(editor.field).to_have_value("1Gi")
    editor.select_defaults()
    expect(editor.note).to_contain_text("Not set")
    expect(editor.tab()).not_to_have_class(UNSAVED)
