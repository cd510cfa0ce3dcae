"""A shortage is caught before a run, and a run is followed while it lasts."""

import json
import shutil
import sys

import pytest
from playwright.sync_api import expect

from tests.support.editor import UNSAVED
from tests.support.editor_steps import run_step
from tests.support.environments import ROOT
from tests.support.parts import needs_torch
from tests.support.pipelines import KEY, limits, node, pipeline

pytestmark = pytest.mark.usefixtures("labextension")

CURE = "to auto"
HIDE_TAB = """hidden => {
  Object.defineProperty(document, 'hidden', {value: hidden, configurable: true});
  document.dispatchEvent(new Event('visibilitychange'));
}"""


def test_the_example_passes_on_its_first_run_after_one_click(editor, lab, api, tmp_path):
    needs_torch()
    shutil.copy(ROOT / "examples/training/train.py", lab.root)
    (lab.root / "labels.json").write_text(json.dumps([0, 1] * 128))
    editor.open(pipeline(node("train", filename="train.py", dependencies=["labels.json"])))
    editor.open_dialog("run")
    expect(editor.section).to_contain_text("several processes")
    editor.section.get_by_role("button", name=CURE).click()
    editor.accept_dialog()
    editor.accept_success()
    assert run_step(api.runs[0], "train", tmp_path, sys.executable)  # which has PyTorch
    api.runs[0].finish()

    editor.select("train")
    expect(editor.note).to_contain_text("Last run used")
    expect(editor.notification).to_have_count(0)


def test_the_offer_can_be_passed_over_or_taken_by_keyboard(editor):
    editor.open(pipeline(node("plain"), node("train", gpu=2)))
    exported = editor.path.with_suffix(".yaml")
    expect(editor.overview_button).to_contain_text("1 node")
    editor.submit("export")
    editor.accept_success()
    assert limits(exported.read_text()) == {"plain": None, "train": None}

    editor.open_dialog("export")
    editor.dialog.locator("#overwrite").press("Space")
    editor.page.keyboard.press("Tab")
    expect(editor.section.get_by_role("button", name=CURE)).to_be_focused()
    editor.page.keyboard.press("Enter")
    expect(editor.section).to_contain_text("Done.")
    editor.page.keyboard.press("Enter")
    editor.accept_success()
    assert limits(exported.read_text()) == {"plain": None, "train": "auto"}
    expect(editor.tab()).to_have_class(UNSAVED)
    assert not editor.stored(1).get(KEY)
    expect(editor.overview_button).to_have_text("Shared memory")

    editor.open_dialog("run")  # which saves
    editor.expect_stored("auto", index=1)
    expect(editor.section).to_have_count(0)


def test_the_offers_button_is_in_sight_in_a_small_window(editor):
    editor.page.set_viewport_size({"width": 1366, "height": 650})
    editor.open(pipeline(*(node(f"train the model on fold {n}", gpu=2 + n) for n in range(8))))
    editor.open_dialog("run")
    expect(editor.section.get_by_role("button", name=CURE)).to_be_in_viewport(ratio=0.99)
    expect(editor.dialog.locator(".jp-mod-accept")).to_be_in_viewport(ratio=0.99)


def test_a_run_is_followed_while_it_lasts_and_the_tab_shows(editor, api):
    asked = []
    editor.page.route("**/elyra-shm/runs*", lambda route: asked.append(1) or route.continue_())

    def expect_quiet():
        expect(editor.overview.locator("[aria-busy=true]")).to_have_count(0)
        asked.clear()
        editor.type("2Gi")
        editor.page.wait_for_timeout(5500)  # a young run is asked about every 5 s
        assert not asked

    editor.open(pipeline(node("train", "128Mi")))
    editor.submit("run")
    editor.accept_success()
    editor.select("train")
    editor.open_overview()
    expect(editor.last_run("train")).to_have_attribute("data-state", "pending")
    editor.page.evaluate(HIDE_TAB, True)
    expect_quiet()

    [run] = api.runs
    run.set("train", "Running")
    editor.page.evaluate(HIDE_TAB, False)
    expect(editor.last_run("train")).to_have_attribute("data-state", "running")
    run.terminate()
    expect(editor.last_run("train")).to_have_attribute("data-state", "stopped")
    expect(editor.overview.locator("header")).not_to_contain_text("under way")
    expect_quiet()
    expect(editor.notification).to_have_count(0)
