"""Takes the README's screenshots: `.venv/bin/python -m docs.screenshot`. It needs PyTorch."""

import json
import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import expect

from examples.sandbox import s3_server
from tests.support.editor import Editor, chromium
from tests.support.kfp_api import KfpApi
from tests.support.pipelines import KEY
from tests.support.reports import client
from tests.support.workbench import Workbench

DOCS = Path(__file__).parent
EXAMPLE = DOCS.parent / "examples" / "training"


def enlarge_overview(editor: Editor) -> None:
    mouse = editor.page.mouse
    editor.visible(".lm-DockPanel-handle").hover()
    mouse.down()
    mouse.move(600, 470)
    mouse.up()


def shoot_run_dialog(editor: Editor, path: Path) -> None:
    """Take the Run dialog of the example, as it is before any size is set."""
    document = json.loads(
        (EXAMPLE / "training.pipeline").read_text(),
        object_hook=lambda values: {name: each for name, each in values.items() if name != KEY},
    )
    editor.open(document, "training.pipeline")
    editor.open_dialog("run")
    expect(editor.section).to_contain_text("train")
    box = editor.dialog.locator(".jp-Dialog-content").bounding_box()
    # Its edges fall between pixels, where the canvas would show.
    editor.page.screenshot(path=path, clip=box | {"y": box["y"] + 1, "height": box["height"] - 2})
    editor.clear()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, s3_server() as s3:
        workbench = Workbench(Path(folder), s3, KfpApi().url)
        shutil.copytree(EXAMPLE, workbench.root, dirs_exist_ok=True)
        document = json.loads((EXAMPLE / "training.pipeline").read_text())
        client(s3)  # makes the bucket
        workbench.run([workbench.python, "prepare.py"]).check_returncode()
        with workbench.serve() as server, chromium() as browser:
            for theme in ("Light", "Dark"):
                workbench.set_lab_setting("themes", theme=f"JupyterLab {theme}")
                editor = Editor(browser, server)
                shoot_run_dialog(editor, DOCS / f"run-dialog-{theme.lower()}.png")
                editor.page.set_viewport_size({"width": 1200, "height": 1060})
                editor.open(document, "training.pipeline")
                editor.page.keyboard.press("Control+b")  # hides the file browser
                editor.select("train")
                editor.field.fill("2.5GB")
                expect(editor.note).to_contain_text("RAM request")
                editor.open_overview()
                enlarge_overview(editor)
                if theme == "Light":  # the server keeps the result
                    editor.button("Measure train").click()
                expect(editor.row("train")).to_contain_text("Measured", timeout=180_000)
                editor.overview.evaluate("overview => overview.scrollTo(0, 0)")
                editor.field.evaluate("field => field.scrollIntoView({block: 'center'})")
                editor.page.mouse.move(0, 0)
                editor.page.wait_for_timeout(1000)
                editor.page.screenshot(path=DOCS / f"editor-{theme.lower()}.png")
                editor.page.close()


if __name__ == "__main__":
    main()
