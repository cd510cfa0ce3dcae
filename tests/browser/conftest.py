import pytest

from examples.sandbox import add_metadata
from tests.support.editor import Editor, chromium
from tests.support.parts import missing
from tests.support.pipelines import IMAGE


@pytest.fixture(scope="package")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="package")
def shared_editor(browser, lab):
    add_metadata(lab.workbench.home, "runtime-images", "example", "runtime-image", image_name=IMAGE)
    # With those that other tests left, "Last run" would ask which runtime to read.
    for runtime in (lab.workbench.home / "data/metadata/runtimes").glob("*.json"):
        if runtime.stem != "kfp":
            runtime.unlink()
    return Editor(browser, lab)


@pytest.fixture
def editor(shared_editor, request):
    failures = request.session.testsfailed
    shared_editor.errors.clear()
    yield shared_editor
    if request.session.testsfailed > failures:
        shared_editor.unload()
    shared_editor.clear()
    assert [error for error in shared_editor.errors if "/extensions/elyra-shm/" in error] == []


@pytest.fixture
def labextension(lab):
    if not (lab.workbench.python.parents[1] / "share/jupyter/labextensions/elyra-shm").is_dir():
        missing("the labextension was not built: install Node 20 or later, then `make clean test`")
