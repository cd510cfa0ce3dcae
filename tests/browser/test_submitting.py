"""What the user is told on Export and Run."""

import pytest
from playwright.sync_api import expect

from tests.support.pipelines import limits, node, pipeline, volume

pytestmark = pytest.mark.usefixtures("labextension")


@pytest.mark.parametrize("action", ["export", "run"])
def test_a_refusal_names_the_node_and_the_reason(editor, api, action):
    editor.open(pipeline(node("fine", "1Gi"), node("train", "2Gx")))
    editor.submit(action)
    reason = editor.page.get_by_text("train: Shared memory: '2Gx' is not a size.")
    expect(reason).to_be_in_viewport(ratio=0.99)
    assert api.uploads == []


def test_success_shows_the_warnings_and_leads_to_the_overview(editor):
    editor.open(pipeline(node("a"), node("b"), default=512))
    editor.submit("export")
    editor.accept_success()
    expect(editor.notification).to_contain_text("a and 1 more: 512 GB. No unit, so it means GB.")
    editor.button("Show overview").click()
    expect(editor.row("a")).to_contain_text("Write 512MB")


def test_a_size_beside_a_claim_is_sent_with_a_warning_that_goes_once_it_is_mended(editor, api):
    claim = node("claim", 10, mounted_volumes=volume())
    editor.open(pipeline(node("a"), claim, default=10))
    for action in ("export", "run"):
        editor.submit(action)
        editor.accept_success()
        expect(editor.notification).to_have_count(1)
        expect(editor.notification).to_contain_text("claim: Size unused: volume at /dev/shm.")
    assert limits(editor.path.with_suffix(".yaml").read_text()) == {"a": "10G", "claim": None}
    assert limits(api.uploads[0]) == {"a": "10G", "claim": None}

    editor.select("claim")
    editor.type("off")
    editor.submit("run")
    editor.accept_success()
    expect(editor.notification).to_have_count(0)


def test_the_toolbar_button_counts_errors_and_warnings(editor):
    editor.open(pipeline(node("a", "x"), node("b", 512), node("c", "1Mi")))
    expect(editor.overview_button).to_have_text("Shared memory: 1 error, 2 warnings")
    editor.select("a")
    editor.type("1Gi")
    expect(editor.overview_button).to_have_text("Shared memory: 2 warnings")


def test_after_a_local_run_the_note_says_that_it_takes_no_size(editor):
    generic = pipeline(node("a", "1Gi"))
    del generic["pipelines"][0]["app_data"]["runtime_type"]
    editor.open(generic)
    editor.toolbar("run")
    editor.accept_dialog()
    editor.accept_success()
    editor.select("a")
    expect(editor.note).to_contain_text("a local run uses this machine's own /dev/shm")
