import re

import pytest
from playwright.sync_api import expect

from tests.support.editor import UNSAVED
from tests.support.pipelines import node, pipeline

pytestmark = pytest.mark.usefixtures("labextension")

MARKUP = "<img src=x onerror=alert(1)>"
LONG = "train_the_detector_on_all_of_the_augmented_and_relabelled_pictures" * 3
# The elements that stick out of the overview's right edge.
STICKING_OUT = """overview => [...overview.querySelectorAll('button, td, p, pre, .elyra-shm-tag')]
  .filter(each => each.getBoundingClientRect().right > overview.getBoundingClientRect().right)
  .map(each => each.textContent)"""


def labelled(label, *args, **options):
    made = node(*args, **options)
    made["app_data"]["label"] = made["app_data"]["ui_data"]["label"] = label
    return made


def test_a_row_a_node_that_follows_unsaved_edits(editor):
    train = node("train", "1G", memory=2, memory_limit=4)
    editor.open(pipeline(train, labelled(MARKUP, "marked"), default="auto"))
    editor.select("train")
    editor.open_overview()
    expect(editor.row(MARKUP)).to_contain_text("auto pipeline default")
    row = editor.row("train")
    expect(row).to_contain_text("1 GB")
    expect(row.get_by_role("img")).to_have_accessible_name(re.compile("2 GB.*4 GB"))
    expect(row.locator(".elyra-shm-fill")).to_have_attribute("style", "width: 25%;")

    editor.field.fill("8G")
    expect(row.locator(".elyra-shm-warning").first).to_contain_text("4 GB")
    expect(row.locator(".elyra-shm-limit")).to_have_attribute("style", "left: 50%;")


def test_problems_come_first_and_fit_a_narrow_window(editor, lab):
    (lab.root / "noisy.py").write_text("raise SystemExit('x' * 300)")
    long = labelled(LONG, "long", 512, filename="noisy.py")
    editor.open(pipeline(node("fine", "1Gi"), long, node("bad", "y" * 90)))
    editor.open_overview()
    expect(editor.overview.get_by_role("rowheader")).to_have_text(["bad", LONG, "fine"])
    expect(editor.overview.locator("header")).to_contain_text("3 nodes, 2")
    name = editor.row(LONG).get_by_role("rowheader").bounding_box()
    assert name["width"] > 400  # it has the room of the two empty columns
    editor.button(f"Measure {LONG}").click()
    expect(editor.row(LONG).locator("pre")).to_contain_text("x" * 100)
    editor.page.keyboard.press("Control+b")  # hides the file browser
    for width in (1440, 900, 600):
        editor.page.set_viewport_size({"width": width, "height": 1000})
        finding = editor.row(LONG).locator(".elyra-shm-warning")
        finding.scroll_into_view_if_needed()
        expect(finding).to_be_in_viewport(ratio=0.9)
        assert editor.overview.evaluate(STICKING_OUT) == []
        expect(editor.row(LONG).locator(".elyra-shm-name > *").last).to_be_in_viewport(ratio=0.95)
    editor.page.keyboard.press("Control+b")


def test_equal_names_are_told_apart_and_a_click_selects_the_node(editor):
    inner = labelled("train", "inner", "2Gi", filename="dogs.py")
    outer = labelled("train", "outer", "1Gi", filename="cats.py")
    editor.open(pipeline(node("other"), outer, inner=[inner]))
    editor.select("other")
    editor.open_overview()
    editor.overview.get_by_text("cats.py", exact=True).click()
    expect(editor.field).to_have_value("1Gi")
    expect(editor.node("train").locator("[data-selected=yes]")).to_have_count(1)
    editor.overview.get_by_text("dogs.py in group", exact=True).click()
    expect(editor.field).to_have_value("2Gi")
    editor.type("3Gi")
    expect(editor.note).to_contain_text("3 GiB")
    expect(editor.row("dogs.py in group")).to_contain_text("3 GiB")


def test_a_hint_follows_a_saved_script_and_has_a_button(editor, lab):
    (lab.root / "grows.py").write_text("")
    editor.open(pipeline(node("a", filename="grows.py")))
    editor.open_overview()
    editor.tab().click()
    editor.visit("grows.py")
    editor.visible(".cm-content").click()
    editor.page.keyboard.type("import ray ")
    editor.page.keyboard.press("Control+s")
    hint = editor.row("a").locator(".elyra-shm-hint")
    expect(hint).to_contain_text("Ray")
    expect(editor.tab("grows.py")).not_to_have_class(UNSAVED)
    (lab.root / "grows.py").write_text("\n\nimport ray")  # outside JupyterLab, which is not told
    expect(hint).to_contain_text(re.compile(r"\b3\b"))
    editor.tab().click()
    editor.select("a")
    expect(editor.note).to_contain_text("Ray")
    expect(editor.note.get_by_role("button")).to_contain_text(["auto", "Measure"])
    editor.note.get_by_role("button").first.click()
    expect(editor.field).to_have_value("auto")


def test_from_the_palette_and_through_the_canvas_undo(editor):
    editor.open(pipeline(node("a", 1), node("b", 2)))
    editor.select("b")
    editor.menu("View", "Activate Command Palette")
    editor.page.locator(".lm-CommandPalette-input").fill("Shared memory")
    editor.page.locator('.lm-CommandPalette-item[data-command="elyra-shm:overview"]').click()
    expect(editor.overview).to_be_focused()
    expect(editor.row("b")).to_contain_text("2 GB")
    editor.node("b").click(button="right")
    editor.page.get_by_text("Delete", exact=True).locator("visible=true").last.click()
    expect(editor.row("b")).to_have_count(0)
    editor.page.set_viewport_size({"width": 2400, "height": 1000})  # or Undo is in the overflow
    editor.toolbar("undo")
    expect(editor.row("b")).to_contain_text("2 GB")

    editor.tab().click(button="middle")
    editor.dialog.get_by_role("button", name="Discard").click()
    expect(editor.page.locator(".elyra-shm-overview")).to_have_count(0)
