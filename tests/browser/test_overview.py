import pytest
from playwright.sync_api import expect

from tests.support.pipelines import node, pipeline

pytestmark = pytest.mark.usefixtures("labextension")

MARKUP = "<img src=x onerror=alert(1)>"


def test_a_row_a_node_that_follows_unsaved_edits(editor):
    marked = node("marked")
    marked["app_data"]["label"] = MARKUP
    editor.open(pipeline(node("train", "1G", memory=2, memory_limit=4), marked, default="auto"))
    editor.select("train")
    editor.open_overview()
    expect(editor.row(MARKUP)).to_contain_text("autoPipeline default")
    row = editor.row("train")
    expect(row).to_contain_text("1 GB (954 MiB)Noderequest 2 GB, limit 4 GB")
    expect(row.locator(".elyra-shm-fill")).to_have_attribute("style", "width: 25%;")

    editor.field.fill("8G")
    expect(row).to_contain_text("counts against the RAM limit of 4 GB")
    expect(row.locator(".elyra-shm-limit")).to_have_attribute("style", "left: 50%;")


def test_from_the_palette_and_through_the_canvas_undo(editor):
    editor.open(pipeline(node("a", 1), node("b", 2)))
    editor.select("b")
    editor.page.get_by_role("menuitem", name="View").click()
    editor.page.get_by_text("Activate Command Palette").click()
    editor.page.locator(".lm-CommandPalette-input").fill("Shared memory")
    editor.page.locator('.lm-CommandPalette-item[data-command="elyra-shm:overview"]').click()
    expect(editor.row("b")).to_contain_text("2 GB")
    editor.visible('.d3-node-group[data-id$="id-b"]').click(button="right")
    editor.page.get_by_text("Delete", exact=True).locator("visible=true").last.click()
    expect(editor.row("b")).to_have_count(0)
    editor.page.set_viewport_size({"width": 2400, "height": 1000})  # or Undo is in the overflow
    editor.toolbar("undo")
    expect(editor.row("b")).to_contain_text("2 GB")

    editor.page.get_by_role("tab", name=editor.path.name).first.click(button="middle")
    expect(editor.page.locator(".elyra-shm-overview")).to_have_count(0)
