"""`show` on folders and several files, and as a pre-commit hook."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml

from tests.support import cli
from tests.support.compiled import ARGO, KFP
from tests.support.parts import program
from tests.support.pipelines import node, pipeline

ROOT = Path(__file__).parents[2]
TEKTON = "apiVersion: tekton.dev/v1\nkind: Task\n"


def sized(size, **parameters):
    return json.dumps(pipeline(node("a", size, **parameters)))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def fill(files):
        for name, content in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return "."

    return fill


def report(*paths):
    return json.loads(cli.run("show", "--json", *paths).stdout)


def test_finds_pipelines_and_passes_over_the_rest(folder):
    pipelines = {
        "B.PIPELINE": sized("1G"),
        "a.pipeline": sized("1G"),
        "build/argo.yml": ARGO,
        "build/deep/kfp.yaml": KFP.encode("utf-16"),
    }
    others = {
        ".git/a.pipeline": "",
        "build/.ipynb_checkpoints/a-checkpoint.pipeline": "",
        "._a.pipeline": b"\0\5",
        "venv/lib/site-packages/kfp/a.yaml": KFP,
        "lost+found/a.pipeline": "",
        "chart.yaml": "name: {{ .Values.name }}",
        "broken.yaml": "a:\n\tb",
        "latin.yaml": "größe: 1".encode("latin-1"),
        "empty.yaml": "",
        "openapi.yaml": "components: {schemas: {deploymentSpec: {}}}",
        "crd.yaml": "kind: CustomResourceDefinition\nspec: {names: {kind: Workflow}}",
        "notes.txt": KFP,
    }
    folder(pipelines | others)
    os.mkfifo("pipe.pipeline")
    Path("loop").symlink_to(".")
    assert [file["path"] for file in report(".")["files"]] == list(pipelines)


def test_ends_with_a_summary(folder):
    files = {"a.pipeline": sized("1Mi"), "b.pipeline": "{", "c.yaml": KFP, "d.yaml": TEKTON}
    summary = cli.refusal("show", folder(files)).splitlines()[-1]
    counts = ["2 pipelines", "3 steps", "0 errors", "1 warning", "0 hints", "1 file", "1 file"]
    assert re.findall(r"\d+ \w+", summary) == counts


def test_an_empty_folder(tmp_path):
    assert cli.ok("show", tmp_path) == "No pipelines found.\n"
    assert report(tmp_path) == {"files": []}


@pytest.mark.parametrize("content", [KFP[:200], KFP + "\t:", ARGO[: ARGO.index("  - name: train")]])
def test_a_damaged_pipeline_is_not_taken_for_other_yaml(folder, content):
    assert "Error: a.yaml" in cli.refusal("show", folder({"a.yaml": content}))


def test_a_kind_that_we_do_not_read_is_named_and_fails_nothing(folder):
    printed = cli.ok("show", "--fail-on", "hint", folder({"a.yaml": TEKTON}))
    assert "Not checked: a.yaml" in printed
    assert "Tekton Task" in printed


@pytest.mark.parametrize(
    "content",
    ["<stages/>", "pipeline { agent any }", '{"pipelines": [{"name": "a"}]}', "[]", b"\x80\x04"],
)
def test_another_tools_pipeline_fails_only_if_it_is_named(folder, content):
    assert "Not checked: a.pipeline" in cli.ok("show", folder({"a.pipeline": content}))
    cli.refusal("show", "a.pipeline")


@pytest.mark.parametrize(
    "content", ["<<<<<<< HEAD\n" + sized(1), sized(1)[:9], sized(1).replace("pipelines", "flows")]
)
def test_a_damaged_pipeline_is_not_taken_for_another_tools(folder, content):
    cli.refusal("show", folder({"a.pipeline": content}))


def test_json_of_several_files(folder):
    folder({"a.pipeline": sized("1G")})
    several = report("a.pipeline", "gone.yaml")
    jsonschema.validate(several, json.loads((ROOT / "schemas" / "show.json").read_text()))
    good, gone = several["files"]
    assert good == {"path": "a.pipeline", "steps": report("a.pipeline")["steps"], "error": None}
    assert gone["steps"] == []
    assert "No such file" in gone["error"]


@pytest.mark.parametrize(
    ("options", "failing"),
    [
        ([], ["error"]),
        (["--fail-on", "error"], ["error"]),
        (["--fail-on", "warning"], ["error", "warning"]),
        (["--fail-on", "error", "--strict"], ["error", "warning"]),
        (["--fail-on", "hint", "--strict"], ["error", "warning", "hint"]),
        (["--fail-on", "hint", "--json"], ["error", "warning", "hint"]),
    ],
)
def test_fail_on(folder, options, failing):
    sizes = {"error": "x", "warning": "1Mi", "hint": "", "none": "1Gi"}
    folder({f"{name}/a.pipeline": sized(size, gpu=2) for name, size in sizes.items()})
    assert [name for name in sizes if cli.run("show", *options, name).exit_code] == failing


def git(*arguments):
    command = [program("git", fix="install git"), "-c", "user.name=a", "-c", "user.email=a@b"]
    return subprocess.check_output([*command, *arguments], text=True).strip()


def the_manuals_config(_):
    manual = (ROOT / "docs" / "ci.md").read_text()
    return re.search(r"```yaml\n(repos:.*?)```", manual, re.S)[1]


def config_with_our_hook(repo):
    """Takes the hook from our manifest, and runs the elyra-shm at hand, as installing is slow."""
    shutil.copy(ROOT / ".pre-commit-hooks.yaml", repo)
    for command in (["init", "--quiet"], ["add", "."], ["commit", "--message", "hook"]):
        git("-C", repo, *command)
    hook = {"id": "elyra-shm", "language": "system", "args": ["--fail-on", "hint"]}
    source = {"repo": str(repo), "rev": git("-C", repo, "rev-parse", "HEAD"), "hooks": [hook]}
    return yaml.safe_dump({"repos": [source]})


@pytest.mark.parametrize("config", [the_manuals_config, config_with_our_hook])
def test_pre_commit_catches_an_unsized_loader(folder, tmp_path_factory, config):
    loader = "from torch.utils.data import DataLoader\nDataLoader([], num_workers=4)\n"
    folder({".pre-commit-config.yaml": config(tmp_path_factory.mktemp("hook"))})
    folder({"a.pipeline": sized(""), "job.py": loader})
    env = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PRE_COMMIT_HOME": str(tmp_path_factory.mktemp("pre-commit")),
    }

    def hook():
        git("add", ".")
        command = [sys.executable, "-m", "pre_commit", "run"]
        return subprocess.run(command, env=env, capture_output=True, text=True)

    git("init", "--quiet")
    unsized = hook()
    assert unsized.returncode == 1
    assert "likely-needs-shm" in unsized.stdout
    cli.ok("set", "a.pipeline", "1Gi")
    assert "Passed" in hook().stdout
