import json
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

from tests.support import cli
from tests.support.compiled import KFP
from tests.support.findings_table import NODES
from tests.support.pipelines import node, pipeline, save

ROOT = Path(__file__).parents[2]


def test_table(tmp_path):
    document = pipeline(
        node("load"), node("train", "512mb", memory=1, memory_limit=2), default="1Gi"
    )
    header, *rows = cli.ok("show", save(tmp_path / "a.pipeline", document)).splitlines()
    assert [re.split("  +", row) for row in rows] == [
        ["load", "1 GiB (1.07 GB)", "pipeline default", "-", "-", "-"],
        ["train", "512 MB (488 MiB)", "node", "1 GB", "2 GB", "-"],
    ]
    assert header.index("From") == rows[0].index("pipeline") == rows[1].index("node")


@pytest.mark.parametrize(("size", "codes"), [("", (0, 0)), ("1Mi", (0, 1)), ("x", (1, 1))])
def test_exit_status(tmp_path, size, codes):
    path = save(tmp_path / "a.pipeline", pipeline(node("a", size, gpu=2)))
    assert cli.run("show", path).exit_code == codes[0]
    assert cli.run("show", "--strict", path).exit_code == codes[1]


def test_a_bad_file_does_not_hide_the_next(tmp_path):
    good = save(tmp_path / "good.pipeline", pipeline(node("seen", 1)))
    assert "seen" in cli.refusal("show", tmp_path / "gone.pipeline", good)


def test_json_follows_its_schema(tmp_path):
    report = json.loads(cli.run("show", "--json", save(tmp_path / "a", pipeline(*NODES))).output)
    jsonschema.validate(report, json.loads((ROOT / "schemas" / "show.json").read_text()))
    valid = {"name": "valid", "id": "id-valid", "bytes": 2**30, "quantity": "1Gi", "source": "node"}
    assert valid | {"findings": []} in report["steps"]


def test_steps_of_one_name_are_told_apart(tmp_path):
    path = tmp_path / "a.yaml"
    path.write_text(KFP.replace("taskInfo: {name: inner}", "taskInfo: {name: outer}"))
    cli.ok("set", path, "1Mi", "--node", "id=comp-group/inner")
    _, outer, inner, _, finding = cli.ok("show", path).splitlines()
    assert "id=outer" in outer
    assert "id=comp-group/inner" in inner
    assert "1 MiB" in inner
    assert "id=comp-group/inner" in finding


def test_a_label_cannot_drive_the_terminal(tmp_path):
    path = save(tmp_path / "a.pipeline", pipeline(node("[red]\x1b]0;x\n\ud800", "1Mi")))
    assert cli.ok("show", path).count(r"[red]\x1b]0;x\n\ud800") == 2


def test_a_bad_setting_is_one_line(tmp_path, monkeypatch):
    monkeypatch.setenv("ELYRA_SHM_MAX", "lots")
    [line] = cli.refusal("show", save(tmp_path / "a.pipeline", pipeline(node("a")))).splitlines()
    assert "ELYRA_SHM_MAX" in line


def test_needs_neither_elyra_nor_kfp():
    start = f"import sys; sys.modules.update(elyra=None, kfp=None); {cli.COMMAND[-1]}"
    for arguments in (["--help"], ["show", ROOT / "examples" / "training" / "training.pipeline"]):
        result = subprocess.run([sys.executable, "-c", start, *arguments], capture_output=True)
        assert result.returncode == 0
        assert result.stderr == b""
        assert b"train" in result.stdout


def test_version():
    assert cli.ok("--version").startswith("elyra-shm, version 0.")
