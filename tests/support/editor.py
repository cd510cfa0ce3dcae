"""Elyra's editor in real Chromium."""

import json
import uuid
from contextlib import contextmanager, suppress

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
        offline = (
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"  # Elyra wants web fonts
        )
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", offline])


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
        label = self.page.get_by_text(name, exact=True)
        self.visible(".d3-node-group").filter(has=label).click(button="right")
        self.page.get_by_text("Open Properties").click()
        expect(self.visible("input#root_label")).to_have_value(name)

    def select_defaults(self):
        self.page.get_by_text("Pipeline Properties").locator("visible=true").click()

    @property
    def field(self):
        return self.visible(f'input[id$="{KEY}_size"]')

    @property
    def note(self):
        return self.visible(".elyra-shm-note")

    def open_overview(self):
        self.visible('[data-jp-item-name="elyra-shm"]').click()
        self.visible(".elyra-shm-overview table").wait_for()

    def row(self, name):
        header = self.page.get_by_role("rowheader", name=name, exact=True)
        return self.visible(".elyra-shm-overview tr").filter(has=header)

    def toolbar(self, action):
        self.visible(f".{action}-action button").click()

    def expect_stored(self, size, index=0):
        """Wait until the saved file has this size on a node."""

        def stored():
            self.page.wait_for_timeout(50)
            with suppress(ValueError, KeyError):  # half written, or not yet
                node = json.loads(self.path.read_text())["pipelines"][0]["nodes"][index]
                return node["app_data"]["component_parameters"][KEY] == {"size": size}

        wait_for(stored, seconds=20)

    def accept_dialog(self):
        self.page.locator(".jp-Dialog .jp-mod-accept").click()
