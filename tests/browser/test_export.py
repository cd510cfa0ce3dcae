from playwright.sync_api import expect

from tests.support.pipelines import limits, node, pipeline
from tests.support.workbench import wait_for


def test_a_typed_size_is_saved_and_exported(editor):
    editor.open(pipeline(node("train"), node("old", 2, after=["train"])))
    editor.select("train")
    editor.field.press_sequentially("512mb")
    editor.toolbar("save")
    editor.expect_stored("512mb")
    editor.submit("export")
    exported = editor.path.with_suffix(".yaml")
    wait_for(exported.exists)
    assert limits(exported.read_text()) == {"train": "512M", "old": "2G"}
    expect(editor.dialog).to_contain_text("succeeded")
    editor.accept_dialog()
