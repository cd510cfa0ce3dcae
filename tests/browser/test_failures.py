"""A step that fails says why with the overview closed, and its cure leads to a pass.

The steps run through the host's own bootstrapper. The stand-in backend answers as Open Data Hub's
does under odh-elyra, and else as a multi-user one.
"""

import os
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from tests.support.editor import UNSAVED
from tests.support.editor_steps import run_step
from tests.support.failing import HELPER, JOBS, notebook_of
from tests.support.pipelines import limits, node, pipeline
from tests.support.reports import client
from tests.support.workbench import HOST_PYTHON

pytestmark = pytest.mark.usefixtures("labextension")

#: By file, what its note must show.
CAUSES = {
    "typo.py": "NameError.*line 2",
    "syntax.py": "SyntaxError",
    "module.py": "ModuleNotFoundError.*tools",
    "file.py": "FileNotFoundError.*train.csv",
    "helper.ipynb": "ZeroDivisionError",
    "assertion.ipynb": "AssertionError.*cell",
    "chained.py": "OSError",
    "exit.py": r"\b2\b",
    "segfault.py": "segmentation fault",
    "output.py": "model.pt",
}
# No hint can see where this writes.
RUNS_OUT = """
import pathlib, shutil
folder = pathlib.Path("mhs/ved/"[::-1])
(folder / "one").write_bytes(bytes(50 << 20))
shutil.copyfile(folder / "one", folder / "two")
open("model.txt", "w").write(open("data.txt").read())
"""
# It waits, as a data loader does, until the test opens the pipe.
HANGS = """
try:
    with open("/dev/shm/batch", "wb") as batch:
        batch.write(bytes(100 << 20))
except OSError:
    open({pipe!r}).read()
"""


@pytest.fixture(autouse=True)
def backend(api, s3):
    is_odh = any(HOST_PYTHON.parents[1].glob("lib/*/site-packages/odh_elyra-*"))
    client(s3)  # makes the bucket
    api.become("open-data-hub" if is_odh else "multi-user", s3)


def submit(editor, api):
    editor.submit("run")
    editor.accept_success()
    return api.runs[-1]


def cure_and_open_dialog(editor, notification, label):
    notification.get_by_role("button", name=label).click()
    expect(editor.tab()).to_have_class(re.compile("lm-mod-current"))
    expect(editor.tab()).to_have_class(UNSAVED)
    editor.button("Run again…").click()
    editor.choose_runtime()


def test_ten_everyday_failures_are_told_once_each_with_its_cause(editor, lab, api, tmp_path):
    (lab.root / "helper.py").write_text(HELPER)
    nodes = []
    for file in CAUSES:
        name, suffix = file.split(".")
        code = JOBS[name].code
        options = {"filename": f"fails-{file}", "dependencies": ["helper.py"]}
        if suffix == "ipynb":
            code = notebook_of(code)
            options["op"] = "execute-notebook-node"
        if name == "output":
            options["outputs"] = ["model.pt"]
        (lab.root / options["filename"]).write_text(code)
        nodes.append(node(name, **options))
    editor.open(pipeline(*nodes))
    run = submit(editor, api)
    editor.clear()  # so they fail while the pipeline is closed
    with ThreadPoolExecutor(3) as threads:
        assert not any(threads.map(lambda name: run_step(run, name, tmp_path), run.labels))
    run.finish()

    editor.visit(editor.path.name)
    expect(editor.notification).to_contain_text(re.compile(r"typo .*NameError.*8 more"))
    expect(editor.overview_button).to_contain_text("failed")
    editor.unload()
    editor.visit(editor.path.name)
    for file, cause in CAUSES.items():
        editor.select(file.split(".")[0])
        expect(editor.note).to_contain_text(re.compile(cause))
        expect(editor.note).not_to_contain_text("pw1")
        expect(editor.note.get_by_role("button")).to_have_count(0)
    expect(editor.notification).to_have_count(0)

    editor.open_overview()
    expect(editor.row("typo").locator("pre")).to_contain_text("epocs")
    expect(editor.row("typo").get_by_role("link")).to_have_attribute("href", re.compile(run.id))


def test_a_cure_and_the_box_lead_to_a_pass_of_the_failed_step_and_those_after_it(
    editor, lab, api, tmp_path
):
    scripts = {
        "fetch": "open('raw.txt', 'w').write('rows')",
        "clean": "open('data.txt', 'w').write(open('raw.txt').read())",
        "train": RUNS_OUT,
        "report": "assert open('model.txt').read() == 'rows'",
    }
    for name, code in scripts.items():
        (lab.root / f"chain-{name}.py").write_text(code)
    editor.open(
        pipeline(
            node("fetch", filename="chain-fetch.py", outputs=["raw.txt"]),
            node("clean", filename="chain-clean.py", outputs=["data.txt"], after=["fetch"]),
            node("train", filename="chain-train.py", outputs=["model.txt"], after=["clean"]),
            node("report", filename="chain-report.py", after=["train"]),
        )
    )
    editor.open_dialog("run")
    expect(editor.visible(".elyra-shm-section")).to_have_count(0)
    editor.accept_dialog()
    editor.accept_success()
    [first] = api.runs
    passed = [run_step(first, name, tmp_path) for name in ("fetch", "clean", "train")]
    assert passed == [True, True, False]
    first.finish()

    expect(editor.notification).to_contain_text(f"{editor.path.name}: train")
    cure_and_open_dialog(editor, editor.notification, "to auto")
    expect(editor.resume_box).to_contain_text(re.compile("2 steps.*fetch and clean"))
    expect(editor.section).to_have_count(0)
    box = editor.resume_box.get_by_role("checkbox")
    expect(box).not_to_be_checked()
    box.check()
    editor.accept_dialog()
    editor.accept_success()
    second = api.runs[1]
    assert limits(second.compiled) == {"train": "auto", "report": None}
    assert all(run_step(second, name, tmp_path) for name in ("train", "report"))
    second.finish()

    editor.open_overview()
    expect(editor.last_run("train")).to_contain_text("100 MiB")
    expect(editor.last_run("fetch")).to_contain_text(f"Kept from {first.id[:8]}")
    expect(editor.overview_button).to_have_text("Shared memory")
    assert "elyra_shm" not in editor.path.read_text()


def test_with_no_size_a_hang_and_a_kill_each_have_a_button(editor, lab, api, tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    (lab.root / "hangs.py").write_text(HANGS.format(pipe=str(pipe)))
    editor.open(pipeline(node("loader", filename="hangs.py", gpu=2)))
    hanging_path = editor.path
    hanging = submit(editor, api)
    with ThreadPoolExecutor(1) as thread:
        thread.submit(run_step, hanging, "loader", tmp_path)
        try:
            # The watcher calls it a hang after half a minute, which the other pipeline can use.
            cure_a_kill(editor, api, tmp_path)
            notification = editor.notification.filter(has_text="loader")
            expect(notification).to_contain_text("hung", timeout=90_000)
            editor.path = hanging_path
            cure_and_open_dialog(editor, notification, "to auto")
        finally:
            hanging.terminate()
            os.close(os.open(pipe, os.O_RDWR))
    editor.accept_dialog()
    editor.accept_success()
    assert run_step(api.runs[-1], "loader", tmp_path)


def cure_a_kill(editor, api, folder):
    """Only a pod has a RAM limit, so the backend is told of this kill."""
    editor.open(pipeline(node("hungry", memory_limit=1)))
    killed = submit(editor, api)
    killed.set("hungry", "Failed", "main: OOMKilled (exit code 1)")
    killed.finish()
    cure_and_open_dialog(editor, editor.notification.filter(has_text="hungry"), "RAM limit 2 GB")
    editor.accept_dialog()
    editor.accept_success()
    assert editor.stored()["memory_limit"] == 2
    assert run_step(api.runs[-1], "hungry", folder)
    api.runs[-1].finish()
    expect(editor.overview_button).to_have_text("Shared memory")
