import nbformat
import pytest
from playwright.sync_api import expect

from tests.support.pipelines import limits

pytestmark = pytest.mark.usefixtures("labextension")


@pytest.mark.parametrize("name", ["single.ipynb", "single.py"])
def test_the_size_is_checked_and_uploaded(editor, lab, api, name):
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    nbformat.write(nbformat.v4.new_notebook(metadata=kernel), lab.root / "single.ipynb")
    (lab.root / "single.py").write_text("print('hello')\n")
    editor.visit(name)
    editor.page.get_by_text("Run as Pipeline").locator("visible=true").click()
    dialog = editor.page.locator(".jp-Dialog")
    if "unsaved changes" in dialog.inner_text():  # a kernel's start changes a notebook
        editor.accept_dialog()
    dialog.locator("#runtime_config").select_option("kfp")
    size = dialog.get_by_label("Shared memory")

    size.fill("banana")
    expect(editor.note).to_contain_text("'banana' is not a size")
    expect(dialog.locator(".jp-mod-accept")).to_be_disabled()
    size.fill("2 gib")
    dialog.locator("#memory").fill("1")
    expect(editor.note).to_contain_text("above the RAM request of 1 GB")
    editor.accept_dialog()
    expect(dialog).to_contain_text("succeeded")
    assert [limits(upload) for upload in api.uploads] == [{"single": "2Gi"}]
    assert "ELYRA_SHM_SIZE" not in api.uploads[0]
