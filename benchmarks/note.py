"""From a key to the field and its note, against Elyra's own CPU field, in Chromium."""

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

# Milliseconds from the next keydown to the first frame with the key in the input, and to the
# first with some text under it.
_ARM = """([input, wanted]) => {
  const before = input.value;
  const until = isShown => new Promise(done => input.addEventListener('keydown', key => {
    const look = () => isShown()
      ? done(performance.now() - key.timeStamp) : requestAnimationFrame(look);
    requestAnimationFrame(look);
  }, {once: true}));
  window.timing = Promise.all([
    until(() => input.value !== before),
    until(() => input.parentElement.textContent.includes(wanted)),
  ]);
}"""


def time_key(editor: Editor, field: Locator, text: str, note: str = "") -> list[float]:
    """Return the times until the last key of the text shows, and until the note does."""
    field.fill(text[:-1])
    editor.page.wait_for_timeout(1000)
    editor.page.evaluate(_ARM, [field.element_handle(), note])
    field.press(text[-1])
    return list(editor.page.evaluate("window.timing"))


def medians(editor: Editor, nodes: int, keys: int) -> tuple[float, float, float]:
    """Return the times of Elyra's CPU field, our field and the note, which are taken in turns."""
    editor.open(pipeline(*(node(f"n{index}", memory=64) for index in range(nodes))))
    editor.select("n0")
    cpu_field = editor.visible("input#root_component_parameters_cpu")
    turns = []
    for number in range(1, keys + 1):
        cpu_shown, _ = time_key(editor, cpu_field, f"{number}1")
        key_shown, note_shown = time_key(editor, editor.field, f"{number}Gi", f"{number} GiB")
        turns.append((cpu_shown, key_shown, note_shown))
    editor.clear()
    cpu, field, note = map(statistics.median, zip(*turns, strict=True))
    print(f"{nodes} nodes: CPU field {cpu:.0f} ms, our field {field:.0f} ms, note {note:.0f} ms")
    return cpu, field, note


def main(keys: int = 9) -> bool:
    with tempfile.TemporaryDirectory() as folder, s3_server() as s3:
        workbench = Workbench(Path(folder), s3)
        add_metadata(workbench.home, "runtime-images", "example", "runtime-image", image_name=IMAGE)
        with workbench.serve() as server, chromium() as browser:
            editor = Editor(browser, server)
            cpu, _, note = medians(editor, 10, keys)
            is_prompt = verdict("the note on 10 nodes, in ms", note, max(300, round(cpu)))
            cpu, field, _ = medians(editor, 100, keys)
    # Both fields wait for the same redraw, so the 5% is for noise.
    is_as_quick = verdict("our field against the CPU field on 100 nodes", field / cpu, 1.05)
    return is_prompt and is_as_quick


if __name__ == "__main__":
    sys.exit(not main())
