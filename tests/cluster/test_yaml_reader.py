"""Kubernetes' own YAML reader sees the same values before and after `set`."""

import json
import subprocess
from pathlib import Path

from tests.support import cli
from tests.support.parts import program
from tests.support.spellings import STYLES, TRICKY, behind_an_alias

KUBECTL = Path(__file__).parents[2] / "build" / "parts" / "conda" / "bin" / "kubectl"


def arguments_for_kubernetes(path):
    kubectl = program(str(KUBECTL), fix="run tests/cluster/get-parts")
    command = [kubectl, "label", "--local", "--filename", path, "a=b", "--output", "json"]
    workflow = json.loads(subprocess.check_output(command, env={"KUBECONFIG": "/dev/null"}))
    return [each["container"]["args"] for each in workflow["spec"]["templates"]]


def test_values_behind_an_alias(tmp_path):
    scalars = [style.format(word) for word in TRICKY for style in STYLES]
    scalars = [each for each in scalars if each not in ("-.inf", ".NaN")]  # JSON has neither
    scalars += map(json.dumps, ["a\nb", "a\n", " a\n\n", "\n# a\n  b", "a \n\tb\r\n"])
    path = tmp_path / "a.yaml"
    path.write_text(behind_an_alias(scalars))
    before = arguments_for_kubernetes(path)
    cli.ok("set", path, "1Gi", "--node", "a")
    assert "*same" not in path.read_text()
    assert repr(arguments_for_kubernetes(path)) == repr(before)
