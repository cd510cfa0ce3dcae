from tests.support.pipelines import limits, node, pipeline


def test_a_typed_size_is_saved_and_exported(editor):
    editor.open(pipeline(node("train"), node("old", 2, after=["train"])))
    editor.select("train")
    editor.field.press_sequentially("512mb")
    editor.toolbar("save")
    editor.expect_stored("512mb")
    editor.submit("export")
    editor.accept_success()
    assert limits(editor.path.with_suffix(".yaml").read_text()) == {
        "train": "512M",
        "old": "1908Mi",
    }
