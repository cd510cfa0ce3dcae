import pytest

from examples.sandbox import add_metadata
from tests.support.editor import Editor, chromium
from tests.support.parts import missing
from tests.support.pipelines import IMAGE


@pytest.fixture(scope="module")
def browser(lab):
    add_metadata(lab.workbench.home, "runtime-images", "example", "runtime-image", image_name=IMAGE)
    with chromium() as browser:
        yield browser


@pytest.fixture
def editor(browser, lab):
    editor = Editor(browser, lab)
    yield editor
    editor.page.close()
    assert [error for error in editor.errors if "elyra-shm" in error] == []


@pytest.fixture
def labextension(lab):
    if not (lab.workbench.python.parents[1] / "share/jupyter/labextensions/elyra-shm").is_dir():
        missing("the labextension was not built: install Node 20 or later, then `make clean test`")
