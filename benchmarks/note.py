"""From the last key to the note, on a 100-node pipeline in Chromium."""

from __future__ import annotations

import statistics
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import Locator

from benchmarks.timing import verdict
from examples.sandbox import add_metadata, s3_server
from tests.support.editor import Editor, chromium
from tests.support.pipelines import IMAGE, node, pipeline
from tests.support.workbench import Workbench

# Milliseconds from the next keydown to the first frame in which an element shows some text.
_ARM = """([input, wanted]) => {
  window.timing = new Promise(done => input.addEventListener('keydown', key => {
    const shown = () => input.value + input.parentElement.textContent;
    const look = () => shown().includes(wanted)
      ? done(performance.now() - key.timeStamp) : requestAnimationFrame(look);
    requestAnimationFrame(look);
  }, {once: true}));
}"""


def time_key(editor: Editor, field: Locator, key: str, wanted: str) -> float:
    editor.page.wait_for_timeout(1500)
    editor.page.evaluate(_ARM, [field.element_handle(), wanted])
    field.press(key)
    return float(editor.page.evaluate("window.timing"))


def main() -> bool:
    with tempfile.TemporaryDirectory() as folder, s3_server() as s3:
        workbench = Workbench(Path(folder), s3)
        add_metadata(workbench.home, "runtime-images", "example", "runtime-image", image_name=IMAGE)
        with workbench.serve() as server, chromium() as browser:
            editor = Editor(browser, server)
            editor.open(pipeline(*(node(f"n{index}", memory=64) for index in range(100))))
            editor.select("n0")
            cpu = editor.visible("input#root_component_parameters_cpu")
            stock = [time_key(editor, cpu, "1", "1" * count) for count in (1, 2, 3)]
            notes = []
            for size in range(1, 10):
                editor.field.fill(f"{size}G")
                notes.append(time_key(editor, editor.field, "i", f"{size} GiB"))
    print(f"a key in Elyra's own CPU field shows after {statistics.median(stock):.0f} ms (median)")
    print(f"the note shows after {statistics.median(notes):.0f} ms (median)")
    return verdict("the slowest note, in ms", max(notes), 300)


if __name__ == "__main__":
    sys.exit(not main())
