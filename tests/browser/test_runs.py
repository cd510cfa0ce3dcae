"""A shortage is caught before a run, or told of after it.

The submitted command runs on this machine, in a /dev/shm of the size that the upload gives it. The
KFP backend is the stand-in, and the test tells it how the step ended.
"""

import json
import shutil
import uuid

import pytest
from playwright.sync_api import expect

from tests.support.editor import UNSAVED
from tests.support.environments import ROOT
from tests.support.parts import needs_namespaces, needs_torch
from tests.support.pipelines import KEY, limits, node, pipeline
from tests.support.reports import MIB, container_of, run_command, store_report
from tests.support.watched import small_shm

pytestmark = pytest.mark.usefixtures("labextension")

CURE = "Set shared memory to auto"
# No hint can see where this writes.
HIDDEN = """
import pathlib, shutil
folder = pathlib.Path("mhs/ved/"[::-1])
(folder / "one").write_bytes(bytes(50 << 20))
shutil.copyfile(folder / "one", folder / "two")
"""
HIDE_TAB = """hidden => {
  Object.defineProperty(document, 'hidden', {value: hidden, configurable: true});
  document.dispatchEvent(new Event('visibilitychange'));
}"""


def play(run, name, folder):
    """Run the one step of a submitted run to its end, and return whether it passed."""
    needs_namespaces()
    size = {None: "64m", "auto": "50%"}[limits(run.compiled)[name]]
    container = container_of(run.compiled, name)
    container["command"] = [*small_shm(size), "-c"]
    step = run_command(container, folder / run.id, run_id=run.id)
    ending = ("Failed", "Error (exit code 1)") if step.returncode else ("Succeeded", "")
    run.set(name, *ending, log=step.stdout)
    run.finish()
    return step.returncode == 0


def test_the_example_passes_on_its_first_run_after_one_click(editor, lab, api, tmp_path):
    needs_torch()
    shutil.copy(ROOT / "examples/training/train.py", lab.root)
    (lab.root / "labels.json").write_text(json.dumps([0, 1] * 128))
    editor.open(pipeline(node("train", filename="train.py", dependencies=["labels.json"])))
    editor.open_dialog("run")
    expect(editor.section).to_contain_text("train loads data in several processes, which usually")
    editor.section.get_by_role("button", name=CURE).click()
    editor.accept_dialog()
    editor.accept_success()
    assert play(api.runs[0], "train", tmp_path)

    editor.select("train")
    expect(editor.note).to_contain_text("Last run used")
    expect(editor.notification).to_have_count(0)


def test_the_offer_can_be_passed_over_or_taken_by_keyboard(editor):
    editor.open(pipeline(node("plain"), node("train", gpu=2)))
    exported = editor.path.with_suffix(".yaml")
    expect(editor.overview_button).to_have_text("Shared memory: 1 node needs more")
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


def test_a_job_that_no_hint_sees_fails_once(editor, lab, api, tmp_path):
    (lab.root / "hidden.py").write_text(HIDDEN)
    editor.open(pipeline(node("train", filename="hidden.py")))
    editor.open_dialog("run")
    expect(editor.section).to_have_count(0)
    editor.accept_dialog()
    editor.accept_success()
    assert not play(api.runs[0], "train", tmp_path)

    expect(editor.notification).to_contain_text(f"{editor.path.name}: train ran out of shared")
    expect(editor.overview_button).to_have_text("Shared memory: 1 node needs more")
    editor.open_dialog("run")
    expect(editor.section).to_contain_text("train ran out of shared memory in its last run.")
    editor.button("Cancel").click()
    editor.notification.get_by_role("button", name=CURE).press("Enter")
    expect(editor.overview_button).to_have_text("Shared memory")
    editor.submit("run")
    editor.accept_success()
    assert play(api.runs[1], "train", tmp_path)
    editor.select("train")
    expect(editor.note).to_contain_text("Last run used 100 MiB")
    expect(editor.notification).to_have_count(0)


def test_a_guess_is_called_one(editor, api):
    editor.open(pipeline(node("train")))
    editor.submit("run")
    editor.accept_success()
    api.runs[0].set("train", "Failed", "Error (exit code 135)", log="Bus error (core dumped)\n")
    api.runs[0].finish()
    expect(editor.notification).to_contain_text("train probably ran out")
    editor.open_overview()
    expect(editor.row("train").locator("[data-column=run]")).to_have_text("Probably ran out")


def test_a_run_is_followed_while_it_lasts_and_the_tab_shows(editor, api, s3):
    stem, asked = uuid.uuid4().hex[:8], []
    editor.page.route("**/elyra-shm/usage*", lambda route: asked.append(1) or route.continue_())

    def expect_quiet():
        expect(editor.overview.locator("[aria-busy=true]")).to_have_count(0)
        asked.clear()
        editor.page.wait_for_timeout(6000)  # a young run is asked about every 5 s
        assert not asked

    store_report(s3, stem, "id-train")
    editor.open(pipeline(node("train", "128Mi")), f"{stem}.pipeline")
    editor.submit("run")
    editor.accept_success()
    editor.open_overview()
    last_run = editor.row("train").locator("[data-column=run]")
    expect(last_run).to_have_text("Newer run under way")

    editor.page.evaluate(HIDE_TAB, True)
    expect_quiet()
    [run] = api.runs
    run.set("train", "Running")
    hung = {"outcome": "running", "stood_still": True, "exit_status": None, "next_seconds": 600.0}
    store_report(s3, stem, "id-train", run=run.id, size_bytes=128 * MIB, **hung)
    editor.page.evaluate(HIDE_TAB, False)
    expect(editor.notification).to_contain_text("train hung")
    expect(last_run).to_have_text("Hung")
    expect(editor.overview.locator("header")).to_contain_text("1 ran out")
    editor.button("Apply auto").click()
    expect(editor.notification).to_have_count(0)
    expect(editor.row("train")).to_contain_text("save and run again")

    run.set("train", "Failed")
    run.finish()
    expect(editor.overview.locator("header")).not_to_contain_text("under way")
    expect_quiet()


def test_with_no_backend_a_run_is_followed_by_its_reports(editor, api, s3):
    stem = uuid.uuid4().hex[:8]
    store_report(s3, stem, "id-train")
    editor.open(pipeline(node("train", "1Gi", memory_limit=1)), f"{stem}.pipeline")
    editor.submit("run")
    editor.expect_success()
    api.faults = {"apis": 401}
    editor.accept_dialog()
    editor.open_overview()
    expect(editor.overview.locator(".elyra-shm-hint").first).to_be_visible()
    expect(editor.overview.locator("[aria-busy=true]")).to_have_count(0)
    expect(editor.row("train")).to_contain_text("Newer run under way")

    ram = {"ram_peak_bytes": 10**9, "ram_limit_bytes": 10**9, "oom_kills": 1}
    store_report(s3, stem, "id-train", run="new", outcome="out-of-ram", exit_status=137, **ram)
    expect(editor.notification).to_contain_text("ran out of RAM")
    expect(editor.overview.locator("header")).not_to_contain_text("under way")
    editor.notification.get_by_role("button", name="RAM limit").click()
    expect(editor.tab()).to_have_class(UNSAVED)
    expect(editor.overview_button).not_to_contain_text("needs more")
