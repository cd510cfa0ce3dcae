"""What a step used on the cluster, in the overview and the note."""

import uuid

import pytest
from playwright.sync_api import expect

from tests.support.pipelines import node, pipeline
from tests.support.reports import MIB, run_step, store_report

pytestmark = pytest.mark.usefixtures("labextension")


def test_run_then_last_run_apply_and_save(editor, lab, api, tmp_path):
    """The submitted command runs here, with no pod, so its /dev/shm is this machine's."""
    (lab.root / "naps.py").write_text("import time; time.sleep(1)")
    editor.open(pipeline(node("train", "8Mi", filename="naps.py")))
    editor.submit("run")
    editor.accept_success()
    step = run_step(api.uploads[0], "train", tmp_path)
    assert step.returncode == 0, step.stdout

    editor.button("Show overview").click()
    expect(editor.row("train")).to_contain_text("Last run used")
    apply = editor.row("train").get_by_role("button", name="Apply").first
    size = apply.inner_text().removeprefix("Apply ")
    apply.click()
    editor.page.keyboard.press("Control+s")
    editor.expect_stored(size)


def test_a_step_that_ran_out_comes_first_with_its_curve(editor, s3):
    stem = uuid.uuid4().hex
    store_report(s3, stem, "id-fine", peak_bytes=1331 * MIB, size_bytes=2048 * MIB)
    shortage = {"outcome": "out-of-shm", "exit_status": 1, "size_bytes": 128 * MIB}
    store_report(s3, stem, "id-short", **shortage)
    editor.open(pipeline(node("fine", "2Gi"), node("short", "128Mi")), f"{stem}.pipeline")
    editor.select("fine")
    expect(editor.note).to_contain_text("Last run used 1.3 GiB of 2 GiB")
    editor.open_overview()
    expect(editor.overview.get_by_role("rowheader")).to_have_text(["short", "fine"])
    curve = editor.row("short").locator(".elyra-shm-chart .elyra-shm-use")
    assert curve.bounding_box()["height"] > 10
    expect(editor.button("Apply 256Mi")).to_be_visible()

    editor.select("short")
    editor.type("4Gi")
    expect(editor.note).to_contain_text("4 GiB")
    expect(editor.button("Apply 256Mi")).to_have_count(0)


def test_a_step_on_auto_shows_its_advice_unasked(editor, s3):
    stem = uuid.uuid4().hex
    store_report(s3, stem, "id-train", peak_bytes=100 * MIB, size_bytes=8192 * MIB)
    nodes = (node("bad", "2Gx"), node("train", "auto", memory_limit=8))
    editor.open(pipeline(*nodes), f"{stem}.pipeline")
    editor.open_overview()
    expect(editor.button("Apply 160Mi")).to_be_visible()


def test_typing_does_not_wait_for_the_storage(editor):
    held = []
    editor.page.route("**/elyra-shm/usage*", lambda route: held.append(route))
    editor.open(pipeline(node("a")))
    editor.select("a")
    editor.type("512mb")
    expect(editor.note).to_have_text("512 MB (488 MiB) at /dev/shm")
    assert held
