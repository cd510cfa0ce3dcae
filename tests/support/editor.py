"""Elyra's editor in real Chromium."""

import json
import re
import uuid
from contextlib import contextmanager, suppress

from playwright.sync_api import expect, sync_playwright

from tests.support.parts import program
from tests.support.pipelines import KEY, save
from tests.support.workbench import TOKEN, wait_for

expect.set_options(timeout=30_000)

WINDOW = {"width": 1500, "height": 1000}
UNSAVED = re.compile("jp-mod-dirty")
_TABS = "#jp-main-dock-panel .lm-TabBar-tab"
_OPEN = "path => void jupyterapp.commands.execute('docmanager:open', {path})"
# Not by a real key, which is lost until the dialog has the focus. Another may wait behind it.
_CLOSE_DIALOGS = """() => {
  const dialog = document.querySelector('.jp-Dialog');
  dialog?.dispatchEvent(new KeyboardEvent('keydown', {key: 'Escape', keyCode: 27}));
  return !dialog;
}"""
_CLOSE_ALL = """() => {
  document.querySelectorAll('.jp-Notification-Toast-Close').forEach(each => each.click());
  [...window.jupyterapp?.shell.widgets('main') ?? []].forEach(each => each.dispose());
}"""


@contextmanager
def chromium():
    names = ("chromium", "chromium-browser", "google-chrome")
    path = program(*names, fix="install Chromium to test the editor")
    with sync_playwright() as playwright:
        offline = (
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"  # Elyra wants web fonts
        )
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", offline])


def _is_new_checkpoint(response):
    return "/checkpoints" in response.url and response.request.method == "POST"


class Editor:
    def __init__(self, browser, server):
        self.server = server
        self.page = browser.new_page(viewport=WINDOW)
        self.page.set_default_timeout(60_000)
        self.errors = []
        self.page.on("pageerror", lambda error: self.errors.append(error.stack or error.message))
        self.page.on("console", self._note_error)

    def _note_error(self, message):
        if message.type == "error":
            self.errors.append(f"{message.text} {message.location['url']}")

    def visit(self, name):
        """Open a file. Loading JupyterLab takes seconds, so a loaded page is used again."""
        if self.page.url == "about:blank":
            workspace = f"{self.server.url}lab/workspaces/{uuid.uuid4().hex}"
            self.page.goto(f"{workspace}/tree/{name}?token={TOKEN}")
        else:
            self.page.evaluate(_OPEN, name)
        self.tab(name).wait_for()
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0, timeout=60_000)

    def open(self, document, name=None):
        self.path = save(self.server.root / (name or f"p{uuid.uuid4().hex[:8]}.pipeline"), document)
        self.visit(self.path.name)
        self.visible(".d3-node-group").first.wait_for()

    def unload(self):
        """Leave JupyterLab, so that the next visit loads it afresh."""
        self.page.goto("about:blank")

    def clear(self):
        """Close all that a test opened, without saving."""
        self.page.unroute_all(behavior="ignoreErrors")
        self.page.set_viewport_size(WINDOW)
        self.page.wait_for_function(_CLOSE_DIALOGS, polling=100)
        self.page.evaluate(_CLOSE_ALL)
        expect(self.notification).to_have_count(0)

    def visible(self, selector):
        return self.page.locator(f"{selector} >> visible=true")

    def tab(self, name=None):
        label = self.page.get_by_text(name or self.path.name, exact=True)
        return self.page.locator(_TABS).filter(has=label).first

    def menu(self, title, item):
        self.page.get_by_role("menuitem", name=title, exact=True).click()
        self.page.locator(".lm-Menu-item", has_text=item).click()

    def rename(self, name):
        self.tab().click()
        self.tab().click(button="right")
        self.page.locator(".lm-Menu-item", has_text="Rename").click()
        self.type(f"{name}\n", self.dialog.locator("input"))
        self.path = self.path.with_name(name)
        self.tab().wait_for()

    def node(self, name):
        return self.visible(".d3-node-group").filter(has=self.page.get_by_text(name, exact=True))

    def select(self, name):
        """Open a node's properties."""
        self.node(name).click(button="right")
        self.page.get_by_text("Open Properties").click()
        expect(self.visible("input#root_label")).to_have_value(name)

    def select_defaults(self):
        self.page.get_by_text("Pipeline Properties").locator("visible=true").click()

    @property
    def field(self):
        return self.visible(f'input[id$="{KEY}_size"]')

    def type(self, text, field=None):
        """Replace what a field holds, key by key."""
        (field or self.field).press("Control+a")
        self.page.keyboard.type(text)

    @property
    def note(self):
        return self.visible(".elyra-shm-note")

    @property
    def note_error(self):
        return self.note.locator(".elyra-shm-error")

    @property
    def note_warning(self):
        return self.note.locator(".elyra-shm-warning")

    @property
    def dialog(self):
        return self.page.locator(".jp-Dialog")

    @property
    def resume_box(self):
        return self.visible(".elyra-shm-resume")

    @property
    def notification(self):
        return self.page.locator(".Toastify__toast", has_text=".pipeline:")

    @property
    def section(self):
        """Our part of one of Elyra's dialogs."""
        return self.visible(".elyra-shm-section:not(.elyra-shm-resume)")

    @property
    def overview_button(self):
        return self.visible('[data-jp-item-name="elyra-shm"]')

    @property
    def overview(self):
        return self.visible(".elyra-shm-overview")

    def open_overview(self):
        self.overview_button.first.click()
        self.overview.locator("tbody").first.wait_for()

    def row(self, name):
        """A node's line in the overview, with its details if they are unfolded."""
        return self.overview.locator("tbody").filter(has=self.page.get_by_title(name, exact=True))

    def last_run(self, name):
        return self.row(name).locator("td[data-column=run]")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def toolbar(self, action):
        self.visible(f".{action}-action button").click()

    def open_dialog(self, action):
        """Press Export or Run, and choose the runtime."""
        self.toolbar(action)
        self.choose_runtime()

    def choose_runtime(self):
        expect(self.dialog).to_be_visible()
        if "unsaved changes" in self.dialog.inner_text():
            self.accept_dialog()
        self.dialog.locator("#runtime_config").select_option("kfp")
        expect(self.dialog.locator(":focus")).to_have_count(1)  # it takes that a moment later

    def submit(self, action):
        self.open_dialog(action)
        self.accept_dialog()

    def expect_success(self):
        """Wait for the dialog that ends an export or a run. odh-elyra first asks about warnings."""
        expect(self.dialog).to_contain_text(re.compile("succeeded|validation warnings"))
        if self.button("Continue").count():
            self.accept_dialog()
        expect(self.dialog).to_contain_text("succeeded")

    def accept_success(self):
        self.expect_success()
        self.accept_dialog()

    def save(self):
        """Press Ctrl+S, and wait until JupyterLab has ended the save with its checkpoint.

        The file is written before JupyterLab learns its new hash. A second save in between takes
        the first for someone else's change, and stops at the dialog "File Changed".
        """
        with self.page.expect_response(_is_new_checkpoint):
            self.page.keyboard.press("Control+s")
        expect(self.tab()).not_to_have_class(UNSAVED)

    def stored(self, index=0):
        """A node's parameters in the saved file."""
        node = json.loads(self.path.read_text())["pipelines"][0]["nodes"][index]
        return node["app_data"]["component_parameters"]

    def expect_stored(self, size, index=0):
        """Wait until the saved file has this size on a node."""

        def has_size():
            self.page.wait_for_timeout(50)
            with suppress(ValueError, KeyError):  # half written, or not yet
                return self.stored(index)[KEY] == {"size": size}

        wait_for(has_size, seconds=30)

    def accept_dialog(self):
        self.dialog.locator(".jp-mod-accept").last.click()
