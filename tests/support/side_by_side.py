"""Two editors, stock Elyra's and ours, that get the same actions and must show the same."""

import difflib
import json
import re
from pathlib import Path

from tests.support.editor import Editor

# Wide enough for Elyra's whole toolbar beside the form.
WINDOW = {"width": 1900, "height": 700}
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_TIME = re.compile(r"(?<=-)\d{10}\b|\d{4}-\d\d-\d\d \d\d:\d\d:\d\d")  # of a run, of an error


class SideBySide:
    """`view` is what both show: see settledView in side_by_side.js."""

    def __init__(self, browser, stock_server, our_server):
        self.editors = [Editor(browser, server) for server in (stock_server, our_server)]
        self.stock, self.ours = self.editors
        self.view = None
        for editor in self.editors:
            editor.page.add_init_script(path=Path(__file__).with_suffix(".js"))

    def do(self, what, action, effect):
        """Act on each editor. `effect` must become true of stock's view, and ours must equal it."""
        assert not (self.view and effect(self.view)), f"{what}: there is nothing to do"
        for editor in self.editors:
            action(editor)
        self.view, ours = map(_view, self.editors)
        shown = json.dumps(self.view | {"document": "..."}, indent=1)
        assert effect(self.view), f"{what}: no effect under stock Elyra, which shows {shown}"
        _assert_same(what, self.view, ours)

    def open(self, name, document):
        def load(editor):
            editor.page.set_viewport_size(WINDOW)
            editor.open(document, f"{name}.pipeline")

        self.view = None
        self.do("open", load, lambda view: view["nodes"])

    def save(self):
        """Save, and compare the files."""
        for editor in self.editors:
            editor.toolbar("save")
        self.view, ours = map(_view, self.editors)
        _assert_same("save", self.view, ours)
        files = [_comparable(editor.path.read_text()) for editor in self.editors]
        assert files[0] == self.view["document"], "stock Elyra did not save"
        _assert_same("the saved file", *files)


def _view(editor):
    return _comparable(editor.page.evaluate("settledView()"))


def _comparable(text):
    """Parse JSON. Number Elyra's random ids by their first use, and blank times."""
    ids = {}
    text = json.dumps(json.loads(text), sort_keys=True)
    text = _UUID.sub(lambda found: ids.setdefault(found[0], f"uuid-{len(ids)}"), text)
    return json.loads(_TIME.sub("time", text))


def _assert_same(what, stock, ours):
    texts = (json.dumps(each, indent=1).splitlines() for each in (stock, ours))
    difference = "\n".join(difflib.unified_diff(*texts, "stock", "ours", lineterm=""))
    assert not difference, f"{what}: we differ from stock Elyra\n{difference}"
