"""Elyra's editor in real Chromium."""

import json
import uuid
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.parts import program
from tests.support.pipelines import KEY, save
from tests.support.workbench import TOKEN, wait_for

expect.set_options(timeout=20_000)


@contextmanager
def chromium():
    names = ("chromium", "chromium-browser", "google-chrome")
    path = program(*names, fix="install Chromium to test the editor")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


class Editor:
    def __init__(self, browser, server):
        self.server = server
        self.page = browser.new_page(viewport={"width": 1500, "height": 1000})
        self.page.set_default_timeout(40_000)
        self.errors = []
        self.page.on("pageerror", lambda error: self.errors.append(error.stack or error.message))
        self.page.on("console", self._note_error)

    def _note_error(self, message):
        if message.type == "error":
            self.errors.append(f"{message.text} {message.location['url']}")

    def visit(self, name):
        """In a workspace of its own, so that no earlier test's tabs come back."""
        workspace = f"lab/workspaces/{uuid.uuid4().hex}"
        self.page.goto(f"{self.server.url}{workspace}/tree/{name}?token={TOKEN}")
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0, timeout=60_000)

    def open(self, document, name=None):
        self.path = save(self.server.root / (name or f"p{uuid.uuid4().hex[:8]}.pipeline"), document)
        self.visit(self.path.name)
        self.visible(".d3-node-group").first.wait_for()

    def visible(self, selector):
        return self.page.locator(f"{selector} >> visible=true")

    def select(self, name):
        """Open a node's properties."""
        self.visible(f'.d3-node-group[data-id$="_id-{name}"]').click(button="right")
        self.page.get_by_text("Open Properties").click()
        expect(self.visible("input#root_label")).to_have_value(name)

    def select_defaults(self):
        self.page.get_by_text("Pipeline Properties").locator("visible=true").click()

    @property
    def field(self):
        return self.visible(f'input[id$="{KEY}_size"]')

    def toolbar(self, action):
        self.visible(f".{action}-action button").click()

    def saved(self, condition):
        """Save, and wait until the file's first pipeline meets a condition."""
        self.toolbar("save")

        def check():
            text = self.path.read_text()
            return text.rstrip().endswith("\n}") and condition(json.loads(text)["pipelines"][0])

        wait_for(check, seconds=20)

    def accept_dialog(self):
        self.page.locator(".jp-Dialog .jp-mod-accept").click()
