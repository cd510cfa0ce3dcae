"""What a step used on the cluster, in the overview and the note."""

import uuid

import pytest
from playwright.sync_api import expect

from examples.sandbox import add_kfp_runtime
from tests.support.pipelines import node, pipeline, volume
from tests.support.reports import MIB, store_report

pytestmark = pytest.mark.usefixtures("labextension")


def test_a_step_that_ran_out_comes_first_with_its_curve(editor, s3):
    stem = uuid.uuid4().hex
    store_report(s3, stem, "id-fine", peak_bytes=1331 * MIB, size_bytes=2048 * MIB)
    shortage = {"outcome": "out-of-shm", "exit_status": 1, "size_bytes": 128 * MIB}
    shortage["refused_bytes"] = 50 * MIB
    for name in ("short", "claim"):
        store_report(s3, stem, f"id-{name}", **shortage)
    nodes = (node("fine", "2Gi"), node("short", "128Mi"), node("claim", mounted_volumes=volume()))
    editor.open(pipeline(*nodes), f"{stem}.pipeline")
    editor.select("fine")
    expect(editor.note).to_contain_text("1.3 GiB")
    editor.open_overview()
    expect(editor.overview.get_by_role("rowheader")).to_have_text(["short", "claim", "fine"])
    curve = editor.row("short").locator(".elyra-shm-chart .elyra-shm-use")
    assert curve.bounding_box()["height"] > 10
    editor.row("claim").get_by_role("rowheader").click()
    expect(editor.row("claim")).to_contain_text("data volume")
    expect(editor.overview.get_by_role("button", name="Apply")).to_have_text(["Apply auto"])

    editor.select("short")
    editor.type("130Mi")
    expect(editor.last_run("short")).to_contain_text("another size")
    editor.type("auto")
    expect(editor.overview.get_by_role("button", name="Apply")).to_have_count(0)
    editor.select("fine")
    editor.type("1Gi")
    expect(editor.note_warning).to_contain_text("1.3 GiB")


def test_the_picked_runtime_is_kept_until_it_is_deleted(editor, lab, s3):
    stem = uuid.uuid4().hex
    store_report(s3, stem, "id-a")
    add_kfp_runtime(lab.workbench.home, "other", s3, cos_bucket="missing")
    try:
        editor.open(pipeline(node("a", "1Gi")), f"{stem}.pipeline")
        editor.open_overview()
        picker = editor.overview.get_by_label("Runtime configuration")
        picker.select_option("kfp")
        expect(editor.row("a")).to_contain_text("100 MiB")
        held = []
        editor.page.route("**/elyra-shm/runs*", lambda route: held.append(route))
        picker.select_option("other")
        expect(editor.row("a")).not_to_contain_text("100 MiB")
        editor.clear()
        editor.visit(editor.path.name)
        editor.open_overview()
        expect(picker).to_have_value("other")
    finally:
        (lab.workbench.home / "data/metadata/runtimes/other.json").unlink()
    editor.button("Refresh runs").click()
    expect(editor.row("a")).to_contain_text("100 MiB")


def test_typing_does_not_wait_for_the_storage(editor):
    held = []
    editor.page.route("**/elyra-shm/runs*", lambda route: held.append(route))
    editor.open(pipeline(node("a")))
    editor.select("a")
    editor.type("512mb")
    expect(editor.note).to_contain_text("488 MiB")
    assert held
