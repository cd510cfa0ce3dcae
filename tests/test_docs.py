"""The docs' examples run, and their links and tables are true."""

import doctest
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest

from elyra_shm import Size
from elyra_shm.cli.main import main
from elyra_shm.step import Mount
from tests.support import cli
from tests.support.parts import needs_namespaces
from tests.support.pipelines import limits, node, pipeline, save
from tests.support.reports import container_of, store_report

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}


def blocks(language, pages=PAGES):
    texts = [PAGES[name].read_text() for name in pages]
    return [code for text in texts for code in re.findall(rf"```{language}\n(.*?)```", text, re.S)]


@pytest.fixture
def example(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples" / "training", tmp_path / "training"))


@pytest.mark.parametrize("block", blocks("console"), ids=lambda block: block.split()[2])
def test_console_sessions(block, example):
    command, expected = block.removeprefix("$ ").split("\n", 1)
    if " measure " in command:
        needs_namespaces()
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    printed = subprocess.check_output(command, shell=True, text=True, env=env)
    assert doctest.OutputChecker().check_output(expected, printed, doctest.ELLIPSIS), printed


@pytest.mark.parametrize(
    "line", re.findall(r"elyra-shm (.*)", "".join(blocks("sh")).replace("\\\n", ""))
)
def test_commands_that_need_a_real_job_at_least_parse(line):
    name, *arguments = shlex.split(line, comments=True)
    command = main.get_command(click.Context(main), name)
    assert command.make_context(name, arguments).args == []


def test_python_sessions():
    session = doctest.DocTestParser().get_doctest("".join(blocks("pycon")), {}, "docs", None, 0)
    failed, attempted = doctest.DocTestRunner().run(session)
    assert failed == 0
    assert attempted > 0


def test_the_sdk_example(example):
    Path("sdk.py").write_text(*blocks("python", ["beyond-elyra.md"]))
    subprocess.run([sys.executable, "sdk.py"], check=True)
    assert cli.quantities("training.yaml") == {"train": "2Gi"}


def test_the_recommended_set_up(workbench, s3, tmp_path):
    (folder := tmp_path / "pipelines").mkdir()
    document = pipeline(node("heir", memory=8), node("none", "off"))
    save(folder / "team.pipeline", document)
    store_report(s3, "team", "id-heir")
    env = {"HOME": str(tmp_path), "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"}
    lines = blocks("sh", ["team.md"])[0]
    assert len(lines.splitlines()) <= 10
    result = workbench.run(["sh", "-ec", lines], env)
    assert result.returncode == 0, result.stdout
    assert "stop_hung_after: 600" in result.stdout
    assert "all: 7 GB" in result.stdout
    _, exported = workbench.cli_export(document)
    assert limits(exported) == {"heir": "16Gi", "none": None}
    assert "_shm_pid" in str(container_of(exported, "none"))


def test_the_size_table():
    rows = re.findall(r"^\| `(.+?)` \|.*\| `(.+)` \|$", PAGES["shared-memory.md"].read_text(), re.M)
    assert rows
    emitted = [(typed, Mount("shm", Size(typed)).empty_dir["sizeLimit"]) for typed, _ in rows]
    assert emitted == rows


def test_every_flag_is_in_the_docs():
    pages = PAGES["reference.md"].read_text() + PAGES["beyond-elyra.md"].read_text()
    context = click.Context(main)
    commands = [main.get_command(context, name) for name in main.list_commands(context)]
    options = [each for command in commands for each in command.params if each.opts[0][0] == "-"]
    assert [each.opts for each in options if not any(flag in pages for flag in each.opts)] == []


@pytest.mark.parametrize("name", PAGES)
def test_links(name):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[name].read_text()):
        path = PAGES[name].parent / (target or name)
        assert path.exists()
        text = path.read_text() if anchor else ""
        headings = [
            h.lower().replace(" ", "-").replace("'", "")
            for h in re.findall(r"^#+ (.*)", text, re.M)
        ]
        assert not anchor or anchor in headings


def test_every_benchmark_still_loads():
    names = [f"benchmarks.{path.stem}" for path in (ROOT / "benchmarks").glob("*.py")]
    subprocess.run([sys.executable, "-c", f"import {', '.join(names)}"], cwd=ROOT, check=True)
