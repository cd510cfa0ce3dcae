"""What the user is told on Export and Run."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.pipelines import limits, node, pipeline, volume

pytestmark = pytest.mark.usefixtures("labextension")


@pytest.mark.parametrize("action", ["export", "run"])
def test_a_refusal_names_the_node_and_the_reason(editor, api, action):
    editor.open(pipeline(node("fine", "1Gi"), node("train", "2Gx"), node("test", "2Gx")))
    editor.submit(action)
    reason = editor.page.get_by_text(re.compile("test: .*'2Gx'")).locator("visible=true").first
    expect(reason).to_be_in_viewport(ratio=0.99)
    expect(reason).to_contain_text("train: ")
    expect(reason).not_to_contain_text("[invalid-size]")
    assert api.uploads == []


def test_success_shows_every_warning_or_that_there_was_no_check(editor, api):
    claim = node("claim", 10, mounted_volumes=volume())
    too_large_to_watch = node("b", env_vars=[{"env_var": "BULK", "value": "x" * 700_000}])
    editor.open(pipeline(node("a"), too_large_to_watch, claim, default=512))
    editor.submit("run")
    editor.expect_success()
    expect(editor.section).to_contain_text(re.compile("a and b: .*512 GB"))
    expect(editor.section).to_contain_text(re.compile("claim: .*10 GB"))
    expect(editor.section).to_contain_text(re.compile("Argo.* 1 MiB"))
    assert limits(api.uploads[0]) == {"a": "512G", "b": "512G", "claim": None}
    editor.accept_dialog()

    editor.page.route("**/elyra-shm/check*", lambda route: route.abort())
    editor.submit("export")
    editor.expect_success()
    expect(editor.section).to_contain_text("not be checked")


def test_the_toolbar_button_counts_errors_and_warnings(editor):
    editor.open(pipeline(node("a", "x"), node("b", 512), node("c", "1Mi")))
    expect(editor.overview_button).to_contain_text(re.compile("1 error.*2 warnings"))
    editor.select("a")
    editor.type("1Gi")
    expect(editor.overview_button).to_contain_text(": 2 warnings")


def test_a_local_run_is_offered_no_size_and_takes_none(editor):
    generic = pipeline(node("a", "1Gi"), node("b", gpu=2))
    del generic["pipelines"][0]["app_data"]["runtime_type"]
    editor.open(generic)
    editor.toolbar("run")
    platform = editor.dialog.locator("#runtime_platform")
    platform.select_option("KUBEFLOW_PIPELINES")
    expect(editor.section).to_contain_text("2 GPUs")
    platform.select_option(label="Run in-place locally")
    expect(editor.section).to_have_count(0)
    editor.accept_dialog()
    editor.accept_success()
    editor.select("a")
    expect(editor.note).to_contain_text("local run")
