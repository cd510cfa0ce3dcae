"""`set` with RAM and --likely. tests/formats has what it does to each kind of file."""

import json
import shlex

import pytest

from elyra_shm.formats.files import open_pipeline
from elyra_shm.step import NewValues
from elyra_shm.step_names import set_command
from tests.support import cli
from tests.support.compiled import ARGO, KFP
from tests.support.findings_table import LOADER
from tests.support.pipelines import KEY, limits, node, pipeline, save, volume


@pytest.fixture
def path(tmp_path):
    (tmp_path / "job.py").touch()
    (tmp_path / "loader.py").write_text(LOADER)
    nodes = node("a", "1Gi", memory=2, memory_limit=4), node("b"), node("custom", op="catalog:1")
    return save(tmp_path / "a.pipeline", pipeline(*nodes, inner=[node("inner")]))


def stored(path):
    """By node id: the size, RAM request and RAM limit in the file."""
    found = {}
    for flow in json.loads(path.read_text())["pipelines"]:
        for each in flow["nodes"]:
            fields = each["app_data"]["component_parameters"]
            size = fields.get(KEY, {}).get("size")
            found[each["id"]] = (size, fields.get("memory"), fields.get("memory_limit"))
    return found


@pytest.mark.parametrize(
    ("arguments", "changed"),
    [
        ("--node a --ram-limit 8", {"id-a": ("1Gi", 2, 8)}),
        ("--node a --ram-request 3GB", {"id-a": ("1Gi", 3, 4)}),
        ("auto --node a --ram-request 16 --ram-limit '16 g'", {"id-a": ("auto", 16, 16)}),
        ("'' --node a --ram-limit 5", {"id-a": ("", 2, 5)}),
        (
            "--node b --node inner --ram-limit 1",
            {"id-b": (None, None, 1), "id-inner": (None, None, 1)},
        ),
    ],
)
def test_ram_is_stored_and_the_rest_stays(path, arguments, changed):
    before = stored(path)
    cli.ok("set", path, *shlex.split(arguments))
    assert stored(path) == before | changed


@pytest.mark.parametrize(
    ("arguments", "status", "named"),
    [
        ("--node a --ram-request 5", 1, "4 GB"),
        ("--node a --ram-limit 1", 1, "2 GB"),
        ("auto --node a --node custom --ram-limit 8", 1, "'custom'"),
        *((f"--node a --ram-limit={bad}", 2, f"'{bad}'") for bad in ("1.5", "0", "-1", "4Gi", "")),
        ("auto --ram-limit 8", 2, "--node"),
        ("--node a", 2, "SIZE"),
        ("--likely --ram-limit 8", 2, "SIZE"),
        ("auto --likely --node a", 2, "--likely"),
    ],
)
def test_a_refusal_changes_nothing(path, arguments, status, named):
    before = path.read_bytes()
    result = cli.run("set", path, *shlex.split(arguments))
    assert result.exit_code == status
    assert named in result.output.splitlines()[-1]
    assert path.read_bytes() == before


def test_a_compiled_file_takes_no_ram(tmp_path):
    path = tmp_path / "a.yaml"
    path.write_text(KFP)
    assert ".pipeline" in cli.refusal("set", path, "auto", "--node", "outer", "--ram-limit", 8)
    assert path.read_text() == KFP


def test_an_unused_size_does_not_stop_a_change_of_ram(path):
    save(path, pipeline(node("a", "1Gi", mounted_volumes=volume())))
    cli.ok("set", path, "--node", "a", "--ram-limit", 8)
    assert stored(path) == {"id-a": ("1Gi", None, 8)}


def test_auto_with_no_ram_limit_is_told_how_to_get_one(path, monkeypatch):
    assert "--ram-limit" in cli.ok("set", path, "auto", "--node", "b")
    assert "--ram-limit" not in cli.ok("set", path, "auto", "--node", "a")
    assert "--ram-limit" not in cli.ok("set", path, "auto", "--node", "custom")
    cli.ok("show", "--fail-on", "hint", path)
    monkeypatch.setenv("ELYRA_SHM_MAX", "1Gi")
    assert "--ram-limit" not in cli.ok("set", path, "auto", "--node", "b")


def test_likely_sizes_just_the_hinted_steps(path):
    loads = {"filename": "loader.py"}
    nodes = [
        node("loader", **loads),
        node("gpus", gpu=2),
        node("sized", "1Gi", **loads),
        node("off", "off", **loads),
        node("claim", mounted_volumes=volume(), **loads),
        node("plain"),
        node("unread", filename="gone.py"),
    ]
    save(path, pipeline(*nodes, inner=[node("inner", **loads)]))
    before = stored(path)
    cli.ok("set", path, "auto", "--likely")
    hinted = dict.fromkeys(["id-loader", "id-gpus", "id-inner"], ("auto", None, None))
    assert stored(path) == before | hinted
    once = path.read_bytes()
    assert "Saved" not in cli.ok("set", path, "2Gi", "--likely")
    assert path.read_bytes() == once


def test_likely_in_a_compiled_file(tmp_path):
    path = tmp_path / "a.yaml"
    path.write_text(ARGO)
    cli.ok("set", path, "off")
    cli.ok("set", path, "auto", "--likely")
    assert limits(path.read_text()) == {"load": None, "train": "auto"}


@pytest.mark.parametrize(
    "label", ["b", "it's $(a) b", "-o", "twin", "id-twin", "id=id-twin", "a\nb"]
)
def test_the_command_to_paste_changes_just_its_step(tmp_path, monkeypatch, label):
    monkeypatch.chdir(tmp_path)
    chosen = node("chosen")
    chosen["app_data"]["label"] = label
    path = save(tmp_path / "-my file.pipeline", pipeline(node("twin"), chosen))
    steps = open_pipeline(path).content.steps
    command = set_command(path.name, steps[1], NewValues("auto", 2, 4), steps)
    assert command.isprintable()
    cli.ok(*shlex.split(command)[1:])
    assert stored(path) == {"id-twin": (None, None, None), "id-chosen": ("auto", 2, 4)}
