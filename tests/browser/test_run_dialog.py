"""The "Run as Pipeline" dialog of a notebook or script."""

import nbformat
import pytest
from playwright.sync_api import expect

from tests.support.pipelines import limits

pytestmark = pytest.mark.usefixtures("labextension")


def open_dialog(editor, name="single.py"):
    """Return the dialog's shared memory input."""
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    nbformat.write(nbformat.v4.new_notebook(metadata=kernel), editor.server.root / "single.ipynb")
    (editor.server.root / "single.py").write_text("import ray\n")
    editor.visit(name)
    editor.page.get_by_text("Run as Pipeline").locator("visible=true").click()
    if "unsaved changes" in editor.dialog.inner_text():  # a kernel's start changes a notebook
        editor.accept_dialog()
    runtime = editor.dialog.locator("#runtime_config")
    runtime.wait_for()
    expect(editor.dialog.locator(":focus")).to_have_count(1)  # the dialog takes it a moment later
    runtime.select_option("kfp")
    return editor.dialog.get_by_label("Shared memory")


@pytest.mark.parametrize("name", ["single.py", "single.ipynb"])
def test_the_size_is_checked_and_uploaded(editor, api, name):
    size = open_dialog(editor, name)
    editor.type("banana", size)
    expect(editor.note_error).to_contain_text("'banana'")
    expect(editor.dialog.locator(".jp-mod-accept")).to_be_disabled()
    editor.type("2 gib", size)
    editor.dialog.locator("#memory").fill("1")
    expect(editor.note_warning).to_contain_text("1 GB")
    editor.accept_dialog()
    expect(editor.dialog).to_contain_text("succeeded")
    expect(editor.section).to_contain_text("RAM request")
    assert [limits(upload) for upload in api.uploads] == [{"single": "2Gi"}]
    assert "ELYRA_SHM_SIZE" not in api.uploads[0]


def test_a_warning_shows_whole_and_the_offer_fills_the_input(editor, api):
    editor.page.set_viewport_size({"width": 1280, "height": 720})
    size = open_dialog(editor)
    expect(editor.section).to_be_visible()
    expect(size).to_be_in_viewport(ratio=0.99)
    editor.type("512", size)
    expect(editor.note.locator(".elyra-shm-warning")).to_be_in_viewport(ratio=0.99)
    size.fill("")
    expect(editor.section).to_contain_text("single.py")
    editor.section.get_by_role("button", name="auto").click()
    editor.accept_dialog()
    editor.accept_success()
    assert [limits(upload) for upload in api.uploads] == [{"single": "auto"}]


def test_an_old_backend_is_told(editor, api):
    api.health = {"tag_name": "2.2.0"}
    editor.type("2Gi\n", open_dialog(editor))
    expect(editor.dialog).to_contain_text("2.2.0")
    assert api.uploads == []


def test_enter_before_the_check_answers_is_told(editor, api):
    size = open_dialog(editor)
    editor.page.route("**/elyra-shm/check*", lambda route: None)  # never answered
    editor.type("2Gx\n", size)
    expect(editor.dialog).to_contain_text("not run")
    expect(editor.dialog).to_contain_text("'2Gx'")
    assert api.uploads == []
