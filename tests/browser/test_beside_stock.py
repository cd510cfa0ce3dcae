"""The same editing under stock Elyra and with us. Only our field may differ.

The two editors are compared after each action, and their saved files at the end of each test.
"""

import copy
import itertools
import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from examples.sandbox import add_metadata
from tests.support.pipelines import IMAGE, KEY, node, pipeline
from tests.support.side_by_side import SideBySide
from tests.support.stock import without_us
from tests.support.workbench import Workbench

pytestmark = pytest.mark.usefixtures("labextension")

COMPONENT = """
name: Mix
inputs:
- {name: text, type: String, default: lots}
- {name: count, type: Integer, default: '1'}
- {name: loud, type: Bool, default: 'False'}
- {name: table, optional: true}
outputs: [{name: result}]
implementation:
  container:
    image: example/busybox
    command: [echo, {inputValue: text}, {inputValue: count}, {inputValue: loud},
              {inputPath: table}, {outputPath: result}]
"""
FILES = {
    "job.py": "print('hello')\n",
    "greet.py": "import os\nprint(os.environ['GREETING'])\n",
    "data.csv": "1,2\n",
}
NODE = "div#root_component_parameters"
INPUTS = f":is(input, select, textarea):enabled:visible:not([id*={KEY}])"
DIGITS = itertools.cycle("23456789")  # so that neighbouring inputs differ


@pytest.fixture(scope="module")
def editors(browser, tmp_path_factory, s3, running_api):
    """Two servers with the same settings and catalogs, each with its own copy of the files."""
    folder = tmp_path_factory.mktemp("beside-stock")
    ours = Workbench(folder, s3, running_api.url)
    ours.add_catalog("count.yaml", COMPONENT, "KUBEFLOW_PIPELINES")
    add_metadata(ours.home, "runtime-images", "example", "runtime-image", image_name=IMAGE)
    stock = copy.copy(ours)
    stock.python, stock.root = without_us(ours.python, folder / "env"), folder / "stock"
    stock.root.mkdir()
    for workbench, (name, text) in itertools.product((stock, ours), FILES.items()):
        (workbench.root / name).write_text(text)
    with ExitStack() as stack:
        with ThreadPoolExecutor() as pool:
            servers = list(pool.map(stack.enter_context, (stock.serve(), ours.serve())))
        for server in servers:
            server.custom_op()  # waits for the catalog
        both = SideBySide(browser, *servers)
        for editor in both.editors:
            stack.callback(editor.page.close)
        yield both


@pytest.fixture
def both(editors):
    yield editors
    for editor in editors.editors:
        editor.clear()
        editor.page.evaluate("localStorage.clear()")  # Elyra's clipboard
    errors, editors.ours.errors[:] = list(editors.ours.errors), []
    assert [error for error in errors if "/extensions/elyra-shm/" in error] == []


def test_one_editor_has_all_of_us_and_the_other_none(both):
    both.open("parts", pipeline(node("a")))
    open_properties(both, "a")
    points = "import entrypoints; print(entrypoints.get_group_all('elyra.pipeline.processors'))"
    for editor, expected in ((both.stock, False), (both.ours, True)):
        workbench = editor.server.workbench
        found = {
            "entry points": "elyra_shm" in workbench.run([workbench.python, "-c", points]).stdout,
            "patched form": editor.field.get_attribute("type") == "text",
            "server": editor.server.request("POST", "elyra-shm/check").status_code != 404,
            "labextension": editor.page.evaluate("jupyterapp.hasPlugin('elyra-shm:plugin')"),
        }
        assert found == dict.fromkeys(found, expected)


def test_a_generic_node(both):
    both.open("generic", with_parameter(pipeline(node("a"))))
    open_properties(both, "a")
    browse(both, f"{NODE}_filename", "greet.py")
    press(both, f"{NODE}_env_vars", "Refresh", stores("GREETING"))
    use_whole_form(both)
    browse(both, f"{NODE}_dependencies", "data.csv")
    both.save()


def test_a_custom_component(both):
    op = both.stock.server.custom_op()
    both.open("custom", with_parameter(pipeline(node("a", op=op), node("b", op=op, after="a"))))
    open_properties(both, "b")
    use_whole_form(both)
    choose(both, f"{NODE}_text select", "Please select an output from a parent:")
    choose(both, f"{NODE}_text select", "Please select a file to use as input:")
    browse(both, f"{NODE}_text", "data.csv")
    choose(both, f"{NODE}_count select", "Please select a parameter to use as input:")
    choose(both, f"{NODE}_count select >> nth=1", "rate")
    both.save()


def test_the_pipelines_properties_and_parameters(both):
    both.open("defaults", pipeline(node("a")))
    open_properties(both, "a")
    open_tab(both, "Pipeline Properties", shows("Generic Node Defaults"))
    # In this form, stock Elyra's Refresh does no more than take the focus.
    press(both, "div#root_pipeline_defaults_env_vars", "Refresh", has_focus("Refresh"))
    use_whole_form(both)
    open_tab(both, "Pipeline Parameters", lambda view: "Generic Node Defaults" not in view["form"])
    use_whole_form(both)
    open_tab(both, "Node Properties", shows("Output Files"))
    both.save()


def test_the_canvas(both):
    both.open("canvas", pipeline(node("a")))
    open_properties(both, "a")
    both.do("drop a file", drop_file, has_nodes("a", "greet.py"))
    both.do("drop a component", drop_component, has_nodes("a", "greet.py", "Mix"))
    both.do("link", link, lambda view: view["links"] == 1)
    toolbar(both, "undo", lambda view: view["links"] == 0)
    toolbar(both, "redo", lambda view: view["links"] == 1)
    open_properties(both, "greet.py")
    use(both, f"{NODE}_cpu input")
    both.do("copy", copy_node, lambda view: "paste-action" not in str(view["disabled"]))
    toolbar(both, "paste", has_nodes("a", "greet.py", "greet.py", "Mix"))
    open_properties(both, "a")
    toolbar(both, "deleteSelectedObjects", has_nodes("greet.py", "greet.py", "Mix"))
    toolbar(both, "undo", has_nodes("a", "greet.py", "greet.py", "Mix"))
    toolbar(both, "redo", has_nodes("greet.py", "greet.py", "Mix"))
    both.save()


@pytest.mark.usefixtures("api")
@pytest.mark.parametrize("action", ["export", "run"])
def test_the_dialogs(both, action):
    both.open(action, pipeline(node("a")))
    submit(both, action, "succeeded")


def test_the_dialog_of_a_refusal(both):
    both.open("refused", pipeline(node("a", filename="gone.py")))
    submit(both, "export", "Errors found in pipeline|invalid path")


# Effects: what a view must show once an action is done.


def shows(pattern, part="form"):
    return lambda view: any(re.search(pattern, line) for line in view[part])


def stores(text):
    return lambda view: text in json.dumps(view["document"])


def has_focus(text):
    return lambda view: text in view["focus"]


def has_nodes(*names):
    return lambda view: view["nodes"] == sorted(names)


def changes_pipeline(both):
    before = both.view["document"]
    return lambda view: view["document"] != before


def rows(view):
    return view["form"].count("<submit > Remove")


# Actions


def with_parameter(document):
    parameter = {"name": "rate", "default_value": {"type": "Integer", "value": 1}}
    document["pipelines"][0]["app_data"]["properties"]["pipeline_parameters"] = [parameter]
    return document


def use_whole_form(both):
    """Use each input and each list that stock Elyra's open form has."""
    outside_lists = f"{INPUTS}:not(.field-array :is(.field-object *, :has(> button) *))"
    use_each(both, f"{outside_lists}:not([id$=oneof_select])")
    lists = ".form-group.field-array:has(> div > button)"
    names = in_form(both.stock, lists).evaluate_all("lists => lists.map(each => each.id)")
    assert names
    for name in names:
        use_list(both, f"div#{name}")


def use_list(both, where):
    """Add two rows, and remove the upper. Elyra's lists have no other way to move a row."""
    count = rows(both.view)
    row = f"{where} div:has(> button:text-is('Remove')) >> nth=-1"
    press(both, where, "Add", lambda view: rows(view) == count + 1)
    use(both, f"{row} >> {INPUTS}")
    press(both, where, "Add", lambda view: rows(view) == count + 2)
    use_each(both, f"{row} >> {INPUTS}")
    buttons = in_form(both.stock, f"{where} button").all_text_contents()
    assert set(buttons) <= {"Add", "Remove", "Browse", "Refresh"}, "this test lacks a button"
    press(both, where, "Remove", lambda view: rows(view) == count + 1)


def use_each(both, inputs):
    for index in range(in_form(both.stock, inputs).count()):
        use(both, f"{inputs} >> nth={index}")


def use(both, where):
    """Change an input, whatever its kind."""
    control = in_form(both.stock, where).first
    kind, name = control.evaluate("control => [control.type, control.id]")
    if kind == "select-one":
        return choose(both, where, control.locator("option:not(:checked)").last.text_content())

    def click(editor):
        in_form(editor, where).first.click()

    if kind == "checkbox":
        return both.do(f"tick {name}", click, changes_pipeline(both))
    text = f"{'' if kind == 'number' else 'v'}{next(DIGITS)}"
    is_stored = changes_pipeline(both)
    return both.do(
        f"type in {name}",
        lambda editor: editor.type(text, in_form(editor, where).first),
        lambda view: is_stored(view) and has_focus(f"> {text}")(view),
    )


def choose(both, where, label):
    is_stored = changes_pipeline(both)
    both.do(
        f"choose {label} in {where}",
        lambda editor: in_form(editor, where).first.select_option(label=label),
        lambda view: is_stored(view) and shows(re.escape(f"*{label}"))(view),
    )


def press(both, where, label, effect):
    button = f"{where} button:text-is('{label}')"
    both.do(f"{label} in {where}", lambda editor: in_form(editor, button).first.click(), effect)


def browse(both, where, name):
    def open_picker(editor):
        in_form(editor, f"{where} button:text-is('Browse')").click()
        editor.dialog.get_by_text(name).wait_for()

    def pick(editor):
        editor.dialog.get_by_text(name).click()
        editor.accept_dialog()

    both.do(f"Browse in {where}", open_picker, shows(name, "dialogs"))
    both.do(f"pick {name}", pick, stores(name))


def open_tab(both, name, effect):
    def click(editor):
        editor.page.get_by_text(name).locator("visible=true").first.click()

    both.do(f"open {name}", click, effect)


def open_properties(both, name):
    def click(editor):
        drawn(editor, name).click(button="right")
        editor.page.get_by_text("Open Properties").click()

    both.do(f"open {name}", click, lambda view: view["selected"] == [name] and view["form"])


def toolbar(both, action, effect):
    both.do(action, lambda editor: editor.toolbar(action), effect)


def submit(both, action, outcome):
    """Go through the dialogs of Export or Run."""
    toolbar(both, action, shows(r"\*kfp", "dialogs"))
    both.do("OK", lambda editor: editor.accept_dialog(), shows(outcome, "dialogs"))


def in_form(editor, selector):
    """Playwright is several times as quick when it need not search the whole page."""
    return editor.page.locator("xpath=//form").locator(selector)


def drawn(editor, name):
    """A node on the canvas, and not the image of one that was dragged."""
    return editor.node(name).and_(editor.page.locator("[data-id]"))


def drop_file(editor):
    file = editor.visible(".jp-DirListing-item").filter(has_text="greet.py")
    canvas = editor.visible(".svg-area").bounding_box()
    file.locator(".jp-DirListing-itemIcon").hover()
    editor.page.mouse.down()
    editor.page.mouse.move(canvas["x"] + 100, canvas["y"] + 200, steps=4)
    editor.page.mouse.up()


def drop_component(editor):
    editor.toolbar("togglePalette")
    editor.page.get_by_text("No Category").click()
    component = editor.page.get_by_text("Mix", exact=True)
    component.drag_to(editor.visible(".svg-area"), target_position={"x": 450, "y": 300})
    editor.toolbar("togglePalette")


def link(editor):
    drawn(editor, "a").locator(".d3-node-port-output-main").drag_to(drawn(editor, "greet.py"))


def copy_node(editor):
    editor.toolbar("copy")
    editor.visible(".svg-area").click(position={"x": 20, "y": 400})  # only this enables Paste
